package conformance

import (
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/fieldmaskpb"
)

const day = 24 * time.Hour

// pushing returns a push subscription to the probe's topic. Nothing is ever published there, and the endpoint is a
// service of this project that does not exist.
func pushing(p *probe) *pubsubpb.Subscription {
	oidc := &pubsubpb.PushConfig_OidcToken{ServiceAccountEmail: p.site.account()}
	return &pubsubpb.Subscription{Name: p.name(), Topic: p.as(aTopic).name(), PushConfig: &pubsubpb.PushConfig{
		PushEndpoint: p.unusedURL(), AuthenticationMethod: &pubsubpb.PushConfig_OidcToken_{OidcToken: oidc},
	}}
}

// deadLettering is like pushing, with the same topic for dead letters. Pub/Sub allows that.
func deadLettering(p *probe) *pubsubpb.Subscription {
	s := pushing(p)
	s.DeadLetterPolicy = &pubsubpb.DeadLetterPolicy{DeadLetterTopic: s.GetTopic()}
	return s
}

func expiringAfter(ttl time.Duration) *pubsubpb.ExpirationPolicy {
	return &pubsubpb.ExpirationPolicy{Ttl: durationpb.New(ttl)}
}

// createTopic creates the probe's topic, and waits until it can be read.
func (p *probe) createTopic() {
	name := p.as(aTopic).name()
	p.check(errorOf(p.topics.CreateTopic(p.ctx, &pubsubpb.Topic{Name: name})))
	p.awaitFound(func() error { return aTopic.get(p.ctx, p.clients, name) })
}

// awaitFound repeats a read for as long as it answers NotFound, up to a minute. It fails the probe if the last read fails.
func (p *probe) awaitFound(read func() error) {
	var err error
	p.awaitFor(time.Minute, func() bool {
		err = read()
		return !isNotFound(err)
	})
	p.check(err)
}

func (p *probe) trySubscribe(sent *pubsubpb.Subscription) error {
	return errorOf(p.subscriptions.CreateSubscription(p.ctx, sent))
}

func (p *probe) tryGetSubscription() (*pubsubpb.Subscription, error) {
	return p.subscriptions.GetSubscription(p.ctx, &pubsubpb.GetSubscriptionRequest{Subscription: p.name()})
}

// subscription reads the subscription, allowing for one that is too new to be found. After a failure it returns an empty one.
func (p *probe) subscription() *pubsubpb.Subscription {
	found := &pubsubpb.Subscription{}
	p.awaitFound(func() error {
		s, err := p.tryGetSubscription()
		if err == nil {
			found = s
		}
		return err
	})
	return found
}

func (p *probe) tryUpdateSubscription(s *pubsubpb.Subscription, mask ...string) (*pubsubpb.Subscription, error) {
	request := &pubsubpb.UpdateSubscriptionRequest{Subscription: s, UpdateMask: &fieldmaskpb.FieldMask{Paths: mask}}
	return p.subscriptions.UpdateSubscription(p.ctx, request)
}

// storedSubscription creates the probe's topic and a subscription, and reads the subscription back.
func storedSubscription(p *probe, sent *pubsubpb.Subscription) *pubsubpb.Subscription {
	p.createTopic()
	p.check(p.trySubscribe(sent))
	return p.subscription()
}
