package plan

import (
	"cmp"
	"slices"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/access"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/rollout"
)

// warn adds the warnings of an update that follow from its outcome as a whole.
func (d *draft) warn(diffs []meaning.Difference, revision revisionChoice) {
	d.warnOfState()
	d.warnOfMarks()
	certain := func(x meaning.Difference) bool {
		return meaning.TemplatePath.Covers(x.Path) && (x.After.Present() || !d.defaultVaries(x.Path))
	}
	if revision == changedRevision && d.step.NewRevision && !slices.ContainsFunc(diffs, certain) {
		d.step.warnf("if the server's default is the present value, no revision results")
	}
	d.warnOfOtherWriter(diffs)
	d.warnOfManagedImages()
	d.warnOfTraffic()
	d.warnOfNoTraffic()
	d.warnOfWaiting()
	d.warnIfPublic()
	d.warnIfOldRevisionOpens()
}

func (d *draft) warnOfState() {
	switch state := readiness.Of(d.live); {
	case d.step.Run != nil && d.step.Run.UnderWay != "": // which has its own warning
	case state == readiness.Reconciling:
		d.step.warnf("a rollout is in progress: apply waits for it")
	case state.Failed() && d.blockedBy == "":
		d.step.warnf("the last rollout failed: %s", readiness.Reason(d.live))
	case d.referredURL != "" && kind.AsService(d.want).GetDefaultUriDisabled():
		d.step.warnf("other services refer to its URL, which is switched off; declare defaultUriDisabled: false")
	}
}

func (d *draft) warnOfMarks() {
	if owner := fleetOf(d.live); owner != "" && owner != d.fleetName {
		d.step.warnf("it is taken over from fleet %q", owner)
	}
	if d.was.PreventDelete && !d.now.PreventDelete {
		d.step.warnf("it is no longer marked preventDelete")
	}
	if d.was.Origin == record.Damaged {
		d.step.warnf("the annotation %s is damaged: it is written anew, and what was declared before is treated as someone else's",
			meaning.RecordAnnotation)
	}
	if d.was.Origin == record.Copied {
		d.step.warnf("it is a copy of %s, so what runcue recorded for that %s is dropped", d.was.CopiedFrom, d.Kind.Noun)
	}
}

func (d *draft) warnIfPublic() {
	have, want := kind.AsService(d.have), kind.AsService(d.want)
	reachable := func(svc *runpb.Service) bool {
		const all = runpb.IngressTraffic_INGRESS_TRAFFIC_ALL
		return cmp.Or(svc.GetIngress(), all) == all && !svc.GetDefaultUriDisabled()
	}
	staying := slices.DeleteFunc(access.Invokers(d.policy), func(member string) bool {
		return slices.ContainsFunc(d.step.Revoke, func(r Revocation) bool { return access.Same(r.Member, member) })
	})
	if d.policy == nil && kind.Exists(d.live) { // unmanaged invokers are not read, and have had their grant
		staying = d.Invokers
	}
	admitsAnyone := want.GetInvokerIamDisabled() || slices.ContainsFunc(staying, access.IsPublic)
	switch {
	case d.Kind == kind.Job && slices.ContainsFunc(d.step.Grant, access.IsPublic):
		d.step.warnf("becomes public: anyone may run the job")
	case access.Has(d.step.Grant, access.AllUsers):
		d.step.warnf("becomes public: allUsers may call it without signing in")
	case access.Has(d.step.Grant, access.AllAuthenticatedUsers):
		d.step.warnf("becomes public: anyone with a Google account may call it")
	case want.GetInvokerIamDisabled() && !have.GetInvokerIamDisabled():
		d.step.warnf("becomes public: callers are no longer checked")
	case admitsAnyone && reachable(want) && !reachable(have):
		d.step.warnf("becomes public: it admits anyone, and is opened to the internet")
	case admitsAnyone && !want.GetIapEnabled() && have.GetIapEnabled():
		d.step.warnf("becomes public: it admits anyone, and IAP no longer stands in front of it")
	}
}

// warnIfOldRevisionOpens covers a new revision that gets no traffic. It may bring the checks that the wider access counts on.
func (d *draft) warnIfOldRevisionOpens() {
	opens := slices.ContainsFunc(d.step.Grant, access.IsPublic) || len(access.OpenedGates(d.have, d.want)) > 0
	if r := traffic.Wanted(d.want).Split; opens && d.step.NewRevision && d.step.Rollout.Action == rollout.Done && len(r.Revisions()) > 0 {
		d.step.warnf("the wider access also applies to %s, which keeps its traffic and lacks this change", strings.Join(r.Revisions(), " and "))
	}
}
