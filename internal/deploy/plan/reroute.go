package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/rollout"
)

// A reroute carries out a rollback, or ends one. It changes nothing but the traffic and the record.
type reroute struct {
	reverter
	// event is a rollout.Rollback or a rollout.EndRollback.
	event rollout.Event
	// avoidsMask is set once the server has refused the masked write, and followsCopy for the write after that one.
	avoidsMask, followsCopy bool
}

func (v reverter) reroute(e rollout.Event) reroute { return reroute{reverter: v, event: e} }

func (r reroute) plan(live kind.Root) (*Step, *refusal) {
	if !kind.Exists(live) {
		return nil, refuse("changed", "it was deleted")
	}
	now, refused := claim(live, r.fleetName, r.opts.TakeOver)
	if refused != nil {
		return nil, refused
	}
	step, seen, was := r.stay(live), rollout.LiveOf(live), r.stateOf(live)
	next, _, err := rollout.Next(was, seen, r.event)
	if errors.Is(err, rollout.ErrNotRolledBack) && !r.followsCopy {
		step.warnf("no rollback has pinned it, so there is nothing to release")
		return step, nil
	}
	if refused := r.refusalOf(err); refused != nil {
		return nil, refused
	}
	inFull, rest := r, r
	inFull.avoidsMask, rest.avoidsMask, rest.followsCopy = true, false, true
	step.replan, step.planWithoutMask, step.planRest = r.plan, inFull.plan, rest.plan
	now.FullName, now.Rollout = r.FullName(), next
	if seen.IsJob {
		step.Action, step.SpecMatches, step.Write = Update, false, recordUpdateOf(r.ID, live, now, r.opts.Version)
		step.warnf("its rejected images are allowed again, and the next apply deploys what is configured")
		return step, nil
	}
	routing := rollout.Route(was, next, seen, r.declared(seen))
	if next.RolledBack {
		r.fixTags(routing.Tags, step)
	}
	step.after = withRouting(r.Kind.New(), routing)
	step.Changes = describe(r.Kind, meaning.DiffTraffic(r.Kind, traffic.TargetsOf(live), routing.Targets()))
	if len(step.Changes) > 0 || !next.SameProgress(was) || r.followsCopy && !isServing(routing.Split, live) {
		step.Action, step.SpecMatches, step.marks = Update, false, fmt.Sprint(now.Declarations(), next.Stable)
		step.Write = trafficUpdateOf(live, now, routing, r.opts.Version)
		r.describeMove(step, was)
	}
	if step.Write != nil && r.avoidsMask && kind.RevisionName(live) != "" {
		r.writeInFull(step, now, routing)
	}
	if next.RolledBack {
		step.warnf("%s stays on %s; %s", ownerships[r.Kind].split, strings.Join(next.Split.Revisions(), " and "), r.howToGoOn(next))
	}
	return step, nil
}

// declared returns the routing that the resource would have without a rollback.
func (r reroute) declared(seen rollout.Live) traffic.Routing {
	routing := seen.Wanted
	if end, ends := r.event.(rollout.EndRollback); ends {
		routing.Split = end.Declared
	}
	return routing
}

// refusalOf explains why a rollback cannot be ended. It returns nil if it can.
func (r reroute) refusalOf(err error) *refusal {
	if _, failed := errors.AsType[rollout.FailedCanaryError](err); failed {
		return refuse("rollback", `%v, and --release would send traffic to it; apply a fix, or choose a revision with `+
			`"runcue rollback %s --to REVISION"`, err, r.Key)
	}
	if errors.Is(err, rollout.ErrHasCandidate) {
		return refuse("rollback", `%v, and --release would skip its steps; "runcue promote %s" goes on with it`, err, r.Key)
	}
	return nil
}

