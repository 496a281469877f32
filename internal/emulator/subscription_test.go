package emulator_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"github.com/googleapis/gax-go/v2"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	"github.com/runcue/runcue/internal/emulator"
)

const (
	orders      = "projects/acme/subscriptions/orders"
	eventsTopic = "projects/acme/topics/events"
	failedTopic = "projects/acme/topics/failed"
	pusher      = "push@acme.iam.gserviceaccount.com"

	// These are fields of a subscription.
	pushing       = `"pushConfig": {"pushEndpoint": "https://a.example/in", "oidcToken": {"serviceAccountEmail": "` + pusher + `"}}`
	deadLettering = `"deadLetterPolicy": {"deadLetterTopic": "` + failedTopic + `"}`
)

// subscriptionWith returns the subscription orders with the fields. Its topic is events, unless the fields name another.
func subscriptionWith(fields string) *pubsubpb.Subscription {
	s := &pubsubpb.Subscription{Name: orders, Topic: eventsTopic}
	proto.Merge(s, fromJSON(&pubsubpb.Subscription{}, "{"+fields+"}"))
	return s
}

func (c *client) subscribe(fields string) (*pubsubpb.Subscription, error) {
	return c.subscriptions.CreateSubscription(c.t.Context(), subscriptionWith(fields))
}

func (c *client) getSubscription() (*pubsubpb.Subscription, error) {
	return c.subscriptions.GetSubscription(c.t.Context(), &pubsubpb.GetSubscriptionRequest{Subscription: orders})
}

func (c *client) updateSubscription(fields string, mask ...string) (*pubsubpb.Subscription, error) {
	request := &pubsubpb.UpdateSubscriptionRequest{Subscription: subscriptionWith(fields), UpdateMask: &fieldmaskpb.FieldMask{Paths: mask}}
	return c.subscriptions.UpdateSubscription(c.t.Context(), request)
}

func (c *client) unsubscribe() error {
	return c.subscriptions.DeleteSubscription(c.t.Context(), &pubsubpb.DeleteSubscriptionRequest{Subscription: orders})
}

func (c *client) listSubscriptions(token string) ([]string, error) {
	request := &pubsubpb.ListSubscriptionsRequest{Project: "projects/acme", PageToken: token}
	return ids(c.subscriptions.ListSubscriptions(c.t.Context(), request).All())
}

func TestSubscriptionDefaults(t *testing.T) {
	const (
		always  = `"state": "ACTIVE", "ackDeadlineSeconds": 10, `
		week    = `"messageRetentionDuration": "604800s", `
		month   = `"expirationPolicy": {"ttl": "2678400s"}, `
		pull    = `"pushConfig": {}`
		twoDays = `"expirationPolicy": {"ttl": "172800s"}`
		raw     = `"pushConfig": {"pushEndpoint": "https://a.example", "noWrapper": {}}`
	)
	for _, test := range []struct {
		name       string
		switches   emulator.Switches
		sent, want string
	}{
		{"pull", 0, ``, week + month + pull},
		{"push gets no audience", 0, pushing, week + month + pushing},
		{"never expires", 0, `"expirationPolicy": {}`, week + `"expirationPolicy": {}, ` + pull},
		{"retention shrinks to the ttl", 0, twoDays, `"messageRetentionDuration": "172800s", ` + twoDays + `, ` + pull},
		{"retry", 0, `"retryPolicy": {}`, week + month + pull + `, "retryPolicy": {"minimumBackoff": "10s", "maximumBackoff": "600s"}`},
		{"retry at once", 0, `"retryPolicy": {"minimumBackoff": "0s"}`,
			week + month + pull + `, "retryPolicy": {"minimumBackoff": "0s", "maximumBackoff": "600s"}`},
		{"dead letter", 0, deadLettering,
			week + month + pull + `, "deadLetterPolicy": {"deadLetterTopic": "` + failedTopic + `", "maxDeliveryAttempts": 5}`},
		{"tags are input only", 0, `"tags": {"1/env": "prod"}`, week + month + pull},
		{"no wrapper", emulator.FillPubSubWrapper, raw, week + month + raw},
		{"filled wrapper", emulator.FillPubSubWrapper, `"pushConfig": {"pushEndpoint": "https://a.example"}`,
			week + month + `"pushConfig": {"pushEndpoint": "https://a.example", "pubsubWrapper": {}}`},
	} {
		t.Run(test.name, func(t *testing.T) {
			onBothTransports(t, emulator.Config{Switches: test.switches}, func(t *testing.T, c *client) {
				must(c.subscribe(test.sent))
				must(c.listSubscriptions(""))
				equal(t, "subscription", must(c.getSubscription()), subscriptionWith(always+test.want))
			})
		})
	}
}

