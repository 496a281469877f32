package simulation

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/runcue/runcue/internal/deploy/plan"
)

// This file checks that subscriptions keep their messages, and can deliver them.

// A subscriptionLog holds the subscriptions by full name. Each gets a message when it is first seen, and none is ever delivered.
type subscriptionLog struct {
	mu sync.Mutex
	// seen holds them as they were last seen, and atStart as they were when the episode began.
	seen, atStart map[string]*pubsubpb.Subscription
	// warnings holds what the episode's plans for a prune or a destroy have said about lost messages.
	warnings []string
	overlap  bool
	// unrecorded holds those that another tool has created or that a race has left behind, until an apply records them.
	unrecorded sync.Map
}

func (l *subscriptionLog) expect(overlap bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.atStart, l.warnings, l.overlap = maps.Clone(l.seen), nil, overlap
}

func (l *subscriptionLog) noteWarnings(c command, p *plan.Plan) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, step := range p.Steps {
		for _, warning := range step.Warnings {
			if (c.options.Prune || c.destroy) && strings.Contains(warning, "are lost") {
				l.warnings = append(l.warnings, warning)
			}
		}
	}
}

// wasAnnounced reports whether a plan has said that the subscription loses messages in that way.
func (l *subscriptionLog) wasAnnounced(fullName, how string) bool {
	return slices.ContainsFunc(l.warnings, func(w string) bool { return strings.Contains(w, " "+path.Base(fullName)+" "+how) })
}

func pushesToTarget(s *pubsubpb.Subscription) bool {
	return strings.HasPrefix(s.GetPushConfig().GetPushEndpoint(), urlOf(targetOf(s.GetName())))
}

func pusherOf(s *pubsubpb.Subscription) string {
	return "serviceAccount:" + s.GetPushConfig().GetOidcToken().GetServiceAccountEmail()
}

const never = time.Duration(math.MaxInt64)

func ttlOf(s *pubsubpb.Subscription) time.Duration {
	return cmp.Or(s.GetExpirationPolicy().GetTtl().AsDuration(), never)
}

func retentionOf(s *pubsubpb.Subscription) time.Duration {
	return s.GetMessageRetentionDuration().AsDuration()
}

func losesMessagesSooner(s, than *pubsubpb.Subscription) bool {
	return than != nil && (retentionOf(s) < retentionOf(than) || ttlOf(s) < ttlOf(than))
}

// noteSubscriptions brings the log up to date, and checks each change that runcue has made since the last look.
func (h *history) noteSubscriptions(m mover) {
	l := &h.subscriptions
	l.mu.Lock()
	defer l.mu.Unlock()
	now := map[string]*pubsubpb.Subscription{}
	for _, fullName := range h.cloud.SubscriptionNames() {
		if live := h.cloud.Subscription(fullName); live != nil {
			now[fullName] = live
		}
	}
	for fullName, was := range l.seen {
		if m == byRuncue {
			h.checkSubscriptionChange(was, now[fullName])
		}
	}
	for fullName, live := range now {
		if l.seen[fullName] == nil {
			h.noteNewSubscription(live, m)
		}
	}
	l.seen = now
}

func (h *history) checkSubscriptionChange(was, now *pubsubpb.Subscription) {
	l, id := &h.subscriptions, path.Base(was.GetName())
	isPull := was.GetPushConfig().GetPushEndpoint() == ""
	switch {
	case !pushesToTarget(was) && (now == nil || !isPull && !proto.Equal(was, now)):
		h.violated("a subscription that pushes elsewhere is left alone", "%s is now %v", id, now)
	case h.cloud.Backlog(was.GetName()) == 0:
		if !l.wasAnnounced(id, "is deleted") {
			h.violated("no message is lost unannounced", "%s has lost its backlog", id)
		}
	case l.overlap && !losesMessagesSooner(now, l.atStart[was.GetName()]): // Pub/Sub has no etags, so one apply can undo the other's write
	case losesMessagesSooner(now, was) && !l.wasAnnounced(id, "gets a shorter"):
		h.violated("no message is lost unannounced", "%s has gone from %v to %v", id, was, now)
	}
}

func (h *history) noteNewSubscription(live *pubsubpb.Subscription, m mover) {
	const invariant = "a subscription is created last"
	id, service := path.Base(live.GetName()), targetOf(live.GetName())
	if err := h.cloud.Publish(live.GetTopic(), 1); err != nil {
		h.t.Errorf("cannot publish to %s: %v", id, err)
	}
	h.subscriptions.unrecorded.Delete(live.GetName())
	switch {
	case m == byOutsider:
		h.subscriptions.unrecorded.Store(live.GetName(), true)
	case h.subscriptions.overlap: // the other apply may have just revoked the grant, or pruned the service
	case len(h.serving(service)) == 0:
		h.violated(invariant, "%s exists, and %s does not serve", id, service)
	case !slices.Contains(h.members(service), pusherOf(live)):
		h.violated(invariant, "%s exists, and %s has no grant", id, pusherOf(live))
	}
}

