package emulator

import (
	"fmt"
	"maps"
	"slices"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/fieldmaskpb"
)

// SubscriptionNames returns the full names of all subscriptions, sorted.
func (e *Emulator) SubscriptionNames() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Sorted(maps.Keys(e.subscriptions))
}

// Subscription returns a copy of the subscription with that full name, or nil.
func (e *Emulator) Subscription(name string) *pubsubpb.Subscription {
	e.mu.Lock()
	defer e.mu.Unlock()
	if s := e.subscriptions[name]; s != nil {
		return s.readView()
	}
	return nil
}

// CreateSubscription creates a subscription, as another client would. A get finds it at once.
func (e *Emulator) CreateSubscription(s *pubsubpb.Subscription) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	_, err := e.createSubscription(&Call{Resource: s.GetName(), outsider: directAccount}, s)
	return err
}

// UpdateSubscription replaces the fields in the mask, such as "push_config", as another client would.
func (e *Emulator) UpdateSubscription(s *pubsubpb.Subscription, mask ...string) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	request := &pubsubpb.UpdateSubscriptionRequest{Subscription: s, UpdateMask: &fieldmaskpb.FieldMask{Paths: mask}}
	_, err := e.updateSubscription(&Call{Resource: s.GetName(), outsider: directAccount}, request)
	return err
}

// DeleteSubscription deletes a subscription with its backlog and its policy, as another client would.
func (e *Emulator) DeleteSubscription(name string) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	_, err := e.deleteSubscription(&Call{Resource: name, outsider: directAccount}, &pubsubpb.DeleteSubscriptionRequest{Subscription: name})
	return err
}

// TopicNames returns the full names of the topics that have been created, sorted. It omits those that are assumed to exist.
func (e *Emulator) TopicNames() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(e.topics)), func(name string) bool { return e.topics[name] == nil })
}

// Topic returns a copy of the topic with that full name, or nil if it does not exist.
func (e *Emulator) Topic(name string) *pubsubpb.Topic {
	e.mu.Lock()
	defer e.mu.Unlock()
	topic, _ := e.findTopic(name) // The topic is nil after any error.
	return proto.CloneOf(topic)
}

// CreateTopic creates a topic, as another client would. The subscriptions of an earlier topic of that name stay detached.
func (e *Emulator) CreateTopic(name string) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	_, err := e.createTopic(&Call{Resource: name, outsider: directAccount}, &pubsubpb.Topic{Name: name})
	return err
}

// DeleteTopic deletes a topic, as another client would. Its subscriptions remain, with the topic [DeletedTopic].
func (e *Emulator) DeleteTopic(name string) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	_, err := e.deleteTopic(&Call{Resource: name, outsider: directAccount}, &pubsubpb.DeleteTopicRequest{Topic: name})
	return err
}

// Publish adds n messages to the backlog of every subscription of the topic, whatever its filter.
func (e *Emulator) Publish(topic string, n int) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if _, err := e.findTopic(topic); err != nil {
		return err
	}
	for _, s := range e.subscriptions {
		if s.spec.GetTopic() == topic {
			s.backlog += n
		}
	}
	return nil
}

// Backlog returns the number of messages that the subscription has not delivered. It is 0 if there is no such subscription.
func (e *Emulator) Backlog(name string) int {
	e.mu.Lock()
	defer e.mu.Unlock()
	if s := e.subscriptions[name]; s != nil {
		return s.backlog
	}
	return 0
}

// DroppedMessages returns the total number of messages that were in the backlog of a subscription when it was deleted.
func (e *Emulator) DroppedMessages() int {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.droppedMessages
}

// CheckPush returns nil if a push from the subscription would reach a container now. The endpoint must be a URL of a
// service that is serving. Unless the service is public, the token's audience must be the service's, and its account
// must be an invoker in each of the [Emulator.EnforcedPolicies]. If Cloud Run would refuse the push, the error has an [HTTPStatus].
func (e *Emulator) CheckPush(name string) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.checkPush(name)
}

func (e *Emulator) checkPush(name string) error {
	s := e.subscriptions[name]
	if s == nil || s.spec.GetPushConfig().GetPushEndpoint() == "" {
		return fmt.Errorf("there is no push subscription %s", name)
	}
	push := s.spec.GetPushConfig()
	return e.checkInvocation(parseAddress(name).project, push.GetPushEndpoint(), push.GetOidcToken())
}

// Deliver empties the subscription's backlog if [Emulator.CheckPush] succeeds, and otherwise returns its error.
func (e *Emulator) Deliver(name string) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if err := e.checkPush(name); err != nil {
		return err
	}
	e.subscriptions[name].backlog = 0
	return nil
}

// CheckDeadLetter returns nil if Pub/Sub could forward the subscription's undeliverable messages now. The dead-letter
// topic must exist. Pub/Sub's service agent must be a publisher on that topic, and a subscriber on the subscription.
func (e *Emulator) CheckDeadLetter(name string) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	s := e.subscriptions[name]
	if s == nil || s.spec.GetDeadLetterPolicy() == nil {
		return fmt.Errorf("there is no subscription %s with a dead-letter policy", name)
	}
	if err := e.checkDeadLetterTopic(s.spec); err != nil {
		return err
	}
	agent := "service-" + e.config.projectNumber(parseAddress(name).project) + "@gcp-sa-pubsub.iam.gserviceaccount.com"
	for _, needed := range []struct{ resource, role string }{
		{s.spec.GetDeadLetterPolicy().GetDeadLetterTopic(), "roles/pubsub.publisher"},
		{name, "roles/pubsub.subscriber"},
	} {
		if !e.grantsAccount(needed.resource, []string{needed.role, "roles/pubsub.editor", "roles/pubsub.admin"}, agent) {
			return fmt.Errorf("%s lacks %s on %s", agent, needed.role, needed.resource)
		}
	}
	return nil
}
