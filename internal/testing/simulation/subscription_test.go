package simulation

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/runcue/runcue/internal/deploy/plan"
)

// This file declares subscriptions, and holds the episodes that change them. backlog_test.go has their checks.

const day = 24 * time.Hour

// A subscription is what a configuration says of one. It is absent without an ID, and any other empty field is not declared.
// Its ID starts with the name of its service. Each ID has its own topic, so only the filter can change an immutable field.
type subscription struct {
	id, account, path, filter string
	retention, ttl            time.Duration
	hasDeadLetters            bool
}

func (s subscription) topic() string { return "topic-" + s.id }

func (s subscription) cue() string {
	text := fmt.Sprintf("{id: %q, topic: %q", s.id, s.topic())
	for _, field := range []struct {
		set  bool
		text string
	}{
		{s.account != "", fmt.Sprintf("serviceAccount: %q", s.account)},
		{s.path != "", fmt.Sprintf("path: %q", s.path)},
		{s.filter != "", fmt.Sprintf("filter: %q", s.filter)},
		{s.retention > 0, fmt.Sprintf("messageRetentionDuration: %q", s.retention)},
		{s.ttl > 0, fmt.Sprintf("expirationPolicy: ttl: %q", s.ttl)},
		{s.hasDeadLetters, `deadLetterPolicy: deadLetterTopic: "dead"`},
	} {
		if field.set {
			text += ", " + field.text
		}
	}
	return text + "}"
}

func pubSubName(service, collection, id string) string {
	return path.Join("projects", homes[service].project, collection, id)
}

// subscriptionsOf returns the service's subscriptions by their full names, each with its account.
func (s spec) subscriptionsOf(name string) map[string]subscription {
	all := map[string]subscription{}
	for _, declared := range s.subscriptions {
		if declared.id != "" {
			declared.account = cmp.Or(declared.account, s.account)
			all[pubSubName(name, "subscriptions", declared.id)] = declared
		}
	}
	return all
}

func (d *dice) editSubscription(service string, i int, s subscription) subscription {
	if s.id == "" {
		s = subscription{id: fmt.Sprint(service, "-q", i), hasDeadLetters: d.chance(0.3)}
	} else if d.chance(0.25) {
		return subscription{}
	}
	pick(d,
		func() { s.id = d.fresh(service + "-qid") },
		func() { s.account = pick(d, "", d.account(service)) },
		func() { s.account = d.account(service) },
		func() { s.path = d.fresh("/path") },
		func() { s.hasDeadLetters = !s.hasDeadLetters },
		func() { s.retention = pick(d, 0, day, 10*day) },
		func() { s.retention, s.ttl = pick(d, 0, day), pick(d, 0, 2*day, 40*day) },
	)()
	if s.ttl > 0 && s.retention > s.ttl {
		s.ttl = 0
	}
	if project := homes[service].project; project != "acme" { // the account must be in the service's project
		s.account = "push-account@" + project + ".iam.gserviceaccount.com"
	}
	return s
}

// withUsableSubscriptions gives a new ID to each subscription whose ID is taken or whose topic was deleted, as runcue advises.
func (h *history) withUsableSubscriptions(name string, s spec) spec {
	for i, declared := range s.subscriptions {
		if declared.id == "" {
			continue
		}
		live := h.cloud.Subscription(pubSubName(name, "subscriptions", declared.id))
		if live != nil && !pushesToTarget(live) || h.cloud.Topic(pubSubName(name, "topics", declared.topic())) == nil {
			s.subscriptions[i].id = h.fresh(name + "-qid")
		}
	}
	return s
}

