package subscription

import (
	"cmp"
	"math"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/runcue/runcue/internal/api/invoke"
	"github.com/runcue/runcue/internal/api/meaning"
)

// Pub/Sub's limits on ackDeadlineSeconds.
const (
	ShortestDeadline = 10
	LongestDeadline  = 600
)

// The defaults that Pub/Sub fills in.
const (
	DefaultMinimumBackoff = 10 * time.Second
	DefaultMaximumBackoff = 600 * time.Second
	defaultRetention      = 7 * 24 * time.Hour
	DefaultTTL            = 31 * 24 * time.Hour
	defaultAttempts       = 5
)

// Message returns the Pub/Sub subscription that implements s. live is the one that it replaces, or nil.
//
// Three of Pub/Sub's own defaults are unsafe, so those fields are always sent. By default a push times out after 10 seconds,
// a failed push is repeated at once, and an idle subscription is deleted after 31 days.
func (s Subscription) Message(t invoke.Target, live *pubsubpb.Subscription) *pubsubpb.Subscription {
	m := &pubsubpb.Subscription{
		Name: s.IDFor(t.ID).FullName(), Topic: TopicName(t.Project, s.Topic), Filter: s.Filter, EnableMessageOrdering: s.EnableMessageOrdering,
		PushConfig:         s.pushConfig(t),
		AckDeadlineSeconds: cmp.Or(s.AckDeadlineSeconds, DefaultDeadline(t)),
		RetryPolicy: &pubsubpb.RetryPolicy{
			MinimumBackoff: durationpb.New(*cmp.Or(s.MinimumBackoff, new(DefaultMinimumBackoff))),
			MaximumBackoff: durationpb.New(*cmp.Or(s.MaximumBackoff, new(DefaultMaximumBackoff))),
		},
		ExpirationPolicy: &pubsubpb.ExpirationPolicy{},
	}
	retention := cmp.Or(s.Retention, retentionOf(live)) // going back to a shorter default would drop messages
	if s.TTL != 0 {
		m.ExpirationPolicy.Ttl, retention = durationpb.New(s.TTL), min(retention, s.TTL)
	}
	m.MessageRetentionDuration = durationpb.New(retention)
	if d := s.DeadLetter; d != nil {
		m.DeadLetterPolicy = &pubsubpb.DeadLetterPolicy{
			DeadLetterTopic: TopicName(t.Project, d.Topic), MaxDeliveryAttempts: cmp.Or(d.MaxDeliveryAttempts, defaultAttempts),
		}
	}
	return m
}

// pushConfig always sets the audience. Its default is the whole endpoint, which Cloud Run does not accept if that has a path.
func (s Subscription) pushConfig(t invoke.Target) *pubsubpb.PushConfig {
	config := &pubsubpb.PushConfig{
		PushEndpoint: t.URL() + cmp.Or(s.Path, "/"),
		AuthenticationMethod: &pubsubpb.PushConfig_OidcToken_{
			OidcToken: &pubsubpb.PushConfig_OidcToken{ServiceAccountEmail: t.CallerAccount(s.ServiceAccount), Audience: t.URL()},
		},
	}
	if s.NoWrapper {
		config.Wrapper = &pubsubpb.PushConfig_NoWrapper_{NoWrapper: &pubsubpb.PushConfig_NoWrapper{WriteMetadata: s.WriteMetadata}}
	}
	return config
}

// DefaultDeadline returns the ackDeadlineSeconds of a subscription that declares none: the service's timeout, within Pub/Sub's limits.
func DefaultDeadline(t invoke.Target) int32 {
	return int32(min(max(math.Ceil(t.Timeout.Seconds()), ShortestDeadline), LongestDeadline))
}

