package subscriptions

import (
	"context"
	"fmt"

	"cloud.google.com/go/iam/apiv1/iampb"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/iam"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/subscription"
	"github.com/runcue/runcue/internal/deploy/attach"
)

// Pub/Sub forwards dead letters as its service agent, which needs a role on the dead-letter topic and one on the subscription.
// Without them it accepts the policy, and forwards nothing. runcue never revokes these grants, since other subscriptions may need them.

const publisherRole, subscriberRole = "roles/pubsub.publisher", "roles/pubsub.subscriber"

// An agentGrant is a role that the service agent needs on the topic or the subscription with the full name.
type agentGrant struct{ resource, role string }

// agentGrants returns the grants that the subscription needs, the one on the topic first.
func agentGrants(id subscription.ID, s subscription.Subscription) []agentGrant {
	if s.DeadLetter == nil {
		return nil
	}
	return []agentGrant{{subscription.TopicName(id.Project, s.DeadLetter.Topic), publisherRole}, {id.FullName(), subscriberRole}}
}

// policiesToRead returns the full names of the resources on which the subscription needs a grant, apart from itself if it is new.
func (p Planner) policiesToRead(owner attach.Owner, s subscription.Subscription) []string {
	id := s.IDFor(owner.ID)
	var names []string
	for _, g := range agentGrants(id, s) {
		// status does not run vet's rules, so the topic may be malformed.
		project, _ := subscription.SplitTopic(g.resource)
		exists := g.role == publisherRole && project != "" || g.role == subscriberRole && p.Live[id] != nil
		if exists && !owner.IsDeleted {
			names = append(names, g.resource)
		}
	}
	return names
}

// missingGrants returns a difference for each grant that the service agent lacks.
func (p Planner) missingGrants(o operation) []meaning.Difference {
	agent := subscription.AgentMember(o.target.Number)
	var diffs []meaning.Difference
	for _, g := range agentGrants(o.id, o.wanted) {
		if !iam.Has(iam.Grants(p.Policies[g.resource]), iam.Grant(g.role, agent)) {
			diffs = append(diffs, meaning.Difference{Path: fieldpath.Path{"deadLetterPolicy", "iam", g.role}, After: meaning.TextValue(agent)})
		}
	}
	return diffs
}

// deadLetterWarnings warns if the dead-letter topic seems to have no subscription. A topic drops such messages.
func (p Planner) deadLetterWarnings(o operation) []string {
	if o.wanted.DeadLetter == nil {
		return nil
	}
	topic := subscription.TopicName(o.id.Project, o.wanted.DeadLetter.Topic)
	if project, id := subscription.SplitTopic(topic); project == o.id.Project && !p.subscribed[topic] {
		return []string{fmt.Sprintf("the dead-letter topic %s has no subscription in %s, and a topic without one drops its messages; "+
			`add one with "gcloud pubsub subscriptions create %[1]s --topic %[1]s --expiration-period never"`, id, project)}
	}
	return nil
}

// grantToAgent makes the grant of the role, if the subscription needs it.
func (o operation) grantToAgent(ctx context.Context, role string) error {
	for _, g := range agentGrants(o.id, o.wanted) {
		if g.role == role {
			grant := iam.Grant(role, subscription.AgentMember(o.target.Number))
			return o.client.EditPolicy(ctx, g.resource, func(policy *iampb.Policy) bool { return len(iam.Add(policy, []string{grant})) > 0 })
		}
	}
	return nil
}

// HasLostDeadLetterTopic reports whether the subscription of a service in the project has a dead-letter topic that does not exist.
func (p Planner) HasLostDeadLetterTopic(project string, s subscription.Subscription) bool {
	if s.DeadLetter == nil {
		return false
	}
	policy, wasRead := p.Policies[subscription.TopicName(project, s.DeadLetter.Topic)]
	return wasRead && policy == nil
}
