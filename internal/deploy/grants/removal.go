package grants

import (
	"fmt"
	"time"

	"github.com/runcue/runcue/internal/api/iam"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/deploy/access"
	"github.com/runcue/runcue/internal/deploy/callers"
	"github.com/runcue/runcue/internal/deploy/record"
)

// A revoked member is removed from the record in a separate write, after the step has succeeded. This file tracks the members to remove.

// Queue marks the plan's revocations as due. If any of them must wait for callers,
// all of them are postponed instead, so that the record is written only once.
func (e *Editor) Queue(p access.Plan) {
	if len(p.Revocations(access.AfterCallers)) > 0 {
		e.postponed = p.Revoke
		return
	}
	for _, r := range p.Revoke {
		e.due = append(e.due, r.Member)
	}
}

// ReleasePostponed makes the postponed revocations due, except for a grant of allowCallers that a caller of the live service still needs.
func (e *Editor) ReleasePostponed(live kind.Root, index func() (*callers.Index, error)) error {
	postponed := e.postponed
	if len(postponed) == 0 {
		return nil
	}
	e.postponed, e.stillNeeded = nil, map[string]string{}
	recorded := record.Of(live).Grants
	for _, r := range postponed {
		if r.Derived && r.When == access.AfterCallers {
			current, err := index()
			if err != nil {
				return err
			}
			if why := current.WhyNeeded(r.Member, live, recorded); why != "" {
				e.stillNeeded[r.Member], e.postponed = why, append(e.postponed, r)
				continue
			}
		}
		e.due = append(e.due, r.Member)
	}
	return nil
}

// Due returns the members that are to be removed from the policy and the record.
func (e *Editor) Due() []string { return e.due }

// ClearDue empties the list of due members, whether or not their removal has succeeded.
func (e *Editor) ClearDue() { e.due = nil }

// WithoutDue returns the record without the due members.
func (e *Editor) WithoutDue(r record.Record) record.Record {
	r.Grants = r.Without(e.due, e.revokedAt.UTC().Add(time.Second).Truncate(time.Second))
	return r
}

// Warnings describes the approved revocations that did not go as planned. If the step has failed, it describes all of them.
func (e *Editor) Warnings(approved access.Plan, succeeded bool) []string {
	var warnings []string
	revoked := iam.SetOf(e.revoked)
	for _, member := range approved.LoseAccess() {
		switch why, who := e.stillNeeded[member], iam.DescribeGrant(member); {
		case why != "":
			warnings = append(warnings, fmt.Sprintf("%s keeps its access while %s", who, why))
		case succeeded:
		case revoked.Has(member):
			warnings = append(warnings, who+" has lost its access, as planned")
		default:
			warnings = append(warnings, who+" may still have access, until an apply succeeds")
		}
	}
	return warnings
}