func TestFixedDefaultRetentionRefusesAShortTTL(t *testing.T) {
	onBothTransports(t, emulator.Config{Switches: emulator.DefaultRetentionFixed}, func(t *testing.T, c *client) {
		_, err := c.subscribe(`"expirationPolicy": {"ttl": "86400s"}`)
		wantError(t, err, "INVALID_ARGUMENT", "cannot be greater than its expiration duration")
		must(c.subscribe(`"expirationPolicy": {"ttl": "86400s"}, "messageRetentionDuration": "86400s"`))
	})
}

func TestOnlyWritesShowPushAttributes(t *testing.T) {
	onBothTransports(t, emulator.Config{}, func(t *testing.T, c *client) {
		equal(t, "after a create", must(c.subscribe(pushing)).GetPushConfig().GetAttributes(), map[string]string{"x-goog-version": "v1"})
		const beta = `"pushConfig": {"pushEndpoint": "https://a.example", "attributes": {"x-goog-version": "v1beta1"}}`
		updated := must(c.updateSubscription(beta, "push_config"))
		equal(t, "after an update", updated.GetPushConfig().GetAttributes(), map[string]string{"x-goog-version": "v1beta1"})
		equal(t, "in a get", must(c.getSubscription()).GetPushConfig().GetAttributes(), nil)
	})
}

func TestTheFirstGetAfterACreateIsLate(t *testing.T) {
	onBothTransports(t, emulator.Config{}, func(t *testing.T, c *client) {
		must(c.subscribe(""))
		equal(t, "topic, read directly", c.emulator.Subscription(orders).GetTopic(), eventsTopic)
		_, err := c.getSubscription()
		wantError(t, err, "NOT_FOUND", "Resource not found (resource=orders).")
		equal(t, "topic", must(c.getSubscription()).GetTopic(), eventsTopic)

		equal(t, "error", c.unsubscribe(), nil)
		equal(t, "error", c.emulator.CreateSubscription(subscriptionWith("")), nil)
		equal(t, "topic of another tool's subscription", must(c.getSubscription()).GetTopic(), eventsTopic)
	})
}

// TestTheClientRetriesALostCreate uses gRPC. Google's REST client also retries the 409 that follows, until its timeout.
func TestTheClientRetriesALostCreate(t *testing.T) {
	c := connect(t, emulator.Config{})
	var lost atomic.Bool
	c.emulator.SetHook(func(context.Context, emulator.Call) error {
		if lost.Swap(true) {
			return nil
		}
		return emulator.FaultLostAnswer
	})
	_, err := c.subscribe("")
	wantError(t, err, "ALREADY_EXISTS", "(resource=orders)")
	equal(t, "subscriptions", c.emulator.SubscriptionNames(), []string{orders})
}

func TestASecondCreateChangesNothing(t *testing.T) {
	onBothTransports(t, emulator.Config{}, func(t *testing.T, c *client) {
		must(c.subscribe(""))
		noRetry := gax.WithRetry(func() gax.Retryer { return nil })
		_, err := c.subscriptions.CreateSubscription(t.Context(), subscriptionWith(`"ackDeadlineSeconds": 60`), noRetry)
		wantError(t, err, "ALREADY_EXISTS", "Resource already exists in the project (resource=orders).")
		equal(t, "deadline", c.emulator.Subscription(orders).GetAckDeadlineSeconds(), 10)
	})
}

