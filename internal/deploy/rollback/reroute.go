package rollback

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/merge"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/release"
	"github.com/runcue/runcue/internal/deploy/rollout"
	"github.com/runcue/runcue/internal/deploy/snapshot"
)

// A reroute plans the write that carries out a rollback, or ends one. It changes only the traffic and the record.
type reroute struct {
	subject
	// event is a rollout.Rollback or a rollout.EndRollback.
	event rollout.Event
	// withoutMask is set once Cloud Run has refused the masked write. isSecondWrite is set for the write after the unmasked one.
	withoutMask, isSecondWrite bool
}

func (s subject) reroute(e rollout.Event) reroute { return reroute{subject: s, event: e} }

func (r reroute) plan(live kind.Root) (*plan.Step, error) {
	stored, err := r.claim(live)
	if err != nil {
		return nil, err
	}
	step, seen, current := r.unchanged(live), rollout.LiveOf(live), r.stateOf(live)
	next, _, err := rollout.Next(current, seen, r.event)
	if errors.Is(err, rollout.ErrNotRolledBack) && !r.isSecondWrite {
		step.Warnf("it is not rolled back, so there is nothing to release")
		return step, nil
	}
	if err := r.explainRefusal(err); err != nil {
		return nil, err
	}
	unmasked, second := r, r
	unmasked.withoutMask, second.withoutMask, second.isSecondWrite = true, false, true
	step.Planners = plan.Planners{Again: r.plan, WithoutMask: unmasked.plan, SecondWrite: second.plan}
	stored.FullName, stored.Rollout = r.FullName(), next
	if seen.IsJob {
		step.Action, step.Spec.Matches, step.Spec.Write = plan.Update, false, merge.RecordUpdate(r.ID, live, stored, r.options.Version)
		step.Warnf("its rejected images are allowed again, and the next apply deploys what is configured")
		return step, nil
	}

	routing := rollout.Route(current, next, seen, r.routingWithoutRollback(seen))
	if next.RolledBack {
		routing.Tags, step.Warnings = r.withoutFailedTags(routing.Tags, live)
	}
	step.Spec.After = merge.WithRouting(r.Kind.New(), routing)
	step.Changes = merge.Describe(r.Kind, meaning.DiffTraffic(r.Kind, traffic.TargetsOf(live), routing.Targets()))
	if len(step.Changes) > 0 || !next.SameProgress(current) || r.isSecondWrite && !release.IsServing(routing.Split, live) {
		step.Action, step.Spec.Matches, step.Spec.Metadata = plan.Update, false, fmt.Sprint(stored.Declarations(), next.Stable)
		step.Rollback = r.describeMove(live, current, routing.Split)
		r.addWrite(step, stored, routing)
	}
	if len(step.Rollback.To) > 0 && next.RolledBack && current.ChangedAccessSince(next.Stable) {
		step.Warnf("a later release changed who may call it, and the rollback does not undo that; check that %s is safe with that access",
			next.Stable)
	}
	if next.RolledBack {
		step.Warnf("%s stays on %s; %s", merge.SplitNoun(r.Kind), strings.Join(next.Split.Revisions(), " and "), r.howToGoOn(next))
	}
	return step, nil
}

func (r reroute) routingWithoutRollback(seen rollout.Live) traffic.Routing {
	routing := seen.Wanted
	if end, ends := r.event.(rollout.EndRollback); ends {
		routing.Split = end.Declared
	}
	return routing
}

// explainRefusal returns an error for the user if err says that a rollback cannot be ended. Otherwise it returns nil.
func (r reroute) explainRefusal(err error) error {
	if _, failed := errors.AsType[rollout.FailedRevisionError](err); failed {
		return refuse(`%v, and --release would send traffic to it; apply a fix, or choose a revision with "runcue rollback %s --to REVISION"`,
			err, r.Key)
	}
	if errors.Is(err, rollout.ErrHasCandidate) {
		return refuse(`%v, and --release would skip its steps; "runcue promote %s" goes on with it`, err, r.Key)
	}
	return nil
}

// addWrite sets the step's write, which normally changes only the traffic and the record. If a revision name set by another tool
// prevents that, it writes the whole service without the name, which creates a revision. If that revision fails to start,
// no traffic moves, and Cloud Run tries again only after a write that changes something. So this write has a distinct
// client version, which gives the second write something to change.
func (r reroute) addWrite(step *plan.Step, stored record.Record, routing traffic.Routing) {
	live, version := step.Live, r.options.Version
	if !r.withoutMask || kind.RevisionName(live) == "" {
		step.Spec.Write = merge.TrafficUpdate(live, stored, routing, version)
		return
	}
	spec := merge.WithRouting(merge.LiveSpec(live, stored), routing)
	step.Spec.Write, step.Spec.NeedsSecondWrite = merge.Replacement(live, spec, snapshot.ScopeOf(r.Address, live), version+" copy"), true
	step.Warnf("Cloud Run refused to move traffic alone, because another tool named revision %s; a copy of that revision was made",
		kind.RevisionName(live))
}

// describeMove names the revisions that serve before and after the step.
func (r reroute) describeMove(live kind.Root, state rollout.State, to traffic.Split) plan.Rollback {
	leaving, arriving := traffic.Serving(live).Split.Revisions(), to.Revisions()
	if state.Candidate != nil {
		leaving = []string{state.Deployed().Revision}
	}
	if newest := traffic.Newest(live); to[traffic.Latest] > 0 && to[newest] == 0 {
		arriving = append(arriving, newest)
		slices.Sort(arriving)
	}
	if slices.Equal(leaving, arriving) {
		return plan.Rollback{}
	}
	describe := func(names []string) (described []release.Revision) {
		for _, name := range names {
			if revision := r.revision(name); revision != nil {
				described = append(described, release.DescribeRevision(live, state, revision))
			}
		}
		return described
	}
	return plan.Rollback{From: describe(leaving), To: describe(arriving)}
}

// withoutFailedTags removes each tag from a revision that has failed, because Cloud Run moves no traffic while any target
// has failed. If another revision is actually serving the tag, the tag stays on that revision.
func (r reroute) withoutFailedTags(wanted map[string]string, live kind.Root) (tags map[string]string, warnings []string) {
	tags, serving := maps.Clone(wanted), traffic.Serving(live).Tags
	for _, tag := range slices.Sorted(maps.Keys(wanted)) {
		state := readiness.OfRevision(r.revision(wanted[tag]))
		if wanted[tag] == traffic.Latest {
			state = readiness.Of(live)
		}
		if state != readiness.RevisionFailed {
			continue
		}
		fate := "is removed"
		delete(tags, tag)
		if serving[tag] != "" {
			tags[tag], fate = serving[tag], "stays on "+serving[tag]
		}
		warnings = append(warnings,
			fmt.Sprintf("tag %s is meant for a revision that has failed, which would stop the rollback: it %s", tag, fate))
	}
	return tags, warnings
}