// howToGoOn says what gets a rolled-back resource a new version. Only --image changes an image that is unmanaged.
func (v reverter) howToGoOn(state rollout.State) string {
	release := fmt.Sprintf(`"runcue rollback %s --release" ends the rollback`, v.Key)
	images := rollout.ImagesOf(kind.WorkloadOf(v.Written))
	blames := func(test func(rollout.Rejection) bool) bool {
		return slices.ContainsFunc(state.Rejected, func(r rollout.Rejection) bool { return r.InForce && test(r) })
	}
	switch {
	case blames(func(r rollout.Rejection) bool { return len(r.ServedWith) > 0 }):
		return "an apply is blocked while it has a setting that was rolled back, and " + release
	case !blames(func(r rollout.Rejection) bool { return len(r.Images) > 0 }):
		return "the next new revision gets it, and " + release
	case len(images) > 0 && imageUnmanaged(v.Resource, images[0].Container):
		return `deploy a fix with "runcue apply --image"; after a fix from another tool, ` + release
	}
	return "an apply is blocked while it has the image that was rolled back, and " + release
}

// describeMove names the revisions that serve before and after the step.
func (r reroute) describeMove(step *Step, was rollout.State) {
	to := traffic.Wanted(step.after).Split
	leaving, arriving := traffic.Serving(step.Live).Split.Revisions(), to.Revisions()
	if was.Candidate != nil {
		leaving = []string{was.Deployed().Revision}
	}
	if to[traffic.Latest] > 0 {
		arriving = sortedSet(append(arriving, traffic.Newest(step.Live)))
	}
	if !slices.Equal(leaving, arriving) {
		step.From, step.To = r.describeRevisions(step.Live, leaving), r.describeRevisions(step.Live, arriving)
	}
}

// describeRevisions describes those of the named revisions that have been read.
func (r reroute) describeRevisions(live kind.Root, names []string) []Revision {
	var described []Revision
	for _, name := range names {
		if revision := r.named(name); revision != nil {
			described = append(described, describeRevision(live, r.stateOf(live), revision))
		}
	}
	return described
}

// named returns the revision with the short name, or nil.
func (v reverter) named(name string) *runpb.Revision { return revisionNamed(v.history, name) }

// fixTags takes each tag off a revision that has failed, since the server moves
// no traffic while any target is such a one. The tag stays where it really serves, if anywhere.
func (r reroute) fixTags(tags map[string]string, step *Step) {
	serving := traffic.Serving(step.Live).Tags
	for _, tag := range slices.Sorted(maps.Keys(tags)) {
		failed := readiness.OfRevision(r.named(tags[tag])) == readiness.RevisionFailed
		if tags[tag] == traffic.Latest {
			failed = readiness.Of(step.Live) == readiness.RevisionFailed
		}
		switch {
		case !failed:
		case serving[tag] != "":
			step.warnf("tag %s is meant for a revision that has failed, which would stop the rollback: it stays on %s", tag, serving[tag])
			tags[tag] = serving[tag]
		default:
			step.warnf("tag %s is meant for a revision that has failed, which would stop the rollback: it is removed", tag)
			delete(tags, tag)
		}
	}
}

// writeInFull gets past another tool's revision name, by writing the whole service without it. That
// creates a revision. If this fails to start, no traffic moves, and only a later write that changes
// something tries again. So this write has a client version of its own, which a second write can replace.
func (r reroute) writeInFull(step *Step, now record.Record, routing traffic.Routing) {
	object := withRouting(remarked(step.Live, now), routing)
	makeSendable(object, scopeOf(r.Address, step.Live))
	step.Write = fullUpdateOf(step.Live, object, r.opts.Version+" copy")
	step.Unfinished = true
	step.warnf("Cloud Run refused to move traffic alone, because another tool named revision %s; a copy of that revision was made",
		kind.RevisionName(step.Live))
}

// WithoutMask returns the step to take after the server has refused the masked
// write for another tool's revision name. It is nil for any step but a rollback.
func (s *Step) WithoutMask() *Step {
	if s.planWithoutMask == nil {
		return nil
	}
	next, _ := s.planWithoutMask(s.Live) // s.Live has been planned before
	next.planWithoutMask = nil
	return next
}

// canaryWentOn reports whether a service had a candidate at the first of
// two reads, and nothing but runcue's own updates of it has moved the traffic since.
func canaryWentOn(seen, live kind.Root) bool {
	was, is := record.Of(seen).Rollout, record.Of(live).Rollout
	moved := is.Candidate != nil && (is.Candidate.Pause == rollout.Moved || is.Candidate.Pause == rollout.Pinned)
	return was.Candidate != nil && !moved && is.Deployed().Follows == was.Deployed().Follows && is.Deployed().Revision == traffic.Newest(live)
}
