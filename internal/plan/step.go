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
	Warnings  []string

	// Live is the read that the step rests on, and nil if there was no service.
	Live *runpb.Service
	// Write is a create, update or delete request, or nil if only access changes, or nothing.
	Write proto.Message
	// Grant holds the IAM members that must have access once the write is made.
	Grant []string
	// Revoke holds the members that lose access once all else is done.
	Revoke []Revocation
	// Stored is set if Live has the wanted spec and marks, however its rollout went.
	Stored bool
	// ReferredURL is the service's #url if any service holds it, and else empty.
	ReferredURL string
	// reroutes is set for a rollback, which succeeds once traffic has moved,
	// even if the latest revision is broken.
	reroutes bool

	after *runpb.Service // the spec once the step is done
	marks string         // for the digest: runcue's marks if they change, or the generation that is deleted
	again func(*runpb.Service) (*Step, *refusal)
}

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
	next, refused := s.again(live)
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
