package plan

import (
	"slices"

	"cloud.google.com/go/iam/apiv1/iampb"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/iam"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/access"
	"github.com/runcue/runcue/internal/deploy/attach"
	"github.com/runcue/runcue/internal/deploy/merge"
	"github.com/runcue/runcue/internal/deploy/migration"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/release"
	"github.com/runcue/runcue/internal/deploy/rollout"
	"github.com/runcue/runcue/internal/deploy/snapshot"
)

// An intent holds everything that the plan for one resource depends on, apart from the live
// resource itself. Keeping the two apart makes it possible to plan the step again from a newer read.
type intent struct {
	*planner
	config *fleet.Resource
	// asRead is the record as it was when the policy and the attachments were read.
	asRead record.Record
	// callers maps each IAM member that allowCallers covers to the resources that run as it.
	callers map[string][]*fleet.Resource
	// stillNeeded maps each member that must keep its access for now to a description of who needs it.
	stillNeeded map[string]string
	// release is zero until all the steps have been planned once.
	release rollout.Release
	// storesRelease is set if the resource stores the release although it does not change, because the release only deletes.
	storesRelease bool
	promotion     *release.Promotion
	isSecondWrite bool
}

// parts holds what each part of the planner has decided for one resource.
type parts struct {
	resource snapshot.Resource
	template
	rollout     release.Result
	attachments attach.Result
	access      access.Result
	run         *migration.Result
	// after is the spec once the step is done. deferred names the settings that are deferred until a later promotion.
	after    kind.Root
	deferred []string
}

// plan returns the step that takes the live resource, which may be absent, to what is configured.
func (in *intent) plan(live kind.Root, read *snapshot.Reader) (*Step, error) {
	stored, err := snapshot.Claim(live, in.Fleet.Name, in.TakeOver)
	if err != nil {
		return nil, err
	}
	review := in.review(snapshot.Pair(in.config, live, stored), read)
	if in.promotesOnlyTraffic(live) {
		return in.planTrafficPromotion(review)
	}
	p, err := in.decide(review, read)
	if err != nil {
		return nil, err
	}
	step := in.assemble(p)
	if step.Spec.Write != nil {
		err = review.CheckDeclaredRevisions(traffic.Wanted(p.after))
	}
	return step, err
}

// again is the Planner for a later read of the resource. It cannot read any more revisions.
// If planning now needs a revision that was not read, the resource has changed, and again returns an error.
func (in *intent) again(live kind.Root) (*Step, error) {
	read := &snapshot.Reader{Snapshot: in.Live}
	step, err := in.plan(live, read)
	if len(read.Missing.Revisions) > 0 {
		return nil, errTrafficChanged
	}
	return step, err
}

// secondWrite is the Planner for the changes that the first write deferred.
func (in *intent) secondWrite(live kind.Root) (*Step, error) {
	second := *in
	second.isSecondWrite = true
	return second.again(live)
}

func (in *intent) review(r snapshot.Resource, read *snapshot.Reader) release.Review {
	return release.NewReview(r, read, release.Options{
		NoTraffic: in.NoTraffic, SkipCanary: in.SkipCanary, AllowRejected: slices.Contains(in.AllowRejected, r.Key), Promotion: in.promotion,
	})
}

