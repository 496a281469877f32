package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/change"
	"github.com/runcue/runcue/internal/deploy/migration"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/rollout"
	"github.com/runcue/runcue/internal/diag"
)

// A Step is the plan for one resource.
type Step struct {
	// Key is for people. A deletion has its resource's name there, which another step may share, so tell steps apart by ID.
	Key         string
	ID          addr.ID
	Action      Action
	NewRevision bool
	// DependsOn holds keys, for reports. For a deletion they are the deletions that go first.
	DependsOn []string
	Changes   []change.Change
	// Notes say how runcue's own marks change.
	Notes    []string
	Warnings []string

	// Live is the read that the step rests on. It is absent if there was no such resource.
	Live kind.Root
	// Write is nil if only access changes, or nothing. Apply sends that of the step which Replan gives, with the newer etag.
	Write *kind.Write
	// Unfinished is set if Write holds something back until it has rolled out. Rest plans that.
	Unfinished bool
	// SpecMatches is set if Live has all that Write would store, however its rollout went.
	SpecMatches bool
	// Grant holds the IAM members that get access once the write has rolled out.
	Grant []string
	// GrantEarly holds those of them that need not wait so long: callers on the
	// service's cycle, which start together with it, and members that it admits anyway.
	GrantEarly []string
	// Revoke holds the members that lose access.
	Revoke []Revocation
	// Run is set if the job runs once the write has rolled out, or its run is under way.
	Run *Run
	// Attempt is set on the steps that StartRun and RecordRun give: the run as the record will have it.
	Attempt migration.Run
	// Schedules holds what is to be done in Scheduler: after all that, or before a deletion.
	Schedules []ScheduleStep
	// Rollout says how the revision gets its traffic, if not with the write. Grant and Schedules then wait for its promotion.
	Rollout Rollout
	// OnlyHistory is set if Write only stores the release in the history. The step succeeds even if that is refused.
	OnlyHistory bool
	// Restores holds the steps that let a rollback's target call other services again.
	Restores []*Step
	// ProjectNumber is the one that the configuration was evaluated with, or "" for a stand-in.
	ProjectNumber string
	// ReferredURL is the service's #url if any resource holds it, and else empty.
	ReferredURL string

	// From and To are the revisions that a rollback takes traffic from, and gives it to.
	From, To []Revision

	goal goal
	// credentials are those of Options.
	credentials []string
	// undoes is set if the step reverts what someone else has changed.
	undoes bool
	// after is the spec once the step is done.
	after kind.Root
	// sent is the split that the step's own write leaves, and promoted the one that its promotion sends.
	sent, promoted traffic.Split
	// release is that of the apply that moves the step's canary. A promotion has none of its own.
	release rollout.Release
	// unread and unresolved hold the revisions and the images that planning needed, and did not have.
	unread     []RevisionID
	unresolved []string
	// marks is what runcue's marks will say, for the digest. It is empty if they stay.
	marks string
	// managedGrants holds those of Grant that the record lists.
	managedGrants []string

	// For most steps these are intent.plan and intent.planRest. Deletions, rollbacks and Forget set their own.
	replan, planRest, planWithoutMask planFunc
}

// A goal is what counts as a step's success.
type goal int

const (
	becomeReady goal = iota
	moveTraffic      // a rollback has succeeded once traffic has moved, even if the newest revision has failed
	leaveAlone       // a job whose run is skipped is fine in any state
)

// A planFunc plans a step from a read of its resource, which may be absent.
type planFunc func(live kind.Root) (*Step, *refusal)

// A refusal is a reason not to touch a resource.
type refusal struct {
	rule, message string
	at            fieldpath.Path // the field to blame, if there is one
}

func refuse(rule, format string, args ...any) *refusal {
	return &refusal{rule: rule, message: fmt.Sprintf(format, args...)}
}

// about blames the field at the path.
func (r *refusal) about(path fieldpath.Path) *refusal {
	r.at = path
	return r
}

// idleStep returns a step that does nothing, for its maker to fill in.
func idleStep(key string, id addr.ID, live kind.Root) *Step {
	return &Step{Key: key, ID: id, Action: None, Live: live, after: id.Kind.Absent()}
}

func (s *Step) warnf(format string, args ...any) {
	s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...))
}

