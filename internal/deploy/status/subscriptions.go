package status

import (
	"maps"
	"slices"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/runcue/runcue/internal/api/invoke"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/subscription"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/subscriptions"
)

// A Subscription is one that a service declares, or one that has left the configuration and still pushes to it.
type Subscription struct {
	Name, ID, Topic string
	State           SubscriptionState
	// Failure says why the service gets no messages from it. It is empty for one that has not been applied yet.
	Failure string
}

// A SubscriptionState says whether a subscription works.
type SubscriptionState string

// The states, as the JSON report names them.
const (
	Pushing    SubscriptionState = "pushing"
	Missing    SubscriptionState = "missing"
	Broken     SubscriptionState = "failed"
	Undeclared SubscriptionState = "undeclared" // it keeps pushing until it is pruned
)

func subscriptionsOf(r *fleet.Resource, service kind.Root, read subscriptions.Planner) []Subscription {
	var all []Subscription
	target, recorded := r.Target(service), record.Of(service).Attachments[subscriptions.Field]
	declared := map[string]bool{}
	for _, s := range r.Subscriptions {
		id := s.IDFor(r.ID)
		declared[id.Name] = true
		each := Subscription{Name: s.Name, ID: id.Name, Topic: s.Topic, State: Pushing}
		switch live := read.Live[id]; {
		case live == nil && recorded[id.Name].Name == "":
			each.State = Missing
		case live == nil:
			each.State, each.Failure = Missing, "it was deleted or could not be created, so the service gets none of its topic's messages"
		case read.HasLostDeadLetterTopic(r.Project, s):
			each.State, each.Failure = Broken, "its dead-letter topic does not exist"
		default:
			each = each.check(live, service, target)
		}
		all = append(all, each)
	}
	for _, id := range slices.Sorted(maps.Keys(recorded)) {
		if live := read.Live[subscription.ID{Project: r.Project, Name: id}]; !declared[id] && subscription.PushesTo(live, target) {
			each := Subscription{Name: recorded[id].Name, ID: id, Topic: subscription.Read(live, target).Topic, State: Undeclared}
			if !subscription.HasLostTopic(live) { // that may be why it was replaced, and it can still deliver its backlog
				each = each.check(live, service, target)
			}
			all = append(all, each)
		}
	}
	return all
}

// check returns s, marked as broken if the service does not get the live subscription's messages.
func (s Subscription) check(live *pubsubpb.Subscription, service kind.Root, target invoke.Target) Subscription {
	switch {
	case subscription.HasLostTopic(live):
		s.Failure = "its topic was deleted or has detached it, so it gets no new messages"
	case subscription.IsPull(live):
		s.Failure = "someone has stopped its pushes, so its messages are piling up"
	case !subscription.PushesTo(live, target):
		s.Failure = "it delivers somewhere else"
	case !invoke.IsReachable(kind.AsService(service)):
		s.Failure = "the service's settings keep Pub/Sub from calling it"
	default:
		return s
	}
	s.State = Broken
	return s
}