// decide runs each part of the planner in turn. The order matters: later parts depend on whether the new revision is going to serve.
func (in *intent) decide(review release.Review, read *snapshot.Reader) (p parts, err error) {
	r := review.Resource
	p.resource = r
	if p.template, err = in.decideTemplate(review); err != nil {
		return p, err
	}
	if p.rollout, err = review.Route(p.wanted, p.decision, p.writesTemplate(), in.release); err != nil {
		return p, err
	}
	configured, policy := p.wanted.Spec, in.Live.Policies[r.ID]
	if widened := iam.Widened(r.Spec, configured); len(widened) > 0 && r.Exists() {
		policy = read.Policy(r.ID)
		if p.rollout.AwaitsPromotion() {
			p.template, p.deferred = p.deferring(r, widened...), pathStrings(widened)
		}
	}
	p.after = p.setTraffic()

	owner := attach.Owner{
		ID: r.ID, Config: in.config, Live: r.Live, Recorded: r.Record.Attachments, AsRead: in.asRead.Attachments, Prune: in.Prune,
	}
	if p.attachments, err = attach.Decide(in.Attachments, owner, p.rollout.AwaitsPromotion()); err != nil {
		return p, err
	}
	if r.Exists() && slices.ContainsFunc(p.attachments.Needed, func(grant string) bool { return !r.GrantIsUnmanaged(grant) }) {
		policy = read.Policy(r.ID)
	}
	accessInput := in.accessInput(p, policy)
	if p.access, err = access.CheckPublic(accessInput, configured, access.Decide(accessInput)); err != nil {
		return p, err
	}
	p.run = in.decideRun(r, p.template)
	return p, nil
}

func pathStrings(paths fieldpath.Set) []string {
	var texts []string
	for _, path := range paths {
		texts = append(texts, path.String())
	}
	return texts
}

// setTraffic sets the wanted spec's traffic to the routing of the step's main write. It returns the spec as it is once the step is done.
func (p parts) setTraffic() kind.Root {
	r, spec := p.resource, p.wanted.Spec
	if !r.Exists() || !r.Kind.HasRevisions() {
		return spec
	}
	if p.rollout.Action != rollout.Blocked {
		traffic.SetTargets(spec, p.rollout.Routing.AsTargets(traffic.TargetsOf(r.Spec), traffic.TargetsOf(r.Written)))
	}
	if p.rollout.Promotes() {
		return merge.WithRouting(spec, p.rollout.Final)
	}
	return spec
}

func (in *intent) accessInput(p parts, policy *iampb.Policy) access.Input {
	attached := slices.Concat(p.attachments.Needed, iam.Intersect(p.attachments.Kept, iam.Grants(policy)))
	if p.rollout.AwaitsPromotion() { // the live attachments stay as they are
		attached = append(attached, p.resource.Record.AttachmentMembers...)
	}
	return access.Input{
		Resource: p.resource, Wanted: p.wanted.Spec, Policy: policy, AsRead: in.asRead.Grants,
		Callers: in.callers, CyclePeers: in.cyclePeers(in.config.Key), AttachmentMembers: attached, LiveAttachmentMembers: p.attachments.InUse,
		StillNeeded: in.stillNeeded, AwaitsPromotion: p.rollout.AwaitsPromotion(), Index: in.callersNow,
	}
}

// decideRun returns nil for a resource without runOn.
func (in *intent) decideRun(r snapshot.Resource, t template) *migration.Result {
	switch {
	case r.RunOn == "":
		return nil
	case t.decision.Blocked != "":
		return &migration.Result{State: migration.StateOf(r.Record.Run, r.Live)}
	}
	asRead := in.Live.Get(r.ID)
	return new(migration.Decide(migration.Input{
		Key: r.Key, Once: r.RunOn == fleet.OnCreate, Job: kind.AsJob(r.Live), Stored: r.Record.Run, Template: t.wanted.Template(r),
		ChangesTemplate: meaning.Touches(t.diffs, meaning.TemplatePath), ClearsSkipped: len(r.Replaced) > 0 || t.hasSkippedImages,
		Lookup: migration.Lookup{
			Name: UnconfirmedRun(in.config, asRead), Execution: in.Live.Executions[r.ID], MayAppear: readiness.Of(asRead) == readiness.Reconciling,
		},
	}))
}

// UnconfirmedRun returns the name of a migration's last execution if its success is not recorded, and otherwise "".
// A plan needs to read it.
func UnconfirmedRun(r *fleet.Resource, live kind.Root) string {
	if r.RunOn == "" {
		return ""
	}
	if last := record.Of(live).Runs(); !last.Succeeded {
		return last.Execution
	}
	return ""
}