// Replan plans the resource again from a newer read, in which it may be absent.
// It fails if that asks for anything beyond what s was approved for.
func (s *Step) Replan(live kind.Root) (*Step, error) {
	return s.withinApproval(s.replan, live)
}

// Rest plans the second write of an unfinished step, from the resource as the first has left it.
func (s *Step) Rest(settled kind.Root) (*Step, error) {
	rest, err := s.withinApproval(s.planRest, settled)
	if err == nil && rest.NewRevision {
		return nil, changed(settled, "its template")
	}
	return rest, err
}

// InForce reports whether what the step wrote still stands, after someone's later write.
func (s *Step) InForce(live kind.Root) bool {
	next, err := s.Replan(live)
	if err != nil {
		return false
	}
	rollsOut := func(c change.Change) bool { return c.Under(meaning.TemplatePath) || c.Under(s.ID.Kind.SplitPath()) }
	return next.SpecMatches || (s.Unfinished || s.Rollout.Moves()) && !slices.ContainsFunc(next.Changes, rollsOut)
}

// withinApproval plans a step, and returns it if it does no more than s.
func (s *Step) withinApproval(plan planFunc, live kind.Root) (*Step, error) {
	next, refused := plan(live)
	if refused != nil {
		return nil, changed(live, refused.message)
	}
	if s.goal == becomeReady && s.isReleased() && s.ID.Kind.HasRevisions() && RolledBackSince(s.Live, live) {
		return nil, changed(live, "it was rolled back")
	}
	if s.goal == moveTraffic && s.Action == Update && canaryWentOn(s.Live, live) {
		return next, nil // what was approved of a rollback is where the traffic goes, at whichever step the canary is
	}
	var beyond []string
	for _, c := range next.Changes {
		if !slices.ContainsFunc(s.Changes, c.Equal) {
			beyond = append(beyond, c.Path)
		}
	}
	switch existed := kind.Exists(s.Live); {
	case existed && next.Action == Create:
		return nil, changed(live, "it was deleted")
	case !existed && len(beyond) > 0:
		return nil, changed(live, "it was created")
	case len(beyond) > 0:
		return nil, changed(live, diag.Abridge(beyond, 3))
	case next.NewRevision && !s.NewRevision:
		return nil, changed(live, "a rollout has failed: "+readiness.Reason(live))
	case len(next.unread) > 0 || s.rolloutDiverges(next):
		return nil, changed(live, "its traffic or its canary")
	case next.Run != nil && s.Run == nil:
		return nil, changed(live, "a run has become due")
	case next.NewRevision && s.Rollout.Action.Pauses() && !next.Rollout.Action.Pauses():
		return nil, changed(live, "its traffic is no longer held, so the new revision would serve")
	}
	return next, nil
}

func changed(live kind.Root, how string) error {
	if who := LastWriter(live); who != "" {
		how += "; last written by " + who
	}
	return errors.New("changed since the plan (" + how + "), so it was not overwritten; plan again")
}

// LastWriter names the account and the tool that last wrote the resource, as far as they are known.
func LastWriter(live kind.Root) string {
	known := slices.DeleteFunc([]string{live.GetLastModifier(), live.GetClient()}, func(s string) bool { return s == "" })
	return strings.Join(known, " with ")
}

// Revision returns the short name of the revision that the step led to.
func (s *Step) Revision(settled kind.Root) string {
	if targets := traffic.Serving(settled).Targets(); s.goal == moveTraffic && len(targets) > 0 {
		return targets[0].GetRevision()
	}
	return traffic.Newest(settled)
}

// Achieved reports whether the settled resource is what the step was for.
func (s *Step) Achieved(settled kind.Root) bool {
	switch {
	case !readiness.Of(settled).Failed(), s.goal == leaveAlone, s.Action == Blocked:
		return true
	case s.Run != nil: // if another apply has started the run meanwhile, its execution decides
		return record.Of(settled).Runs().Execution != s.Run.previous
	}
	return s.goal == moveTraffic && s.trafficMoved(settled)
}

// Idle reports whether the step has nothing to write, and no rollout to wait for.
func (s *Step) Idle() bool {
	return s.Action == None && s.Write == nil && (readiness.Of(s.Live) != readiness.Reconciling || s.goal == leaveAlone)
}
