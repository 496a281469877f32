package importer

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/runcue/runcue/internal/api/subscription"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/convert/document"
	"github.com/runcue/runcue/internal/diag"
)

// This file decides which subscriptions can be imported, and reports how an imported one differs from the live one.

var eventarcID = regexp.MustCompile(`^eventarc-.+-sub-\d+$`)

// subscriptionManager returns the other product that manages the subscription, or "".
// The ID of a subscription that runcue has recorded means nothing, because a user chose it.
func subscriptionManager(id string, labels map[string]string, isRecorded bool) string {
	_, hasEventarcLabel := labels["goog-eventarc"]
	manager, hasManager := labels[managerLabel]
	switch {
	case hasEventarcLabel:
		return "Eventarc"
	case hasManager:
		return cmp.Or(manager, "another product")
	case isRecorded:
		return ""
	case eventarcID.MatchString(id):
		return "Eventarc"
	case strings.HasPrefix(id, "gcf-"):
		return "Cloud Functions"
	}
	return ""
}

// whySubscriptionUnfit returns the reason why runcue cannot adopt the live subscription as declared, or "" if it can.
func (s *resource) whySubscriptionUnfit(declared subscription.Subscription, live *pubsubpb.Subscription) string {
	switch {
	case subscription.HasLostTopic(live):
		return "its topic was deleted or has detached it, so it gets no new messages"
	case subscription.IsPull(live):
		return "someone has stopped its pushes, so its path and its account are unknown"
	case subscription.AccountOf(live) == "" && s.target().Account == "":
		return "it sends no token, and the service has no account of its own for a subscription to push as"
	}
	return s.vetError("subscription", fleet.Own{Subscriptions: []subscription.Subscription{declared}})
}

// explainSubscription reports the live subscription's settings that the declared one does not express.
func (s *resource) explainSubscription(declared subscription.Subscription, live *pubsubpb.Subscription, diags *diag.List) {
	target := s.target()
	if changes := describeChanges(subscription.Diff(live, declared.Message(target, live), target)); changes != "" {
		diags.Warnf(document.RuleChanged, s.pos, s.key,
			"the subscription %s cannot express everything that it does now, so after an apply it will %s", declared.Name, changes)
	}
	if kept := inexpressibleSettings(live); len(kept) > 0 {
		diags.Warnf(document.RuleDropped, s.pos, s.key,
			"the subscription %s has settings that the CUE cannot express, which runcue keeps on the live subscription: %s",
			declared.Name, strings.Join(kept, ", "))
	}
}

// inexpressibleSettings returns the names of the settings that have no field in the CUE. An update never changes them.
func inexpressibleSettings(live *pubsubpb.Subscription) []string {
	var names []string
	if len(slices.DeleteFunc(slices.Collect(maps.Keys(live.GetLabels())), toolKey.MatchString)) > 0 {
		names = append(names, "labels")
	}
	if len(live.GetMessageTransforms()) > 0 {
		names = append(names, "messageTransforms")
	}
	if live.GetRetainAckedMessages() {
		names = append(names, "retainAckedMessages")
	}
	return names
}

// notePubSubDefaults adds one note if any subscription that runcue did not deploy has one of Pub/Sub's unsafe defaults.
func (f *Fleet) notePubSubDefaults(diags *diag.List) {
	var fields []string
	for _, s := range f.resources {
		for _, declared := range s.subscriptions {
			if !s.hasRecordedSubscription(declared.IDFor(s.ID).Name) {
				fields = append(fields, pubSubDefaultsIn(declared)...)
			}
		}
	}
	if len(fields) > 0 {
		diags.Notef(document.RuleChanged, diag.Pos{}, "",
			"Pub/Sub's defaults are written out so that no subscription changes; remove them to get runcue's safer defaults: %s",
			strings.Join(slices.Compact(slices.Sorted(slices.Values(fields))), ", "))
	}
}

// pubSubDefaultsIn describes the fields that are declared with Pub/Sub's default value.
func pubSubDefaultsIn(s subscription.Subscription) []string {
	var fields []string
	if s.AckDeadlineSeconds == subscription.ShortestDeadline {
		fields = append(fields, "ackDeadlineSeconds of 10")
	}
	if s.TTL == subscription.DefaultTTL {
		fields = append(fields, "expirationPolicy of 744h")
	}
	if s.MaximumBackoff != nil && *s.MaximumBackoff == 0 {
		fields = append(fields, "retryPolicy of 0s")
	}
	return fields
}