func TestSubscriptionValidation(t *testing.T) {
	withID := func(id string) string { return `"name": "projects/acme/subscriptions/` + id + `"` }
	pushAs := func(account string) string { return strings.Replace(pushing, pusher, account, 1) }
	attempts := func(n int) string {
		return fmt.Sprintf(`"deadLetterPolicy": {"deadLetterTopic": %q, "maxDeliveryAttempts": %d}`, failedTopic, n)
	}
	onBothTransports(t, emulator.Config{}, func(t *testing.T, c *client) {
		for fields, want := range map[string]string{
			withID("ab"):                                 "Invalid resource name given",
			withID("1st"):                                "Invalid resource name given",
			withID("google"):                             "Invalid resource name given",
			withID(strings.Repeat("a", 256)):             "Invalid resource name given",
			`"topic": "events"`:                          "Invalid resource name given (name=events).",
			`"labels": {"Team": "a"}`:                    "must start with a lowercase letter",
			`"ackDeadlineSeconds": 9`:                    "Invalid ack deadline given (ack_deadline=9).",
			`"ackDeadlineSeconds": 601`:                  "Invalid ack deadline given (ack_deadline=601).",
			attempts(4):                                  "max_delivery_attempts",
			attempts(101):                                "max_delivery_attempts",
			pushAs("push"):                               "Invalid service account",
			pushAs("push@other.iam.gserviceaccount.com"): "same project",

			`"messageRetentionDuration": "599s"`:                                          "message_retention_duration is out of bounds",
			`"messageRetentionDuration": "2678401s", "expirationPolicy": {}`:              "message_retention_duration is out of bounds",
			`"expirationPolicy": {"ttl": "86399s"}`:                                       "expiration duration is too small",
			`"messageRetentionDuration": "86401s", "expirationPolicy": {"ttl": "86400s"}`: "cannot be greater than its expiration",
			`"retryPolicy": {"maximumBackoff": "601s"}`:                                   "maximum_backoff is out of bounds",
			`"retryPolicy": {"minimumBackoff": "-1s"}`:                                    "minimum_backoff is out of bounds",
			`"retryPolicy": {"maximumBackoff": "5s"}`:                                     "cannot be greater than the maximum_backoff",
			`"pushConfig": {"pushEndpoint": "http://a.test"}`:                             "Invalid push endpoint given (endpoint=http://a.test).",
			`"pushConfig": {"noWrapper": {}}`:                                             "Invalid push endpoint given",
			`"deadLetterPolicy": {"maxDeliveryAttempts": 5}`:                              "Invalid resource name given",
			`"enableExactlyOnceDelivery": true, ` + pushing:                               "Exactly-once",
		} {
			_, err := c.subscribe(fields)
			wantError(t, err, "INVALID_ARGUMENT", want)
		}
		equal(t, "subscriptions", c.emulator.SubscriptionNames(), nil)

		const limits = `, "ackDeadlineSeconds": 600, "messageRetentionDuration": "2678400s", "topic": "projects/other/topics/events", `
		must(c.subscribe(withID("A-_.~+%41") + limits + attempts(100)))
		equal(t, "subscriptions", must(c.listSubscriptions("")), []string{"A-_.~+%41"})
	})
}

