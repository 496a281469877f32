package emulator_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"github.com/googleapis/gax-go/v2"
	"github.com/googleapis/gax-go/v2/apierror"
	"google.golang.org/genproto/googleapis/type/expr"

	"github.com/runcue/runcue/internal/emulator"
)

func (c *client) getTopic(name string) (*pubsubpb.Topic, error) {
	return c.topics.GetTopic(c.t.Context(), &pubsubpb.GetTopicRequest{Topic: name})
}

// granting returns a policy that gives the member the role.
func granting(role, member string) *iampb.Policy {
	return &iampb.Policy{Bindings: []*iampb.Binding{{Role: role, Members: []string{member}}}}
}

func TestMissingTopics(t *testing.T) {
	onBothTransports(t, emulator.Config{}, func(t *testing.T, c *client) {
		equal(t, "name", must(c.getTopic(eventsTopic)).GetName(), eventsTopic)
		_, err := c.subscribe(`"topic": "projects/acme/topics/no-such"`)
		wantError(t, err, "NOT_FOUND", "Resource not found (resource=no-such).")

		c.emulator.Break(emulator.MissingTopic, "failed")
		_, err = c.subscribe(deadLettering)
		wantError(t, err, "NOT_FOUND", "(resource=failed)")
		must(c.subscribe(""))
		_, err = c.updateSubscription(deadLettering, "dead_letter_policy")
		wantError(t, err, "NOT_FOUND", "(resource=failed)")

		must(c.topics.CreateTopic(t.Context(), &pubsubpb.Topic{Name: failedTopic}))
		must(c.updateSubscription(deadLettering, "dead_letter_policy"))
		_, err = c.topics.CreateTopic(t.Context(), &pubsubpb.Topic{Name: failedTopic})
		wantError(t, err, "ALREADY_EXISTS", "(resource=failed)")
	})
}

func TestDeletionsAndBacklogs(t *testing.T) {
	onBothTransports(t, emulator.Config{}, func(t *testing.T, c *client) {
		e := c.emulator
		equal(t, "error", e.Publish(eventsTopic, 5), nil) // before any subscription
		must(c.subscribe(pushing))
		equal(t, "error", e.Publish(eventsTopic, 2), nil)
		equal(t, "error", e.Publish(failedTopic, 7), nil)
		equal(t, "error", e.PutPolicy(orders, granting("roles/pubsub.viewer", "user:a@example.com")), nil)

		equal(t, "error", c.topics.DeleteTopic(t.Context(), &pubsubpb.DeleteTopicRequest{Topic: eventsTopic}), nil)
		_, err := c.getTopic(eventsTopic)
		wantError(t, err, "NOT_FOUND", "(resource=events)")
		equal(t, "error", e.CreateTopic(eventsTopic), nil)
		equal(t, "error", e.Publish(eventsTopic, 1), nil)
		equal(t, "topic", must(c.updateSubscription("", "labels")).GetTopic(), "_deleted-topic_")
		equal(t, "backlog", e.Backlog(orders), 2)
		equal(t, "dropped", e.DroppedMessages(), 0)

		equal(t, "error", c.unsubscribe(), nil)
		wantError(t, c.unsubscribe(), "NOT_FOUND", "(resource=orders)")
		must(c.subscribe(pushing))
		equal(t, "backlog of the new subscription", e.Backlog(orders), 0)
		equal(t, "bindings of the new subscription", e.Policy(orders).GetBindings(), nil)
		equal(t, "dropped", e.DroppedMessages(), 2)
	})
}

type policyClient interface {
	GetIamPolicy(context.Context, *iampb.GetIamPolicyRequest, ...gax.CallOption) (*iampb.Policy, error)
	SetIamPolicy(context.Context, *iampb.SetIamPolicyRequest, ...gax.CallOption) (*iampb.Policy, error)
}

// TestPubSubPolicies has iam-needs-rest on, because that switch must apply only to Cloud Run.
func TestPubSubPolicies(t *testing.T) {
	onBothTransports(t, emulator.Config{Switches: emulator.IAMNeedsREST}, func(t *testing.T, c *client) {
		must(c.subscribe(""))
		for _, test := range []struct {
			client     policyClient
			noun, name string
		}{{c.subscriptions, "Subscription", orders}, {c.topics, "Topic", eventsTopic}} {
			get := func(name string) (*iampb.Policy, error) {
				return test.client.GetIamPolicy(t.Context(), &iampb.GetIamPolicyRequest{Resource: name})
			}
			set := func(policy *iampb.Policy) error {
				_, err := test.client.SetIamPolicy(t.Context(), &iampb.SetIamPolicyRequest{Resource: test.name, Policy: policy})
				return err
			}
			c.emulator.ResetCalls()
			policy := granting("roles/pubsub.viewer", "user:a@example.com")
			policy.Etag = must(get(test.name)).GetEtag()
			equal(t, "error", set(policy), nil)
			calls := c.emulator.Calls()
			equal(t, "methods", []string{calls[0].Method, calls[1].Method}, []string{"Get" + test.noun + "Policy", "Set" + test.noun + "Policy"})
			equal(t, "bindings", must(get(test.name)).GetBindings(), policy.GetBindings())
			wantError(t, set(policy), "ABORTED", "There were concurrent policy changes.")

			policy.Etag, policy.Version, policy.Bindings[0].Condition = nil, 3, &expr.Expr{Expression: "true"}
			wantError(t, set(policy), "INVALID_ARGUMENT", "Conditions are not supported")
			_, err := get(test.name + "-missing")
			wantError(t, err, "NOT_FOUND", "Resource not found")
		}
	})
}

