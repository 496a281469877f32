package plan

import (
	"slices"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/fieldpath"
	"github.com/runcue/runcue/internal/fleet"
	"github.com/runcue/runcue/internal/meaning"
)

// An intent is all that planning one service depends on, but for the live service.
type intent struct {
	*fleet.Service
	Options
	fleet       string
	dependsOn   []string
	referredURL string
	stage       stage
	callers     map[string][]*fleet.Service // those that allowCallers admits, by the member that they run as
	// peers holds the members of the callers on the service's cycle.
	peers []string
	// usage gives who calls whom before the apply. Few plans need it, so it is made on demand.
	usage func() *Usage
	// revisions holds those that a rollback compares, by short name.
	revisions map[string]*runpb.Revision
	held      map[string]string // member to why its grant must stay for now
	policy    *iampb.Policy
	// lapsed holds the recorded members that the policy lacked. One that is
	// recorded later may have been granted since, and must not be forgotten.
	lapsed []string
}

// A draft is a step in the making.
type draft struct {
	*intent
	*Step
	scope meaning.Scope
	// live is the live spec, with its containers named as in want.
	live *runpb.Service
	want *runpb.Service
	// liveNames holds what those containers are really called.
	liveNames map[string]string
	// was is the record as read, and now the one to write.
	was, now record
	// tolerated holds differences that alone are no reason to write.
	tolerated fieldpath.Set
	// ungranted holds the unmanaged members that get their one grant.
	ungranted []string
	// fault is what is known of the cause of a recorded rollback.
	fault            fault
	releasesRollback bool
}

// plan makes the step that takes the live service, or nil, to what is intended.
func (in *intent) plan(live *runpb.Service) (*Step, *refusal) {
	was, refused := claim(live, in.fleet, in.TakeOver)
	if refused != nil {
		return nil, refused
	}
	d := in.draft(live, was)
	d.recordDeclarations()
	if live == nil {
		d.create()
	} else {
		d.update()
	}
	d.managedGrants = slices.DeleteFunc(slices.Clone(d.Grant), in.memberUnmanaged)
	return d.Step, nil
}

// planRest plans the second write of a step.
func (in *intent) planRest(live *runpb.Service) (*Step, *refusal) {
	rest := *in
	rest.stage, rest.Force = secondWrite, false
	return rest.plan(live)
}

func (in *intent) draft(live *runpb.Service, was record) *draft {
	d := &draft{
		intent: in, was: was,
		Step: &Step{
			Key: in.Key, ID: in.ID, DependsOn: in.dependsOn, ReferredURL: in.referredURL, Live: live,
			again: in.plan, rest: in.planRest,
		},
		scope: scopeOf(in.Address, live), live: meaning.Spec(live), want: meaning.Spec(in.Written),
	}
	if !in.StandIn {
		d.ProjectNumber = in.Number
	}
	d.liveNames = meaning.Align(d.live.GetTemplate(), d.want.GetTemplate())
	return d
}

func scopeOf(a fleet.Address, live *runpb.Service) meaning.Scope {
	if a.StandIn {
		a.Number = a.NumberIn(live.GetUrls())
	}
	return meaning.Scope{Project: a.Project, Number: a.Number, Region: a.Region}
}

func (d *draft) create() {
	fleet.SettleCPUIdle(d.want.GetTemplate(), d.Zeros)
	fleet.Complete(d.want.GetTemplate())
	d.Action, d.NewRevision = Create, true
	d.Changes = describe(meaning.Contents(d.want))
	d.planAccess()
	d.warnIfPublic()
	d.after, d.marks = d.want, d.fleet+" "+d.now.digested()
	d.describeMarks()
	d.holdBack(nil)
	d.Write = d.createRequest()
}

func (d *draft) update() {
	broken := meaning.Broken(d.Live)
	d.merge()
	diffs := meaning.Diff(d.live, d.want, d.scope)
	diffs = d.mergeTraffic(diffs)

	// Traffic that names a missing revision breaks a service too, and new traffic mends that.
	redo := d.Force || meaning.RevisionFailed(d.Live) || broken && !touches(diffs, "traffic")
	significant := slices.DeleteFunc(slices.Clone(diffs), func(x meaning.Difference) bool { return d.tolerated.Covers(x.Path) })
	if d.NewRevision = redo || touches(significant, "template"); !d.NewRevision {
		diffs = significant
	}
	d.Changes = describe(diffs)
	d.planAccess()
	d.after = d.want
	if d.changesMarks() {
		d.marks = d.fleet + " " + d.now.digested()
		d.describeMarks()
	}

	switch {
	case len(d.Changes) > 0 || d.Force:
		d.Action = Update
	case broken:
		d.Action = Retry
	case d.marks != "":
		d.Action = Adopt
	default:
		d.Action = None
	}
	d.warnOfState(diffs, redo)
	d.warnOfOtherWriter(diffs)
	d.warnOfTraffic()
	d.warnIfPublic()

	diffs = d.holdBack(diffs)
	d.Stored = len(diffs) == 0 && !d.changesMarks()
	switch {
	case d.NewRevision:
		d.Write = d.fullUpdate(redo)
	case !d.Stored:
		d.Write = d.maskedUpdate(diffs)
	}
}

// touches reports whether any difference lies under the top-level field.
func touches(diffs []meaning.Difference, field string) bool {
	return slices.ContainsFunc(diffs, func(x meaning.Difference) bool { return x.Path[0] == field })
}

func (d *draft) warnOfState(diffs []meaning.Difference, forced bool) {
	switch {
	case meaning.Reconciling(d.Live):
		d.warnf("a rollout is in progress: apply waits for it")
	case meaning.Broken(d.Live):
		d.warnf("the last rollout failed: %s", meaning.Reason(d.Live))
	case d.referredURL != "" && d.want.GetDefaultUriDisabled():
		d.warnf("other services refer to its URL, which is switched off; declare defaultUriDisabled: false")
	}
	if owner := d.Live.GetLabels()[meaning.FleetLabel]; owner != "" && owner != d.fleet {
		d.warnf("it is taken over from fleet %q", owner)
	}
	if d.was.PreventDelete && !d.now.PreventDelete {
		d.warnf("it is no longer marked preventDelete")
	}
	if d.was.damaged {
		d.warnf("the annotation %s is damaged: it is written anew, and what was declared before is treated as someone else's", meaning.RecordAnnotation)
	}
	if d.was.copiedFrom != "" {
		d.warnf("it is a copy of %s, so what runcue recorded for that service is dropped", d.was.copiedFrom)
	}
	certain := func(x meaning.Difference) bool {
		return x.Path[0] == "template" && (x.After != nil || !d.varies(x.Path))
	}
	if d.NewRevision && !forced && !slices.ContainsFunc(diffs, certain) {
		d.warnf("if the server's default is the present value, no revision results")
	}
}