func TestMessageFilterSyntax(t *testing.T) {
	longest := `attributes.a = "` + strings.Repeat("x", 239) + `"`
	for filter, valid := range map[string]bool{
		`attributes:kind`:                                 true,
		`attributes."a.b/c" != "say \"no\""`:              true,
		`NOT attributes:a AND -attributes:b-c`:            true,
		`hasPrefix(attributes.kind, "order")`:             true,
		`attributes:a AND (attributes:b OR attributes:c)`: true,
		longest:       true,
		longest + " ": false,
		`attributes:a AND attributes:b OR attributes:c`: false,
		`attributes:a and attributes:b`:                 false,
		`attributes.kind = order`:                       false,
		`attributes.kind == "order"`:                    false,
		`attributes.kind = "order`:                      false,
		`data = "order"`:                                false,
		`(attributes:a`:                                 false,
		`attributes:a AND`:                              false,
		`hasPrefix(attributes.kind)`:                    false,
	} {
		e := emulator.New(emulator.Config{})
		err := e.CreateSubscription(&pubsubpb.Subscription{Name: orders, Topic: eventsTopic, Filter: filter})
		if (err == nil) != valid {
			t.Errorf("%s: got %v, want valid = %v", filter, err, valid)
		}
		e.Close()
	}
}

func TestSubscriptionMasks(t *testing.T) {
	onBothTransports(t, emulator.Config{}, func(t *testing.T, c *client) {
		_, err := c.updateSubscription("", "labels")
		wantError(t, err, "NOT_FOUND", "(resource=orders)")
		must(c.subscribe(pushing + `, "labels": {"a": "1"}, "ackDeadlineSeconds": 60, "expirationPolicy": {}, "retryPolicy": {}`))

		_, err = c.updateSubscription("")
		wantError(t, err, "INVALID_ARGUMENT", "must be set")
		for _, field := range []string{"topic", "filter", "enable_message_ordering", "tags"} {
			_, err = c.updateSubscription("", "labels", field)
			wantError(t, err, "INVALID_ARGUMENT", "the '"+field+"' field in the Subscription is not mutable.")
		}
		_, err = c.updateSubscription(pushing, "push_config.push_endpoint")
		wantError(t, err, "INVALID_ARGUMENT", "is not a known Subscription field")
		_, err = c.updateSubscription(`"expirationPolicy": {"ttl": "86400s"}`, "expiration_policy")
		wantError(t, err, "INVALID_ARGUMENT", "cannot be greater than its expiration duration")

		got := must(c.updateSubscription(`"labels": {"b": "2"}, "ackDeadlineSeconds": 30`, "labels"))
		equal(t, "labels, which are replaced whole", got.GetLabels(), map[string]string{"b": "2"})
		equal(t, "deadline, which is not in the mask", got.GetAckDeadlineSeconds(), 60)
		got = must(c.updateSubscription("", "labels", "push_config", "ack_deadline_seconds", "expiration_policy", "retry_policy"))
		equal(t, "subscription after a reset", got, subscriptionWith(`"state": "ACTIVE", "pushConfig": {}, "ackDeadlineSeconds": 10,
			"messageRetentionDuration": "604800s", "expirationPolicy": {"ttl": "2678400s"}`))
	})
}

func TestListSubscriptions(t *testing.T) {
	onBothTransports(t, emulator.Config{PageSize: 2}, func(t *testing.T, c *client) {
		for _, name := range []string{"acme/subscriptions/ccc", "acme/subscriptions/aaa", "acme-2/subscriptions/xxx", "acme/subscriptions/bbb"} {
			equal(t, "error", c.emulator.CreateSubscription(subscriptionWith(`"name": "projects/`+name+`"`)), nil)
		}
		equal(t, "subscriptions", must(c.listSubscriptions("")), []string{"aaa", "bbb", "ccc"})
		equal(t, "pages", len(c.emulator.Calls()), 2)
		_, err := c.listSubscriptions("made-up")
		wantError(t, err, "INVALID_ARGUMENT", "Invalid page token")
	})
}

func TestAPageHasAtMostAThousandSubscriptions(t *testing.T) {
	c := connect(t, emulator.Config{PageSize: 5000})
	for i := range 1001 {
		equal(t, "error", c.emulator.CreateSubscription(&pubsubpb.Subscription{Name: fmt.Sprint(orders, i), Topic: eventsTopic}), nil)
	}
	equal(t, "subscriptions", len(must(c.listSubscriptions(""))), 1001)
	equal(t, "pages", len(c.emulator.Calls()), 2)
}
