package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/proto"

	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/fleet"
	"github.com/runcue/runcue/internal/meaning"
)

// An Action is what a step does.
type Action string

// The actions, spelt as the JSON report spells them.
const (
	None   Action = "none"
	Create Action = "create"
	Update Action = "update"
	Adopt  Action = "adopt" // only runcue's own marks are written
	Retry  Action = "retry" // the spec is as wanted, but its rollout failed
	Delete Action = "delete"
)

// A Step is the plan for one service.
type Step struct {
	Key         string
	ID          fleet.ID
	Action      Action
	NewRevision bool
	// DependsOn holds keys. For a deletion they are the deletions that go first.
	DependsOn []string
	Changes   []Change
	// Notes say how runcue's own marks change.
	Notes    []string
	Warnings []string

	// Live is the read that the step rests on, and nil if there was no service.
	Live *runpb.Service
	// Write is a create, update or delete request, or nil if only access changes, or nothing.
	Write proto.Message
	// Unfinished is set if Write holds something back until it has rolled out. Rest plans that.
	Unfinished bool
	// Stored is set if Live has all that Write would store, however its rollout went.
	Stored bool
	// Grant holds the IAM members that get access once the write has rolled out.
	Grant []string
	// GrantEarly holds those of them that need not wait so long: callers on the
	// service's cycle, which start together with it, and members that it admits anyway.
	GrantEarly []string
	// Revoke holds the members that lose access.
	Revoke []Revocation
	// Pinned is set if a rollback keeps the traffic where it is.
	Pinned bool
	// ProjectNumber is the one that the configuration was evaluated with, or "" for a stand-in.
	ProjectNumber string
	// ReferredURL is the service's #url if any service holds it, and else empty.
	ReferredURL string
	// reroutes is set for a rollback, which succeeds once traffic has moved,
	// even if the latest revision is broken.
	reroutes bool

	after *runpb.Service // the spec once the step is done
	marks string         // for the digest: runcue's marks if they change, or the generation that is deleted
	// managedGrants holds those of Grant that the record lists.
	managedGrants []string

	again, rest, withoutMask planFunc
}

// A planFunc plans a step from a read of its service, which is nil if there is none.
type planFunc func(live *runpb.Service) (*Step, *refusal)

// A refusal is a reason not to touch a service.
type refusal struct{ rule, message string }

func refuse(rule, format string, args ...any) *refusal {
	return &refusal{rule, fmt.Sprintf(format, args...)}
}

func (s *Step) warnf(format string, args ...any) {
	s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...))
}

// Again plans the service again from a newer read, which is nil if the service
// is gone. It fails if that asks for anything beyond what s was approved for.
func (s *Step) Again(live *runpb.Service) (*Step, error) {
	return s.replan(s.again, live)
}

// Rest plans the second write of an unfinished step, from the service as the first has left it.
func (s *Step) Rest(settled *runpb.Service) (*Step, error) {
	rest, err := s.replan(s.rest, settled)
	if err == nil && rest.NewRevision {
		return nil, changed(settled, "its template")
	}
	return rest, err
}

// InForce reports whether what the step wrote still stands, after someone's later write.
func (s *Step) InForce(live *runpb.Service) bool {
	next, err := s.Again(live)
	if err != nil {
		return false
	}
	rollsOut := func(c Change) bool { return strings.HasPrefix(c.Path, "template.") || c.Path == "traffic" }
	return next.Stored || s.Unfinished && !slices.ContainsFunc(next.Changes, rollsOut)
}

func (s *Step) replan(plan planFunc, live *runpb.Service) (*Step, error) {
	next, refused := plan(live)
	if refused != nil {
		return nil, changed(live, refused.message)
	}
	var beyond []string
	for _, c := range next.Changes {
		if !slices.ContainsFunc(s.Changes, c.equal) {
			beyond = append(beyond, c.Path)
		}
	}
	switch {
	case s.Live != nil && next.Action == Create:
		return nil, changed(live, "it was deleted")
	case s.Live == nil && len(beyond) > 0:
		return nil, changed(live, "it was created")
	case len(beyond) > 0:
		return nil, changed(live, diag.Abridge(beyond, 3))
	case next.NewRevision && !s.NewRevision:
		return nil, changed(live, "a rollout has failed: "+meaning.Reason(live))
	case next.NewRevision && s.Pinned && !next.Pinned:
		return nil, changed(live, "the rollback has ended, so the new revision would serve")
	}
	return next, nil
}

func changed(live *runpb.Service, how string) error {
	if who := LastWriter(live); who != "" {
		how += "; last written by " + who
	}
	return errors.New("changed since the plan (" + how + "), so it was not overwritten; plan again")
}

// LastWriter names the account and the tool that last wrote the service, as far as they are known.
func LastWriter(live *runpb.Service) string {
	known := slices.DeleteFunc([]string{live.GetLastModifier(), live.GetClient()}, func(s string) bool { return s == "" })
	return strings.Join(known, " with ")
}
