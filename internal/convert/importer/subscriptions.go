package importer

import (
	"maps"
	"net/url"
	"slices"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/subscription"
	"github.com/runcue/runcue/internal/convert/document"
	"github.com/runcue/runcue/internal/deploy/subscriptions"
	"github.com/runcue/runcue/internal/diag"
)

// Subscriptions holds the Pub/Sub subscriptions of each project that could be listed.
type Subscriptions map[string]map[subscription.ID]*pubsubpb.Subscription

// A subscriptionIndex finds the subscriptions that may push to a host, without comparing every service with every subscription.
type subscriptionIndex struct {
	all    Subscriptions
	byHost map[string][]subscription.ID
}

func (all Subscriptions) index() subscriptionIndex {
	index := subscriptionIndex{all, map[string][]subscription.ID{}}
	for _, listed := range all {
		for id, live := range listed {
			if endpoint, err := url.Parse(live.GetPushConfig().GetPushEndpoint()); err == nil {
				host := untaggedHost(endpoint)
				index.byHost[host] = append(index.byHost[host], id)
			}
		}
	}
	return index
}

// subscriptionsIn returns the live subscriptions that belong to the service, by ID.
// Those are the ones that push to it, and the recorded ones whose pushes someone has stopped.
func (s *resource) subscriptionsIn(index subscriptionIndex) map[string]*pubsubpb.Subscription {
	listed, target := index.all[s.Project], s.target()
	found := map[string]*pubsubpb.Subscription{}
	for _, host := range s.hosts() {
		for _, id := range index.byHost[host] {
			if subscription.PushesTo(listed[id], target) {
				found[id.Name] = listed[id]
			}
		}
	}
	for id := range s.declared.Attachments[subscriptions.Field] {
		if live := listed[subscription.ID{Project: s.Project, Name: id}]; subscription.IsPull(live) || subscription.PushesTo(live, target) {
			found[id] = live
		}
	}
	return found
}

// addSubscriptions declares the subscriptions that push to the service.
func (s *resource) addSubscriptions(index subscriptionIndex, diags *diag.List) {
	if !s.Kind.HasOwn(subscriptions.Field) {
		return
	}
	found := s.subscriptionsIn(index)
	for _, id := range slices.Sorted(maps.Keys(found)) {
		s.addSubscription(id, found[id], diags)
	}
	_, isListed := index.all[s.Project]
	for _, id := range slices.Sorted(maps.Keys(s.declared.Attachments[subscriptions.Field])) {
		if mayExist := !isListed || found[id] != nil; mayExist {
			s.addIfMissed(id, diags)
		}
	}
}

func (s *resource) addSubscription(id string, live *pubsubpb.Subscription, diags *diag.List) {
	if manager := subscriptionManager(id, live.GetLabels(), s.hasRecordedSubscription(id)); manager != "" {
		diags.Notef(RuleSkipped, s.pos, s.key, "skipped the subscription %s, because %s manages it", id, manager)
		return
	}
	declared := s.identifySubscription(subscription.Read(live, s.target()), id)
	declared.ServiceAccount = s.unlessOwnAccount(declared.ServiceAccount)
	if why := s.whySubscriptionUnfit(declared, live); why != "" {
		diags.Warnf(RuleSkipped, s.pos, s.key, "skipped the subscription %s: %s", id, why)
		return
	}
	s.explainSubscription(declared, live, diags)
	s.subscriptions = append(s.subscriptions, declared)
	s.own.Put(subscriptionNode(declared), subscriptions.Field, declared.Name)
}

// addIfMissed declares a recorded subscription that was not imported. If the CUE omitted it, --prune would delete it with its messages.
// The declaration is incomplete, so nothing deploys until the user has decided.
func (s *resource) addIfMissed(id string, diags *diag.List) {
	if slices.ContainsFunc(s.subscriptions, func(other subscription.Subscription) bool { return other.IDFor(s.ID).Name == id }) {
		return
	}
	declared := s.identifySubscription(subscription.Subscription{}, id)
	incomplete := subscriptionNode(declared)
	incomplete.Put(document.Bare("string"), "topic")
	s.own.Put(incomplete, subscriptions.Field, declared.Name)
	diags.Warnf(document.RuleDropped, s.pos, s.key,
		"the subscription %s could not be imported, so it is left incomplete; fill it in from the Pub/Sub subscription %s, "+
			"or remove it, after which --prune may delete that subscription with its messages", declared.Name, id)
}

func (s *resource) hasRecordedSubscription(id string) bool {
	return s.declared.Attachments[subscriptions.Field][id].Name != ""
}

// identifySubscription returns the subscription with its name set, and with its id set if that differs from the default.
func (s *resource) identifySubscription(declared subscription.Subscription, id string) subscription.Subscription {
	declared.Name = s.attachmentName(subscriptions.Field, id, id)
	declared.ID = meaning.Unless(id, declared.IDFor(s.ID).Name)
	return declared
}

// subscriptionNode writes the fields that are not at runcue's defaults.
func subscriptionNode(s subscription.Subscription) *document.Node {
	n := document.NewMap()
	putText(n, "topic", s.Topic)
	putText(n, "id", s.ID)
	putText(n, "path", s.Path)
	putText(n, "serviceAccount", s.ServiceAccount)
	putText(n, "filter", s.Filter)
	putTrue(n, s.EnableMessageOrdering, "enableMessageOrdering")
	putCount(n, s.AckDeadlineSeconds, "ackDeadlineSeconds")
	putDuration(n, s.Retention, "messageRetentionDuration")
	putDuration(n, s.TTL, "expirationPolicy", "ttl")
	if s.MinimumBackoff != nil {
		n.Put(durationNode(*s.MinimumBackoff), "retryPolicy", "minimumBackoff")
	}
	if s.MaximumBackoff != nil {
		n.Put(durationNode(*s.MaximumBackoff), "retryPolicy", "maximumBackoff")
	}
	if s.DeadLetter != nil {
		n.Put(document.Text(s.DeadLetter.Topic), "deadLetterPolicy", "deadLetterTopic")
		putCount(n, s.DeadLetter.MaxDeliveryAttempts, "deadLetterPolicy", "maxDeliveryAttempts")
	}
	if s.NoWrapper {
		n.Put(document.NewMap(), "noWrapper")
		putTrue(n, s.WriteMetadata, "noWrapper", "writeMetadata")
	}
	return n
}
