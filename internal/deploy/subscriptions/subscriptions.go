// Package subscriptions is the attachment type for Pub/Sub push subscriptions. Package attach holds the life cycle around it.
//
// A subscription holds the messages that have not been delivered yet. So nothing here deletes or replaces a subscription,
// or shortens how long it keeps messages, unless the user has asked to prune and the plan says so.
package subscriptions

import (
	"context"
	"maps"
	"slices"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/grpc/codes"

	"github.com/runcue/runcue/internal/api/subscription"
	"github.com/runcue/runcue/internal/deploy/attach"
	"github.com/runcue/runcue/internal/google/pubsub"
	"github.com/runcue/runcue/internal/google/transport"
	"github.com/runcue/runcue/internal/parallel"
)

// Field is the CUE field that declares subscriptions. They are recorded under their IDs, and are in the project of their owner.
const Field = "subscriptions"

// Type implements attach.Type.
type Type struct{ Client *pubsub.Client }

// Read lists each project in which an owner declares or has recorded a subscription. It also reads the policies that dead letters need.
func (t Type) Read(ctx context.Context, owners []attach.Owner) (attach.Planner, error) {
	projects := map[string]bool{}
	for _, owner := range owners {
		isPlanned := owner.Config != nil || owner.Prune
		if isPlanned && len(declaredBy(owner))+len(owner.Recorded[Field]) > 0 {
			projects[owner.ID.Project] = true
		}
	}
	lists, err := parallel.ReadAll(ctx, slices.Collect(maps.Keys(projects)), t.Client.List)
	if err != nil {
		return nil, err
	}
	p := Planner{Client: t.Client, Live: map[subscription.ID]*pubsubpb.Subscription{}}
	for _, list := range lists {
		maps.Copy(p.Live, list)
	}
	p.indexTopics(owners)
	var withGrants []string
	for _, owner := range owners {
		for _, s := range declaredBy(owner) {
			withGrants = append(withGrants, p.policiesToRead(owner, s)...)
		}
	}
	p.Policies, err = parallel.ReadAll(ctx, withGrants, t.policyIfFound)
	return p, err
}

// indexTopics fills in subscribed and awaited.
func (p *Planner) indexTopics(owners []attach.Owner) {
	p.subscribed, p.awaited = map[string]bool{}, map[string][]newSubscription{}
	pruned := map[subscription.ID]bool{}
	for _, owner := range owners {
		for id := range owner.Recorded[Field] {
			pruned[subscription.ID{Project: owner.ID.Project, Name: id}] = owner.Prune
		}
		for _, s := range declaredBy(owner) {
			id, topic := s.IDFor(owner.ID), subscription.TopicName(owner.ID.Project, s.Topic)
			p.subscribed[topic] = true
			if p.Live[id] == nil {
				p.awaited[topic] = append(p.awaited[topic], newSubscription{id.Name, owner.ID})
			}
		}
	}
	for id, live := range p.Live {
		if !pruned[id] {
			p.subscribed[live.GetTopic()] = true
		}
	}
}

// policyIfFound returns nil for a topic or a subscription that does not exist. Preflight reports a missing topic.
func (t Type) policyIfFound(ctx context.Context, name string) (*iampb.Policy, error) {
	policy, err := t.Client.Policy(ctx, name)
	if transport.Is(err, codes.NotFound) {
		return nil, nil
	}
	return policy, err
}

func declaredBy(owner attach.Owner) []subscription.Subscription {
	if owner.Config == nil {
		return nil
	}
	return owner.Config.Subscriptions
}