func TestPubSubAccess(t *testing.T) {
	create := func(c *client) error { _, err := c.subscribe(pushing + `, "name": "` + orders + `-2"`); return err }
	update := func(c *client) error { _, err := c.updateSubscription(pushing, "push_config"); return err }
	for _, test := range []struct {
		permission, on string
		call           func(*client) error
	}{
		{"pubsub.subscriptions.create", "@orders-2", create},
		{"pubsub.topics.attachSubscription", "@events", create},
		{"iam.serviceAccounts.actAs", "@push", create},
		{"iam.serviceAccounts.actAs", "", update},
		{"pubsub.subscriptions.update", "@orders", update},
		{"pubsub.subscriptions.delete", "", (*client).unsubscribe},
		{"pubsub.subscriptions.get", "", func(c *client) error { _, err := c.getSubscription(); return err }},
		{"pubsub.subscriptions.list", "", func(c *client) error { _, err := c.listSubscriptions(""); return err }},
		{"pubsub.topics.get", "@events", func(c *client) error { _, err := c.getTopic(eventsTopic); return err }},
		{"pubsub.topics.setIamPolicy", "", func(c *client) error {
			_, err := c.topics.SetIamPolicy(c.t.Context(), &iampb.SetIamPolicyRequest{Resource: eventsTopic, Policy: &iampb.Policy{}})
			return err
		}},
	} {
		t.Run(test.permission+test.on, func(t *testing.T) {
			onBothTransports(t, emulator.Config{}, func(t *testing.T, c *client) {
				equal(t, "error", c.emulator.CreateSubscription(subscriptionWith("")), nil)
				c.emulator.Break(emulator.DeniedPermission, test.permission+test.on)
				err := test.call(c)
				wantError(t, err, "PERMISSION_DENIED", "User not authorized to perform this action.")
				details, _ := errors.AsType[*apierror.APIError](err)
				equal(t, "permission in the details", details.Metadata()["permission"], test.permission)
				c.emulator.Heal(emulator.DeniedPermission, test.permission+test.on)

				c.emulator.Break(emulator.DisabledAPI, "pubsub.googleapis.com")
				wantError(t, test.call(c), "PERMISSION_DENIED", "Cloud Pub/Sub API has not been used in project acme")
				c.emulator.Heal(emulator.DisabledAPI, "pubsub.googleapis.com")
				c.emulator.Break(emulator.RegionOutage, "") // Pub/Sub has no regions
				equal(t, "error", test.call(c), nil)
			})
		})
	}
}

func TestPubSubHasOneQuotaOfItsOwn(t *testing.T) {
	simulated(t, emulator.Config{ReadQuota: 1, WriteQuota: 1, DiscardCalls: true}, func(t *testing.T, c *client) {
		must(c.subscribe(""))
		must(c.topics.GetIamPolicy(t.Context(), &iampb.GetIamPolicyRequest{Resource: eventsTopic}))
		for range 5998 {
			must(c.getTopic(eventsTopic))
		}
		wantError(t, c.unsubscribe(), "RESOURCE_EXHAUSTED", "'Administrator operations per minute' of service 'pubsub.googleapis.com'")
		must(c.getTopic("projects/other/topics/events"))
		time.Sleep(time.Minute)
		equal(t, "error after a minute", c.unsubscribe(), nil)
	})
}

func TestDeadLetteringNeedsBothGrants(t *testing.T) {
	const agent = "serviceAccount:service-42@gcp-sa-pubsub.iam.gserviceaccount.com"
	e := start(t, emulator.Config{ProjectNumbers: map[string]string{"acme": "42"}}).emulator
	equal(t, "error", e.CreateSubscription(subscriptionWith("")), nil)
	wantError(t, e.CheckDeadLetter(orders), "UNKNOWN", "with a dead-letter policy")
	equal(t, "error", e.UpdateSubscription(subscriptionWith(deadLettering), "dead_letter_policy"), nil)
	equal(t, "error", e.PutPolicy(eventsTopic, granting("roles/pubsub.publisher", agent)), nil)
	wantError(t, e.CheckDeadLetter(orders), "UNKNOWN", "lacks roles/pubsub.publisher on "+failedTopic)
	equal(t, "error", e.PutPolicy(failedTopic, granting("roles/pubsub.publisher", agent)), nil)
	wantError(t, e.CheckDeadLetter(orders), "UNKNOWN", "lacks roles/pubsub.subscriber on "+orders)
	equal(t, "error", e.PutPolicy(orders, granting("roles/pubsub.subscriber", agent)), nil)
	equal(t, "error", e.CheckDeadLetter(orders), nil)
	equal(t, "error", e.DeleteTopic(failedTopic), nil)
	wantError(t, e.CheckDeadLetter(orders), "NOT_FOUND", "(resource=failed)")
}