// ownSubscriptions returns those that runcue answers for.
func (h *history) ownSubscriptions() []*pubsubpb.Subscription {
	var own []*pubsubpb.Subscription
	for _, fullName := range h.cloud.SubscriptionNames() {
		_, unrecorded := h.subscriptions.unrecorded.Load(fullName)
		if live := h.cloud.Subscription(fullName); live != nil && pushesToTarget(live) && !unrecorded {
			own = append(own, live)
		}
	}
	return own
}

func (w *world) isRecorded(subscription string) bool {
	return strings.Contains(w.record(targetOf(subscription)), `"`+path.Base(subscription)+`":`)
}

// checkNoSubscriptionIsStranded makes sure that each is in its service's record, which also takes a service that exists.
// Two applies that race may leave one behind. Unless one of them is killed, they must report it.
func (h *history) checkNoSubscriptionIsStranded(outcomes []outcome) {
	for fullName := range h.subscriptions.unrecorded.Range {
		if h.isRecorded(fullName.(string)) {
			h.subscriptions.unrecorded.Delete(fullName)
		}
	}
	for _, live := range h.ownSubscriptions() {
		id := path.Base(live.GetName())
		reports := func(o outcome) bool { return strings.Contains(o.messages(), "subscription "+id+" ") }
		switch {
		case h.isRecorded(live.GetName()):
		case killedInRace(outcomes), len(outcomes) > 1 && slices.ContainsFunc(outcomes, reports):
			h.subscriptions.unrecorded.Store(live.GetName(), true)
		case !h.t.Failed():
			h.violated("every subscription is recorded or reported", "%s is not", id)
		}
	}
}

// messages returns the errors and the warnings of the command's results.
func (o outcome) messages() string {
	var b strings.Builder
	for _, r := range o.results {
		fmt.Fprintln(&b, r.Error, r.Warnings)
	}
	return b.String()
}

// grantsAwaitingPrune returns the grants of the service's subscriptions that have left the configuration, and that the command keeps.
func (h *history) grantsAwaitingPrune(c command, name string) []string {
	var grants []string
	for _, fullName := range h.cloud.SubscriptionNames() {
		_, isDeclared := c.config[name].subscriptionsOf(name)[fullName]
		if targetOf(fullName) == name && !isDeclared && !c.options.Prune {
			grants = append(grants, pusherOf(h.cloud.Subscription(fullName)))
		}
	}
	return grants
}

// checkSubscriptionsAsConfigured looks at a service that the apply has called fine.
func (h *history) checkSubscriptionsAsConfigured(c command, name string) {
	const invariant = "fine means fine"
	declared := c.config[name].subscriptionsOf(name)
	for fullName, s := range declared {
		if live := h.cloud.Subscription(fullName); !s.isCarriedOutBy(live, name, c.options.Prune) {
			h.violated(invariant, "the subscription %s is %v", s.id, live)
		}
		if err := h.cloud.CheckDeadLetter(fullName); s.hasDeadLetters && err != nil {
			h.violated(invariant, "the subscription %s cannot forward dead letters: %v", s.id, err)
		}
	}
	for _, live := range h.ownSubscriptions() {
		switch _, isDeclared := declared[live.GetName()]; {
		case targetOf(live.GetName()) != name:
		case !isDeclared && c.options.Prune:
			h.violated(invariant, "the subscription %s is still there", path.Base(live.GetName()))
		case c.config[name].gates.noURL: // the user has switched off the URL of a subscription that awaits a prune
		case live.GetPushConfig().GetOidcToken() == nil: // another tool made it, and it left the configuration before runcue wrote it
		default:
			h.checkPush(live)
		}
	}
}

// isCarriedOutBy accepts a longer retention or a later expiry than the declared one, except after a prune.
func (s subscription) isCarriedOutBy(live *pubsubpb.Subscription, service string, pruned bool) bool {
	fits := func(got, want time.Duration) bool { return got == want || got > want && !pruned }
	return live.GetPushConfig().GetPushEndpoint() == urlOf(service)+cmp.Or(s.path, "/") && pusherOf(live) == "serviceAccount:"+s.account &&
		live.GetTopic() == pubSubName(service, "topics", s.topic()) && (live.GetDeadLetterPolicy() != nil) == s.hasDeadLetters &&
		(s.retention == 0 || fits(retentionOf(live), s.retention)) && fits(ttlOf(live), cmp.Or(s.ttl, never))
}

// checkPush excuses a grant that has been made and is not enforced yet, since Pub/Sub repeats a refused push.
func (h *history) checkPush(live *pubsubpb.Subscription) {
	err, s := h.cloud.CheckPush(live.GetName()), h.newSender(targetOf(live.GetName()), pusherOf(live))
	isPending := status.Code(err) == codes.PermissionDenied && s.isGranted && !s.isEnforced
	if err != nil && !isPending {
		h.violated("a subscription can push", "%s: %v", path.Base(live.GetName()), err)
	}
}
