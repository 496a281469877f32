// Package rollback plans the rollback command, either for named resources or for every resource that the last release changed.
// Package rollout chooses the target and decides what is rejected. This package turns that into steps, and does no I/O.
package rollback

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/image"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/merge"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/release"
	"github.com/runcue/runcue/internal/deploy/rollout"
	"github.com/runcue/runcue/internal/deploy/snapshot"
	"github.com/runcue/runcue/internal/diag"
)

// Options say where to go back to. The zero value means the newest earlier revision that is known to be good.
type Options struct {
	To      string // a revision's short name
	Release bool   // end an earlier rollback
	Last    bool   // undo the last release
}

// Make plans a rollback of the selected resources. It needs their revisions in in.Live.AllRevisions.
func Make(in plan.Input, o Options) *plan.Plan {
	if o.Last {
		return undoLastRelease(in)
	}
	p, calls := &plan.Plan{FleetName: in.Fleet.Name}, newCallChecker(in)
	for _, key := range in.Selected {
		r := in.Fleet.Resource(key)
		step, err := newSubject(in, r).planRollback(in.Live.Get(r.ID), o)
		if err != nil {
			p.Refuse(r, err)
			continue
		}
		calls.check(step)
		p.Steps, p.Deploys = append(p.Steps, step), append(p.Deploys, &plan.Node{Step: step})
	}
	warnOfDivergingCopies(p.Steps)
	return p
}

// warnOfDivergingCopies warns if a copy of a service leaves the image that another copy goes back to.
// That happens when a glob selects every region, and the bad release has reached only some.
func warnOfDivergingCopies(steps []*plan.Step) {
	type version struct{ name, image string }
	mainVersion := func(step *plan.Step, revisions []release.Revision) version {
		return version{step.ID.Name, image.Parse(revisions[0].Image).WithoutDigest().String()}
	}
	moves := slices.DeleteFunc(slices.Clone(steps), func(s *plan.Step) bool { return len(s.Rollback.From) == 0 || len(s.Rollback.To) == 0 })
	returnsTo := map[version]*plan.Step{}
	for _, step := range moves {
		if to := mainVersion(step, step.Rollback.To); to != mainVersion(step, step.Rollback.From) {
			returnsTo[to] = step
		}
	}
	for _, step := range moves {
		if from := mainVersion(step, step.Rollback.From); returnsTo[from] != nil {
			step.Warnf(`it leaves %s, which %s goes back to; to undo only the last release, run "runcue rollback --last"`,
				from.image, returnsTo[from].Key)
		}
	}
}

// A subject is a resource to roll back.
type subject struct {
	*fleet.Resource
	fleetName string
	options   plan.Options
	// revisions holds all of the resource's revisions, and converted holds the same for package rollout.
	revisions []*runpb.Revision
	converted rollout.Revisions
}

func newSubject(in plan.Input, r *fleet.Resource) subject {
	live, revisions := in.Live.Get(r.ID), in.Live.AllRevisions[r.ID]
	paired := snapshot.Pair(r, live, record.Of(live))
	return subject{
		Resource: r, fleetName: in.Fleet.Name, options: in.Options,
		revisions: revisions, converted: snapshot.ConvertRevisions(revisions, paired.Spec, paired.Scope, merge.NotManaged(paired)),
	}
}

// stateOf returns the rollout state, completed with what the revisions show.
func (s subject) stateOf(live kind.Root) rollout.State {
	return record.Of(live).Rollout.Identify(s.converted).Explain(s.converted, rollout.LiveOf(live))
}

// revision returns the revision with the short name, or nil.
func (s subject) revision(name string) *runpb.Revision {
	return snapshot.FindRevision(s.revisions, name)
}

// claim returns the record of a resource that still exists, and that the fleet may write.
func (s subject) claim(live kind.Root) (record.Record, error) {
	if !kind.Exists(live) {
		return record.Record{}, plan.ErrDeleted
	}
	return snapshot.Claim(live, s.fleetName, s.options.TakeOver)
}

func refuse(format string, args ...any) error { return diag.Refuse("rollback", format, args...) }

func (s subject) planRollback(live kind.Root, o Options) (*plan.Step, error) {
	stored, err := s.claim(live)
	switch {
	case !kind.Exists(live):
		return nil, diag.Refuse("missing-service", "%s does not exist, so there is nothing to roll back", s.FullName())
	case err != nil:
		return nil, err
	case s.isMigration(live):
		return nil, refuse(`it is a migration, and what it has run cannot be undone; apply its earlier configuration, `+
			`or start it by hand with "runcue run %s"`, s.Key)
	case o.Release && s.Unconfigured && s.Kind.HasRevisions() && stored.Declares(s.Kind.SplitPath()):
		return nil, refuse("its configuration declares %s, so --release needs that; give its key", s.Kind.SplitPath())
	case o.Release:
		return s.reroute(rollout.EndRollback{Declared: s.DeclaredRouting().Split, Time: s.options.Now}).plan(live)
	case !s.Kind.HasRevisions() && o.To != "":
		return nil, refuse("a job has no revisions; leave out --to to restore its previous images")
	case !s.Kind.HasRevisions():
		return s.restorePreviousImages(live)
	case o.To == "":
		return s.goToGoodRevision(live)
	case !slices.Contains(s.readyRevisions(), o.To):
		return nil, diag.Refuse("missing-revision", "%s is not a ready revision; those are: %s",
			o.To, cmp.Or(diag.Abridge(s.readyRevisions(), 3), "none"))
	}
	event := s.eventFor(traffic.AllTo(o.To), live)
	event.Named = true
	return s.reroute(event).plan(live)
}

