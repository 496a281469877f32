package conformance

import (
	"time"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/genproto/googleapis/type/expr"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
)

func askFillPubSubWrapper(p *probe) answer {
	if storedSubscription(p, pushing(p)).GetPushConfig().GetPubsubWrapper() != nil {
		return on("pubsubWrapper reads back, though none was sent")
	}
	return off("pubsubWrapper stays absent")
}

func askDefaultRetentionFixed(p *probe) answer {
	sent := pushing(p)
	sent.ExpirationPolicy = expiringAfter(day)
	p.createTopic()
	err := p.trySubscribe(sent)
	if status.Code(err) == codes.InvalidArgument {
		return on("a ttl of one day without a retention %s", outcomeOf(err))
	}
	p.check(err)
	retention := p.subscription().GetMessageRetentionDuration().AsDuration()
	if retention == day {
		return off("the retention shrinks to a ttl of one day")
	}
	return neither("with a ttl of one day, the retention reads back as %v", retention)
}

func checkLateFirstGet(p *probe) answer {
	p.createTopic()
	p.check(p.trySubscribe(pushing(p)))
	_, err := p.tryGetSubscription()
	if err == nil {
		return inconclusive("the first get found the subscription")
	}
	p.subscription()
	return expect(isNotFound(err), "the first get %s, and a later one found it", outcomeOf(err))
}

func checkRepeatedCreate(p *probe) answer {
	storedSubscription(p, pushing(p))
	err := p.trySubscribe(pushing(p))
	return expect(status.Code(err) == codes.AlreadyExists, "the same create again %s", outcomeOf(err))
}

func checkSubscriptionDefaults(p *probe) answer {
	sent := deadLettering(p)
	sent.RetryPolicy = &pubsubpb.RetryPolicy{}
	sent.PushConfig.Wrapper = &pubsubpb.PushConfig_NoWrapper_{NoWrapper: &pubsubpb.PushConfig_NoWrapper{}}
	want := proto.CloneOf(sent)
	want.State, want.AckDeadlineSeconds, want.DeadLetterPolicy.MaxDeliveryAttempts = pubsubpb.Subscription_ACTIVE, 10, 5
	want.MessageRetentionDuration, want.ExpirationPolicy = durationpb.New(7*day), expiringAfter(31*day)
	want.RetryPolicy.MinimumBackoff, want.RetryPolicy.MaximumBackoff = durationpb.New(10*time.Second), durationpb.New(10*time.Minute)
	if got := storedSubscription(p, sent); !proto.Equal(got, want) {
		return neither("it reads back as %v", got)
	}
	return off("the deadline, retention, expiration, backoff and attempts get their defaults, and nothing else does")
}

func checkPushAttributes(p *probe) answer {
	p.createTopic()
	created, err := p.subscriptions.CreateSubscription(p.ctx, pushing(p))
	p.check(err)
	written, read := created.GetPushConfig().GetAttributes(), p.subscription().GetPushConfig().GetAttributes()
	return expect(written["x-goog-version"] == "v1" && len(read) == 0, "the create shows %v, and a get %v", written, read)
}

func checkImmutableFields(p *probe) answer {
	s := storedSubscription(p, pushing(p))
	s.Filter, s.EnableMessageOrdering = "attributes:kind", true
	for _, field := range []string{"topic", "filter", "enable_message_ordering"} {
		if _, err := p.tryUpdateSubscription(s, field); status.Code(err) != codes.InvalidArgument {
			return neither("an update of %s %s", field, outcomeOf(err))
		}
	}
	return off("updates of topic, filter and enable_message_ordering answered InvalidArgument")
}

func checkMaskResets(p *probe) answer {
	sent := pushing(p)
	sent.Labels, sent.AckDeadlineSeconds = changed("first"), 60
	sent.ExpirationPolicy, sent.RetryPolicy = &pubsubpb.ExpirationPolicy{}, &pubsubpb.RetryPolicy{}
	storedSubscription(p, sent)
	bare := &pubsubpb.Subscription{Name: p.name()}
	if _, err := p.tryUpdateSubscription(bare); status.Code(err) != codes.InvalidArgument {
		return neither("an update without a mask %s", outcomeOf(err))
	}
	got, err := p.tryUpdateSubscription(bare, "labels", "push_config", "expiration_policy", "retry_policy")
	p.check(err)
	cleared := len(got.GetLabels()) == 0 && got.GetRetryPolicy() == nil && got.GetPushConfig().GetPushEndpoint() == ""
	if !cleared || got.GetExpirationPolicy().GetTtl().AsDuration() != 31*day || got.GetAckDeadlineSeconds() != 60 {
		return neither("a mask of absent fields leaves %v", got)
	}
	return off("a mask is required, and it resets only the absent fields that it names")
}

func checkDeletedTopic(p *probe) answer {
	topic := storedSubscription(p, pushing(p)).GetTopic()
	p.check(aTopic.delete(p.ctx, p.clients, topic))
	var now string
	p.awaitFor(time.Minute, func() bool {
		now = p.subscription().GetTopic()
		return now != topic
	})
	return expect(now == "_deleted-topic_", "the subscription's topic reads back as %s", now)
}

func checkRetentionWithinTTL(p *probe) answer {
	sent := pushing(p)
	sent.ExpirationPolicy, sent.MessageRetentionDuration = expiringAfter(day), durationpb.New(2*day)
	p.createTopic()
	err := p.trySubscribe(sent)
	return expect(status.Code(err) == codes.InvalidArgument, "a retention longer than the ttl %s", outcomeOf(err))
}

// checkDeadLetterPolicies makes both grants of the service agent, and then tries a stale etag and a condition on each policy.
func checkDeadLetterPolicies(p *probe) answer {
	storedSubscription(p, deadLettering(p))
	agent := "serviceAccount:service-" + p.site.number + "@gcp-sa-pubsub.iam.gserviceaccount.com"
	for _, grant := range []struct {
		client policyClient
		on     resource
		role   string
	}{{p.topics, p.as(aTopic), "roles/pubsub.publisher"}, {p.subscriptions, p.resource, "roles/pubsub.subscriber"}} {
		set := func(policy *iampb.Policy) error {
			return errorOf(grant.client.SetIamPolicy(p.ctx, &iampb.SetIamPolicyRequest{Resource: grant.on.name(), Policy: policy}))
		}
		stale, err := p.tryGrant(grant.client, grant.on.name(), grant.role, agent)
		p.check(err)
		_, err = p.tryGrant(grant.client, grant.on.name(), "roles/pubsub.viewer", agent)
		p.check(err)
		if err := set(stale); status.Code(err) != codes.Aborted {
			return neither("a stale etag on the %s %s", grant.on.kind.noun, outcomeOf(err))
		}
		condition := &expr.Expr{Title: "past", Expression: `request.time < timestamp("2000-01-01T00:00:00Z")`}
		conditional := &iampb.Policy{Version: 3, Bindings: []*iampb.Binding{{Role: grant.role, Members: []string{agent}, Condition: condition}}}
		if err := set(conditional); status.Code(err) != codes.InvalidArgument {
			return neither("a condition on the %s %s", grant.on.kind.noun, outcomeOf(err))
		}
	}
	return off("both grants were accepted, a stale etag answered Aborted, and a condition InvalidArgument")
}
