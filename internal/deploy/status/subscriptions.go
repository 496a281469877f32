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
	// Failure says why the service gets no messages from a subscription that exists.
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

func subscriptionsOf(r *fleet.Resource, live kind.Root, read subscriptions.Planner) []Subscription {
	var all []Subscription
	target, declared := r.Target(live), map[string]bool{}
	for _, s := range r.Subscriptions {
		id := s.IDFor(r.ID)
		declared[id.Name] = true
		each := Subscription{Name: s.Name, ID: id.Name, Topic: s.Topic, State: Pushing, Failure: whyNotPushing(read.Live[id], target)}
		if read.Live[id] == nil {
			each.State = Missing
		} else if each.Failure != "" {
			each.State = Broken
		}
		all = append(all, each)
	}
	recorded := record.Of(live).Attachments[subscriptions.Field]
	for _, id := range slices.Sorted(maps.Keys(recorded)) {
		if found := read.Live[subscription.ID{Project: r.Project, Name: id}]; !declared[id] && subscription.PushesTo(found, target) {
			all = append(all, Subscription{Name: recorded[id].Name, ID: id, Topic: subscription.Read(found, target).Topic, State: Undeclared})
		}
	}
	return all
}

func whyNotPushing(live *pubsubpb.Subscription, target invoke.Target) string {
	switch {
	case live == nil:
		return ""
	case subscription.HasLostTopic(live):
		return "its topic was deleted or has detached it, so it gets no new messages"
	case subscription.IsPull(live):
		return "someone has stopped its pushes, so its messages are piling up"
	case !subscription.PushesTo(live, target):
		return "it delivers somewhere else"
	}
	return ""
}