// subscriptionWrites are what another tool does to a subscription.
var subscriptionWrites = []struct {
	what  string
	write func(h *history, live *pubsubpb.Subscription) error
}{
	{"points elsewhere", func(h *history, live *pubsubpb.Subscription) error {
		live.PushConfig = &pubsubpb.PushConfig{PushEndpoint: "https://example.com/hook"}
		return h.cloud.UpdateSubscription(live, "push_config")
	}},
	{"stops the pushes of", func(h *history, live *pubsubpb.Subscription) error {
		live.PushConfig = nil
		return h.cloud.UpdateSubscription(live, "push_config")
	}},
	{"lengthens the retention of", func(h *history, live *pubsubpb.Subscription) error {
		live.MessageRetentionDuration, live.ExpirationPolicy = durationpb.New(20*day), &pubsubpb.ExpirationPolicy{}
		return h.cloud.UpdateSubscription(live, "message_retention_duration", "expiration_policy")
	}},
	{"deletes", func(h *history, live *pubsubpb.Subscription) error { return h.cloud.DeleteSubscription(live.GetName()) }},
	{"deletes the topic of", func(h *history, live *pubsubpb.Subscription) error { return h.cloud.DeleteTopic(live.GetTopic()) }},
}

// asOutsider makes another tool's write to Pub/Sub, which the checks do not hold against runcue.
func (h *history) asOutsider(what, fullName string, write func() error) {
	h.noteSubscriptions(byRuncue)
	h.logf("someone %s %s: %v", what, path.Base(fullName), write())
	h.noteSubscriptions(byOutsider)
}

// meddleWithSubscription returns another tool's write. If the subscription does not exist by then, the tool creates it.
func (h *history) meddleWithSubscription(service string, s subscription) func() {
	fullName, w := pubSubName(service, "subscriptions", s.id), pick(h.dice, subscriptionWrites...)
	created := &pubsubpb.Subscription{
		Name: fullName, Topic: pubSubName(service, "topics", s.topic()),
		PushConfig: &pubsubpb.PushConfig{PushEndpoint: pick(h.dice, urlOf(service)+"/old", "https://example.com/hook")},
	}
	return func() {
		if live := h.cloud.Subscription(fullName); live != nil {
			h.asOutsider(w.what, fullName, func() error { return w.write(h, live) })
		} else {
			h.asOutsider("creates", fullName, func() error { return h.cloud.CreateSubscription(created) })
		}
	}
}

// changeSubscription edits a subscription. Another tool may write it before the plan or just after, or a second apply may undo the edit.
func (h *history) changeSubscription() {
	old := h.current()
	name := pick(h.dice, "a", pick(h.dice, old.services()...))
	s := old[name]
	was := s.subscriptions[0]
	s.subscriptions[0], s.gates.noURL, s.gates.iap = h.editSubscription(name, 0, was), false, false
	if h.chance(0.3) {
		pick(h.dice, h.serviceEdits(&s)...)()
	}
	meddle := h.meddleWithSubscription(name, cmp.Or(pick(h.dice, was, s.subscriptions[0]), was, s.subscriptions[0]))
	apply := h.newApply(h.use(h.with(name, s).mended()))
	switch h.IntN(6) {
	case 0:
		meddle()
	case 1, 2:
		h.afterPlan = meddle
	case 3:
		if h.racesAreSafe {
			second := h.newApply(h.use(old))
			second.delay, second.pause = h.moment(), pick(h.dice, 0, h.moment())
			h.episode(apply, second)
			return
		}
	case 4:
		h.changeFilter(old, name)
	}
	undisturbed := h.afterPlan == nil
	if o := h.episode(apply)[0]; undisturbed && o.succeeded() && !o.cut {
		second := h.again(apply)
		second.options.Force = false
		h.checkNothingIsLeftToDo(second, "a second plan is empty")
	}
}

// changeFilter asks for a filter, which Pub/Sub cannot add to a live subscription.
func (h *history) changeFilter(c config, name string) {
	s := c[name]
	if s.subscriptions[0].id == "" || h.cloud.Subscription(pubSubName(name, "subscriptions", s.subscriptions[0].id)) == nil {
		return
	}
	c = maps.Clone(c)
	s.subscriptions[0].filter = "attributes:eu"
	c[name] = s
	if o := h.episode(command{name: h.fresh("apply "), config: c, options: plan.Options{Prune: h.chance(0.5)}})[0]; o.plan != nil {
		h.violated("a changed immutable field fails the plan", "%s has a plan", o.name)
	}
}
