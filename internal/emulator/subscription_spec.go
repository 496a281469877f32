package emulator

import (
	"cmp"
	"net/url"
	"strings"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
)

const (
	day        = 24 * time.Hour
	maxBackoff = 600 * time.Second
)

// subscription fills in the defaults and the output fields, and clears the fields that never read back.
func (d defaults) subscription(s *pubsubpb.Subscription) {
	s.State = pubsubpb.Subscription_ACTIVE
	s.Tags, s.TopicMessageRetentionDuration, s.AnalyticsHubSubscriptionInfo = nil, nil, nil
	fill(&s.PushConfig, &pubsubpb.PushConfig{})
	if push := s.PushConfig; push.PushEndpoint != "" && push.Wrapper == nil && d.config.has(FillPubSubWrapper) {
		push.Wrapper = &pubsubpb.PushConfig_PubsubWrapper_{PubsubWrapper: &pubsubpb.PushConfig_PubsubWrapper{}}
	}
	fill(&s.AckDeadlineSeconds, 10)
	fill(&s.ExpirationPolicy, &pubsubpb.ExpirationPolicy{Ttl: durationpb.New(31 * day)})
	retention := 7 * day
	if ttl := s.ExpirationPolicy.GetTtl(); ttl != nil && !d.config.has(DefaultRetentionFixed) {
		retention = min(retention, ttl.AsDuration())
	}
	fill(&s.MessageRetentionDuration, durationpb.New(retention))
	if retry := s.RetryPolicy; retry != nil {
		fill(&retry.MinimumBackoff, durationpb.New(10*time.Second))
		fill(&retry.MaximumBackoff, durationpb.New(maxBackoff))
	}
	if proto.Size(s.DeadLetterPolicy) == 0 {
		s.DeadLetterPolicy = nil
	} else {
		fill(&s.DeadLetterPolicy.MaxDeliveryAttempts, 5)
	}
}

// validateSubscription checks a subscription whose defaults are filled in. Pub/Sub reports only the first mistake.
func validateSubscription(s *pubsubpb.Subscription) error {
	var labels violations
	labels.labelFormat(s.GetLabels())
	deadline, attempts := s.GetAckDeadlineSeconds(), s.GetDeadLetterPolicy().GetMaxDeliveryAttempts()
	return cmp.Or(
		labels.err(),
		invalidIf(deadline < 10 || deadline > 600, "Invalid ack deadline given (ack_deadline=%d).", deadline),
		invalidIf(s.GetDeadLetterPolicy() != nil && (attempts < 5 || attempts > 100),
			"The value for max_delivery_attempts is out of bounds. You passed %d, but the value must be between 5 and 100.", attempts),
		validateRetention(s),
		validateRetryPolicy(s.GetRetryPolicy()),
		validatePushConfig(s),
		validateMessageFilter(s.GetFilter()),
	)
}

// invalidIf returns an INVALID_ARGUMENT error if invalid is true, and otherwise nil.
func invalidIf(invalid bool, format string, args ...any) error {
	if !invalid {
		return nil
	}
	return status.Errorf(codes.InvalidArgument, format, args...)
}

func validateRetention(s *pubsubpb.Subscription) error {
	retention, ttl := s.GetMessageRetentionDuration().AsDuration(), s.GetExpirationPolicy().GetTtl()
	return cmp.Or(
		invalidIf(ttl != nil && ttl.AsDuration() < day,
			"The value for expiration duration is too small. You passed %v, but the minimum value is 24h.", ttl.AsDuration()),
		invalidIf(retention < 10*time.Minute || retention > 31*day,
			"The value for message_retention_duration is out of bounds. You passed %v, but the value must be between 10m and 744h.", retention),
		invalidIf(ttl != nil && retention > ttl.AsDuration(),
			"The subscription's message retention duration (%v) cannot be greater than its expiration duration (%v).", retention, ttl.AsDuration()),
	)
}

func validateRetryPolicy(policy *pubsubpb.RetryPolicy) error {
	const outOfBounds = "The value for %s is out of bounds. You passed %v, but the value must be between 0s and 600s."
	least, most := policy.GetMinimumBackoff().AsDuration(), policy.GetMaximumBackoff().AsDuration()
	return cmp.Or(
		invalidIf(least < 0 || least > maxBackoff, outOfBounds, "minimum_backoff", least),
		invalidIf(most < 0 || most > maxBackoff, outOfBounds, "maximum_backoff", most),
		invalidIf(least > most, "The minimum_backoff (%v) cannot be greater than the maximum_backoff (%v).", least, most),
	)
}

func validatePushConfig(s *pubsubpb.Subscription) error {
	push := s.GetPushConfig()
	endpoint, token := push.GetPushEndpoint(), push.GetOidcToken()
	if endpoint == "" && token == nil && push.GetWrapper() == nil {
		return nil // a pull subscription
	}
	parsed, err := url.Parse(endpoint)
	account := token.GetServiceAccountEmail()
	return cmp.Or(
		invalidIf(err != nil || parsed.Scheme != "https" || parsed.Host == "", "Invalid push endpoint given (endpoint=%s).", endpoint),
		invalidIf(token != nil && !strings.Contains(account, "@"), "Invalid service account given (service_account_email=%s).", account),
		invalidIf(isForeignAccount(account, parseAddress(s.GetName()).project),
			"The service account %s must belong to the same project as the subscription.", account),
		invalidIf(s.GetEnableExactlyOnceDelivery(), "Exactly-once delivery is not supported for push subscriptions."),
	)
}