func (s subject) isMigration(live kind.Root) bool { return s.RunOn != "" || record.Of(live).Run != nil }

func (s subject) goToGoodRevision(live kind.Root) (*plan.Step, error) {
	state, serving := s.stateOf(live), traffic.Serving(live).Split
	target, err := state.Target(s.converted, rollout.LiveOf(live))
	switch {
	case errors.Is(err, rollout.ErrNeverServed):
		step := s.unchanged(live)
		step.Warnf("the last deploy failed, and %s still serves: there is nothing to roll back; use --to to go further back",
			diag.Abridge(serving.Revisions(), 3))
		return step, nil
	case errors.Is(err, rollout.ErrInProgress):
		return nil, refuse("%v, so it is unclear which revision is the previous one; wait, or name it with --to", err)
	case err != nil:
		return nil, refuse(`there is no good earlier revision to roll back to. The revisions are %s. `+
			`To choose one anyway, run "runcue rollback %s --to REVISION"`, s.listOutcomes(state), s.Key)
	}
	step, err := s.reroute(s.eventFor(traffic.AllTo(target), live)).plan(live)
	if err == nil && state.EntryOf(target).Outcome != rollout.Served && serving[target] == 0 {
		step.Warnf("runcue did not see %s serve: another tool deployed in between, or the revision is older than the stored history", target)
	}
	return step, err
}

func (s subject) eventFor(to traffic.Split, live kind.Root) rollout.Rollback {
	leaves := s.stateOf(live).Leaves(to, s.converted, rollout.LiveOf(live))
	return rollout.Rollback{To: to, Leaves: leaves, Revisions: s.converted, Time: s.options.Now}
}

func (s subject) readyRevisions() []string {
	var names []string
	for _, r := range s.converted {
		if r.Ready {
			names = append(names, r.Name)
		}
	}
	return names
}

// mostListed limits the lists in messages.
const mostListed = 10

// outcomeWords says why a rollback does not choose a revision.
var outcomeWords = map[rollout.Outcome]string{
	rollout.Unpromoted: "never promoted", rollout.Displaced: "rolled back by another tool", rollout.Failed: "failed",
	rollout.FailedCanary: "failed its canary", rollout.Aborted: "rolled back", rollout.RolledBack: "rolled back",
}

func (s subject) listOutcomes(state rollout.State) string {
	var items []string
	for _, r := range s.converted {
		word := outcomeWords[state.EntryOf(r.Name).Outcome]
		switch {
		case r.Name == state.Stable:
			word = "serving"
		case !r.Ready:
			word = "not ready"
		}
		items = append(items, fmt.Sprintf("%s (%s)", r.Name, cmp.Or(word, "rejected, or not known to have served")))
	}
	return cmp.Or(diag.Abridge(items, mostListed), "all gone")
}

// unchanged returns the step of a rollback that has nothing to do.
func (s subject) unchanged(live kind.Root) *plan.Step {
	step := plan.IdleStep(s.Key, s.ID, live)
	step.Spec.Goal, step.Spec.Matches = plan.MoveTraffic, true
	step.Planners.Again = func(live kind.Root) (*plan.Step, error) { return s.unchanged(live), nil }
	return step
}

// howToGoOn tells the user how to deploy a new version to a rolled-back resource, or to end the rollback.
func (s subject) howToGoOn(state rollout.State) string {
	end := fmt.Sprintf(`"runcue rollback %s --release" ends the rollback`, s.Key)
	images := rollout.ImagesOf(kind.WorkloadOf(s.Written))
	newest := slices.IndexFunc(state.Rejected, func(r rollout.Rejection) bool { return r.InForce && len(r.ServedWith)+len(r.Images) > 0 })
	switch {
	case newest < 0:
		return "the next new revision gets it, and " + end
	case len(state.Rejected[newest].ServedWith) > 0:
		return "an apply is blocked while it has a setting that was rolled back, and " + end
	case len(images) > 0 && s.ImageIsUnmanaged(images[0].Container):
		return fmt.Sprintf(`the image that was rolled back is rejected, so deploy a fix with "runcue apply --image"; `+
			"if %s was not at fault, or another tool has deployed the fix, %s", s.Key, end)
	}
	return "an apply is blocked while it has the image that was rolled back, and " + end
}
