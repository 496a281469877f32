package subscription_test

import (
	"cmp"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/invoke"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/subscription"
)

const day = 24 * time.Hour

var worker = invoke.Target{
	Address: addr.Address{
		ID: addr.ID{Kind: kind.Service, Location: addr.Location{Project: "acme", Region: "europe-west1"}, Name: "worker"}, Number: "42",
	},
	Account: "worker", Timeout: time.Minute,
}

type message = pubsubpb.Subscription

func TestDiff(t *testing.T) {
	for name, test := range map[string]struct {
		topic    string
		readBack func(*message)
		want     string // the update mask, or "immutable"
	}{
		"attributes":                {"", func(m *message) { m.PushConfig.Attributes = map[string]string{"x-goog-version": "v1"} }, ""},
		"the default wrapper":       {"", func(m *message) { m.PushConfig.Wrapper = &pubsubpb.PushConfig_PubsubWrapper_{} }, ""},
		"no slash":                  {"", func(m *message) { m.PushConfig.PushEndpoint = worker.URL() }, ""},
		"omitted backoffs":          {"", func(m *message) { m.RetryPolicy = &pubsubpb.RetryPolicy{} }, ""},
		"a longer retention":        {"", func(m *message) { m.MessageRetentionDuration = durationpb.New(31 * day) }, ""},
		"the project's number":      {"", func(m *message) { m.Topic = "projects/42/topics/orders" }, ""},
		"another project's number":  {"projects/hub/topics/orders", func(m *message) { m.Topic = "projects/7/topics/orders" }, ""},
		"no retry policy":           {"", func(m *message) { m.RetryPolicy = nil }, "retry_policy"},
		"Pub/Sub's default expiry":  {"", func(m *message) { m.ExpirationPolicy = nil }, "expiration_policy"},
		"Pub/Sub's default timeout": {"", func(m *message) { m.AckDeadlineSeconds = 0 }, "ack_deadline_seconds"},
		"another audience":          {"", func(m *message) { m.PushConfig.GetOidcToken().Audience = "x" }, "push_config"},
		"no wrapper": {"", func(m *message) {
			m.PushConfig.Wrapper = &pubsubpb.PushConfig_NoWrapper_{NoWrapper: &pubsubpb.PushConfig_NoWrapper{}}
		}, "push_config"},
		"pull":            {"", func(m *message) { m.PushConfig = nil }, "push_config"},
		"another project": {"", func(m *message) { m.Topic = "projects/hub/topics/orders" }, "immutable"},
		"a filter":        {"", func(m *message) { m.Filter = "attributes:a" }, "immutable"},
		"ordering":        {"", func(m *message) { m.EnableMessageOrdering = true }, "immutable"},
	} {
		declared := subscription.Subscription{Name: "orders", Topic: cmp.Or(test.topic, "orders")}
		live := declared.Message(worker, nil)
		test.readBack(live)
		diffs := subscription.Diff(live, declared.Message(worker, live), worker)
		got := strings.Join(subscription.Mask(diffs), ",")
		if len(diffs) > 0 && subscription.IsImmutable(diffs[0]) {
			got = "immutable"
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestWithoutShortening(t *testing.T) {
	type times struct{ ttl, retention time.Duration }
	for _, test := range []struct{ live, declared, want times }{
		{times{0, 7 * day}, times{0, 10 * day}, times{0, 10 * day}},
		{times{0, 7 * day}, times{0, day}, times{0, 7 * day}},
		{times{0, 7 * day}, times{2 * day, 0}, times{0, 7 * day}},
		{times{10 * day, 7 * day}, times{2 * day, day}, times{10 * day, 7 * day}},
		{times{2 * day, 2 * day}, times{3 * day, 0}, times{3 * day, 2 * day}},
		{times{2 * day, 2 * day}, times{0, 0}, times{0, 2 * day}},
	} {
		live := subscription.Subscription{TTL: test.live.ttl, Retention: test.live.retention}.Message(worker, nil)
		safe, _ := subscription.Subscription{TTL: test.declared.ttl, Retention: test.declared.retention}.WithoutShortening(live)
		sent := safe.Message(worker, live)
		if got := (times{sent.GetExpirationPolicy().GetTtl().AsDuration(), sent.GetMessageRetentionDuration().AsDuration()}); got != test.want {
			t.Errorf("declaring %v over %v sends %v, want %v", test.declared, test.live, got, test.want)
		}
	}
}

func TestDefaultDeadline(t *testing.T) {
	for timeout, want := range map[time.Duration]int32{time.Second: 10, 90500 * time.Millisecond: 91, time.Hour: 600} {
		if got := subscription.DefaultDeadline(invoke.Target{Timeout: timeout}); got != want {
			t.Errorf("a timeout of %v gives %d, want %d", timeout, got, want)
		}
	}
}
