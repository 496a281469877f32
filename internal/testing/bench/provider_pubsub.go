//go:build unix

package main

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/runcue/runcue/internal/emulator"
)

const (
	ordersTopic        = "projects/" + project + "/topics/orders"
	failedTopic        = "projects/" + project + "/topics/failed"
	ordersSubscription = "projects/" + project + "/subscriptions/orders"
)

// pubsubConfig returns the OpenTofu configuration of a subscription that pushes to the service, with its topics and grants.
func pubsubConfig(version int, service string) string {
	return fmt.Sprintf(tofuPubSub, project, emulator.DefaultProjectNumber, version, service)
}

// checkPubSub checks that the subscription has the version and both grants, or that nothing is left if the version is 0.
// It publishes a message in each version, to show that an update keeps the backlog.
func (s *site) checkPubSub(version int) error {
	live := slices.Concat(s.emulator.SubscriptionNames(), s.emulator.TopicNames())
	var want []string
	if version > 0 {
		want = []string{ordersSubscription, failedTopic, ordersTopic}
	}
	if !slices.Equal(live, want) {
		return fmt.Errorf("after %s, Pub/Sub has %q and not %q", s.tool, live, want)
	}
	if version == 0 {
		return nil
	}
	if err := cmp.Or(s.emulator.CheckDeadLetter(ordersSubscription), s.emulator.Publish(ordersTopic, 1)); err != nil {
		return fmt.Errorf("after %s: %w", s.tool, err)
	}
	deadline, backlog := int(s.emulator.Subscription(ordersSubscription).GetAckDeadlineSeconds()), s.emulator.Backlog(ordersSubscription)
	if deadline != 60*version || backlog != version {
		return fmt.Errorf("after %s, version %d of the subscription has a deadline of %d s and %d messages", s.tool, version, deadline, backlog)
	}
	return nil
}

// tofuPubSub is a format string. Its arguments are the project, its number, the version and the service.
const tofuPubSub = `
locals {
  pubsub_agent = "serviceAccount:service-%[2]s@gcp-sa-pubsub.iam.gserviceaccount.com"
}

resource "google_pubsub_topic" "orders" {
  name = "orders"
}

resource "google_pubsub_topic" "failed" {
  name = "failed"
}

resource "google_pubsub_subscription" "orders" {
  name                 = "orders"
  topic                = google_pubsub_topic.orders.id
  labels               = { version = "%[3]d" }
  filter               = "attributes.kind = \"order\""
  ack_deadline_seconds = 60 * %[3]d
  push_config {
    push_endpoint = "${google_cloud_run_v2_service.%[4]s.uri}/events/v%[3]d"
    oidc_token {
      service_account_email = "runtime@%[1]s.iam.gserviceaccount.com"
      audience              = google_cloud_run_v2_service.%[4]s.uri
    }
    no_wrapper {
      write_metadata = %[3]d == 2
    }
  }
  dead_letter_policy {
    dead_letter_topic     = google_pubsub_topic.failed.id
    max_delivery_attempts = 5 * %[3]d
  }
  retry_policy {
    minimum_backoff = "%[3]d0s"
  }
  expiration_policy {
    ttl = %[3]d == 1 ? "" : "1209600s"
  }
}

resource "google_pubsub_topic_iam_member" "publisher" {
  topic  = google_pubsub_topic.failed.name
  role   = "roles/pubsub.publisher"
  member = local.pubsub_agent
}

resource "google_pubsub_subscription_iam_member" "subscriber" {
  subscription = google_pubsub_subscription.orders.name
  role         = "roles/pubsub.subscriber"
  member       = local.pubsub_agent
}
`
