package plan

import (
	"fmt"
	"slices"

	"github.com/runcue/runcue/internal/api/iam"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/deploy/access"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/diag"
)

// A change to an IAM policy takes a few minutes to reach Cloud Run. This file plans the waits that follow from that.

func (p *planner) planIAMDelays() {
	var nodes []*Node
	for _, n := range p.result.Deploys {
		if n.Step != nil {
			nodes = append(nodes, n)
		}
	}
	for _, n := range nodes {
		p.noteOwnDelays(n.Step)
		if len(n.Step.Access.Grant) > 0 {
			p.delayCallersOf(n)
		}
	}
	for _, n := range nodes {
		var names []string
		for _, id := range n.Step.Access.AwaitGrantsOn {
			names = append(names, id.Name)
		}
		if len(names) > 0 {
			n.Step.Notes = append(n.Step.Notes, fmt.Sprintf("waits %v for its new access to %s to take effect", p.IAMDelay, diag.Abridge(names, 3)))
		}
	}
}

// noteOwnDelays adds a note for each IAM delay that apply waits out within the step itself.
func (p *planner) noteOwnDelays(step *Step) {
	widens := kind.Exists(step.Live) && kind.Exists(step.Spec.After) && len(iam.Widened(step.Live, step.Spec.After)) > 0
	revokes := len(step.Access.RevokedBeforeWidening()) > 0 || step.Access.MayRevokeUnrecorded
	if widens && (revokes || p.Now.Before(record.Of(step.Live).RevokedAt.Add(p.IAMDelay))) {
		step.Notes = append(step.Notes,
			fmt.Sprintf("widens its access only %v after the last revocation, when that has taken effect", p.IAMDelay))
	}
	if step.Attachments.AwaitsGrant && len(step.Access.Grant) > 0 {
		step.Notes = append(step.Notes,
			fmt.Sprintf("waits %v for the new grant to take effect, before a schedule or a subscription relies on it", p.IAMDelay))
	}
}

// delayCallersOf makes the service's callers wait for its new grants to take effect, if their calls would be refused until then.
func (p *planner) delayCallersOf(callee *Node) {
	service := callee.Step
	allowed, granted := iam.SetOf(iam.Invokers(p.Live.Policies[service.ID])), iam.SetOf(service.Access.Grant)
	if kind.AsService(service.Live).GetInvokerIamDisabled() || allowed.Has(iam.AllUsers) || allowed.Has(iam.AllAuthenticatedUsers) {
		return
	}
	becomesPublic := slices.ContainsFunc(service.Access.Grant, iam.IsPublic)
	var first []string
	for member, resources := range access.ByMember(p.Fleet, p.Graph.Referrers(service.Key), p.Live) {
		for _, r := range resources {
			caller, onCycle := p.steps[r.Key], p.groupOf[r.Key] == p.groupOf[service.Key]
			needsGrant := granted.Has(member) || becomesPublic && !onCycle && !allowed.Has(member)
			// If the service depends on a migration, the migration goes first and cannot wait, even though it refers to the service's URL.
			canWait := onCycle && canGrantFirst(callee, member) || !onCycle && slices.Contains(p.Graph.DependsOn(r.Key), service.Key)
			if caller == nil || !needsGrant || !canWait || !caller.startsCalling() {
				continue
			}
			caller.Access.AwaitGrantsOn = append(caller.Access.AwaitGrantsOn, service.ID)
			if onCycle && kind.Exists(service.Live) {
				first = append(first, member)
			}
		}
	}
	service.Access.GrantFirst = service.Access.Recorded.Only(first)
}

// startsCalling reports whether the step runs a migration, or deploys new code to a resource that is already in use.
// A new resource has no users yet, so it does not wait for grants.
func (s *Step) startsCalling() bool {
	deploys := s.NewRevision || s.Rollout.Moves() || s.changes(meaning.TemplatePath)
	return s.Run != nil || deploys && readiness.Usable(s.Live)
}

// canGrantFirst reports whether the service can grant access to a caller on its own cycle without waiting for that caller.
// The grant must not come before the service narrows its access settings, because the caller could then use the wider settings.
func canGrantFirst(callee *Node, member string) bool {
	service := callee.Step
	waitsOnCycle := slices.ContainsFunc(callee.After, func(earlier *Node) bool { return earlier.Step != nil })
	if !kind.Exists(service.Live) {
		return !waitsOnCycle
	}
	narrows := len(iam.Widened(service.Spec.After, service.Live)) > 0
	return !waitsOnCycle && !narrows && !iam.Has(service.Access.Unmanaged, member)
}