// Read converts a Pub/Sub subscription that pushes to the target into the subscription that a user would declare.
// It omits runcue's defaults, the name and the ID. Use Diff to find the settings that a subscription cannot express.
func Read(live *pubsubpb.Subscription, t invoke.Target) Subscription {
	push := live.GetPushConfig()
	_, path := invoke.SplitURI(push.GetPushEndpoint())
	s := Subscription{
		Topic: shortTopic(live.GetTopic(), t), Filter: live.GetFilter(), EnableMessageOrdering: live.GetEnableMessageOrdering(),
		Path: meaning.Unless(path, "/"), ServiceAccount: AccountOf(live),
		NoWrapper: push.GetNoWrapper() != nil, WriteMetadata: push.GetNoWrapper().GetWriteMetadata(),
		AckDeadlineSeconds: meaning.Unless(deadlineOf(live), DefaultDeadline(t)),
		TTL:                ttlOf(live), Retention: meaning.Unless(retentionOf(live), defaultRetention),
	}
	minimum, maximum := backoffOf(live)
	if minimum != DefaultMinimumBackoff {
		s.MinimumBackoff = &minimum
	}
	if maximum != DefaultMaximumBackoff {
		s.MaximumBackoff = &maximum
	}
	if d := live.GetDeadLetterPolicy(); d.GetDeadLetterTopic() != "" {
		s.DeadLetter = &DeadLetter{shortTopic(d.GetDeadLetterTopic(), t), meaning.Unless(d.GetMaxDeliveryAttempts(), defaultAttempts)}
	}
	return s
}

// PushesTo reports whether the subscription, which may be nil, pushes to the target.
func PushesTo(live *pubsubpb.Subscription, t invoke.Target) bool {
	return t.IsAt(live.GetPushConfig().GetPushEndpoint())
}

// IsPull reports whether the subscription exists, and delivers only to clients that ask. That is also how people stop the pushes.
func IsPull(live *pubsubpb.Subscription) bool {
	exports := live.GetBigqueryConfig().GetTable() + live.GetCloudStorageConfig().GetBucket()
	return live != nil && live.GetPushConfig().GetPushEndpoint() == "" && exports == ""
}

// HasLostTopic reports whether the subscription's topic was deleted, or has detached it. It then never gets another message.
func HasLostTopic(live *pubsubpb.Subscription) bool {
	return live.GetTopic() == "_deleted-topic_" || live.GetDetached()
}

// AccountOf returns the email of the account that the subscription pushes as, or "".
func AccountOf(live *pubsubpb.Subscription) string {
	return live.GetPushConfig().GetOidcToken().GetServiceAccountEmail()
}

// shortTopic returns the ID of a topic in the target's project, and the full name of any other.
func shortTopic(name string, t invoke.Target) string {
	if project, id := SplitTopic(name); project != "" && (project == t.Project || project == t.Number) {
		return id
	}
	return name
}

func deadlineOf(m *pubsubpb.Subscription) int32 {
	return cmp.Or(m.GetAckDeadlineSeconds(), ShortestDeadline)
}

func retentionOf(m *pubsubpb.Subscription) time.Duration {
	return cmp.Or(m.GetMessageRetentionDuration().AsDuration(), defaultRetention)
}

// ttlOf returns 0 for a subscription that never expires.
func ttlOf(m *pubsubpb.Subscription) time.Duration {
	if m.GetExpirationPolicy() == nil {
		return DefaultTTL
	}
	return m.GetExpirationPolicy().GetTtl().AsDuration()
}

// backoffOf returns zeros for a subscription without a retry policy, since that retries at once.
func backoffOf(m *pubsubpb.Subscription) (minimum, maximum time.Duration) {
	policy := m.GetRetryPolicy()
	if policy == nil {
		return 0, 0
	}
	return cmp.Or(policy.GetMinimumBackoff(), durationpb.New(DefaultMinimumBackoff)).AsDuration(),
		cmp.Or(policy.GetMaximumBackoff(), durationpb.New(DefaultMaximumBackoff)).AsDuration()
}
