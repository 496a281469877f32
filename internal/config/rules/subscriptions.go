package rules

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/subscription"
	"github.com/runcue/runcue/internal/config/fleet"
)

func subscriptionRules() []rule {
	return []rule{
		{"subscription-id", levelRequired, eachSubscription(subscriptionID),
			"A subscription's ID has 3 to 255 letters, digits and `-_.~+%`, starts with a letter, and does not start with `goog`."},
		{"subscription-topic", levelRequired, eachSubscription(subscriptionTopic),
			"`topic` and `deadLetterTopic` are two different topics, each an ID or `projects/P/topics/ID`."},
		{"subscription-account", levelRequired, eachSubscription(subscriptionAccount),
			"A subscription or its service declares a well-formed `serviceAccount`."},
		{"subscription-account-project", levelError, eachSubscription(subscriptionAccountProject),
			"The account that a subscription pushes as is in its service's project."},
		{"subscription-path", levelRequired, eachSubscription(subscriptionPath), "`path` starts with `/` and is escaped as in a URL."},
		{"subscription-limits", levelError, eachSubscription(subscriptionLimits),
			"`ackDeadlineSeconds` is 10 to 600, the backoffs are 0 to 600 seconds and in order, `maxDeliveryAttempts` is 5 to 100, " +
				"and `filter` has at most 256 bytes."},
		{"subscription-retention", levelError, eachSubscription(subscriptionRetention),
			"`messageRetentionDuration` is 10 minutes to 31 days. `ttl` is at least one day, and at least that long."},
		{"subscription-unreachable", levelError, eachSubscription(subscriptionUnreachable),
			"Pub/Sub can call the service, under the conditions of `schedule-unreachable`."},
		{"subscription-deadline", levelWarning, eachSubscription(subscriptionDeadline),
			"Pub/Sub waits for a push as long as the service's declared `timeout`."},
	}
}

// A subscribed is one of a subject's subscriptions.
type subscribed struct{ subscription.Subscription }

// at returns the path of the subscription, or of a field in it.
func (s subscribed) at(fields ...string) fieldpath.Path {
	return fieldpath.Path{"subscriptions", s.Name}.Child(fields...)
}

func (s subscribed) caller() caller {
	return caller{noun: "subscription", product: "Pub/Sub", name: s.Name, at: s.at, account: s.ServiceAccount, path: s.Path}
}

// eachSubscription makes a check that runs for each subscription of a service.
func eachSubscription(run func(*subject, subscribed)) check {
	return anyKind(func(s *subject) {
		for _, each := range s.Subscriptions {
			run(s, subscribed{each})
		}
	})
}

func subscriptionClashes(f *fleet.Fleet) []clash {
	return clashes(f, func(r *fleet.Resource, claim func(scope, id string, at fieldpath.Path)) {
		for _, each := range r.Subscriptions {
			claim("", each.IDFor(r.ID).Name, subscribed{each}.at("id"))
		}
	})
}

func subscriptionDuplicate(s *subject) {
	for _, c := range subscriptionClashes(s.fleet) {
		fix := "give one of them another id"
		if c.first.Region != c.later.Region {
			fix = "IDs are unique in a project, so put the region in id. Each subscription gets its own copy of every message"
		}
		s.about(c.later).reportf(c.at, "a subscription of %q already has the ID %s; %s", c.first.Key, show(c.id), fix)
	}
}

const pubsubIDRule = "3 to 255 letters, digits and -_.~+%, with a letter first, and must not start with goog"

var pubsubIDForm = regexp.MustCompile(`^[a-zA-Z][\w.~+%-]{2,}$`)

func isPubsubID(id string) bool {
	return len(id) <= 255 && pubsubIDForm.MatchString(id) && !strings.HasPrefix(id, "goog")
}

func subscriptionID(s *subject, each subscribed) {
	switch id := each.IDFor(s.ID).Name; {
	case each.Name == "":
		s.reportf(each.at(), "the subscription needs a name that is not empty")
	case !isPubsubID(id) && nameForm.MatchString(s.Name):
		s.reportf(each.at("id"), "the subscription's ID %s needs %s; set another id", show(id), pubsubIDRule)
	}
}

func subscriptionTopic(s *subject, each subscribed) {
	check := func(where fieldpath.Path, topic string) {
		if project, id := subscription.SplitTopic(topic); !isPubsubID(id) || project != "" && !addr.IsProject(project) {
			s.reportf(where, "the topic %s must be an ID or projects/PROJECT/topics/ID; an ID needs %s", show(topic), pubsubIDRule)
		}
	}
	check(each.at("topic"), each.Topic)
	if each.DeadLetter == nil {
		return
	}
	where := each.at("deadLetterPolicy", "deadLetterTopic")
	check(where, each.DeadLetter.Topic)
	if subscription.TopicName(s.Project, each.DeadLetter.Topic) == subscription.TopicName(s.Project, each.Topic) {
		s.reportf(where, "deadLetterTopic is the subscription's own topic, so a failed message would come back for ever; use another topic")
	}
}

func subscriptionAccount(s *subject, each subscribed)        { each.caller().checkAccount(s) }
func subscriptionAccountProject(s *subject, each subscribed) { each.caller().checkAccountProject(s) }
func subscriptionPath(s *subject, each subscribed)           { each.caller().checkPath(s) }
func subscriptionUnreachable(s *subject, each subscribed)    { each.caller().checkReachable(s) }

func subscriptionLimits(s *subject, each subscribed) {
	const longestFilter = 256
	if n := each.AckDeadlineSeconds; n != 0 && (n < subscription.ShortestDeadline || n > subscription.LongestDeadline) {
		s.reportf(each.at("ackDeadlineSeconds"), "ackDeadlineSeconds must be 10 to 600, not %d", n)
	}
	minimum := *cmp.Or(each.MinimumBackoff, new(subscription.DefaultMinimumBackoff))
	maximum := *cmp.Or(each.MaximumBackoff, new(subscription.DefaultMaximumBackoff))
	if minimum < 0 || minimum > maximum || maximum > subscription.DefaultMaximumBackoff {
		s.reportf(each.at("retryPolicy"), "minimumBackoff and maximumBackoff must be 0s to 600s, and in that order, not %v and %v",
			minimum, maximum)
	}
	if d := each.DeadLetter; d != nil && d.MaxDeliveryAttempts != 0 && (d.MaxDeliveryAttempts < 5 || d.MaxDeliveryAttempts > 100) {
		s.reportf(each.at("deadLetterPolicy", "maxDeliveryAttempts"), "maxDeliveryAttempts must be 5 to 100, not %d", d.MaxDeliveryAttempts)
	}
	if len(each.Filter) > longestFilter {
		s.reportf(each.at("filter"), "filter may have at most %d bytes, not %d", longestFilter, len(each.Filter))
	}
}

func subscriptionRetention(s *subject, each subscribed) {
	const day = 24 * time.Hour
	if d := each.Retention; d != 0 && (d < 10*time.Minute || d > 31*day) {
		s.reportf(each.at("messageRetentionDuration"), "messageRetentionDuration must be 10m to 744h, which is 31 days, not %v", d)
	}
	if shortest := max(day, each.Retention); each.TTL != 0 && each.TTL < shortest {
		s.reportf(each.at("expirationPolicy", "ttl"), "ttl must be at least 24h, and at least messageRetentionDuration; "+
			"use %v or more, or leave it out so that the subscription never expires", shortest)
	}
}

func subscriptionDeadline(s *subject, each subscribed) {
	timeout := s.declaredTimeout()
	deadline := time.Duration(cmp.Or(each.AckDeadlineSeconds, subscription.LongestDeadline)) * time.Second
	fix := "leave ackDeadlineSeconds out"
	if timeout > subscription.LongestDeadline*time.Second {
		fix = "it waits at most 10m, so lower the timeout, or use a job for longer work"
	}
	if timeout > deadline && deadline > 0 {
		s.reportf(each.at("ackDeadlineSeconds"), "Pub/Sub gives up on a push of %s after %v, before the service's timeout of %v, "+
			"and sends the message again; %s", show(each.Name), deadline, timeout, fix)
	}
}
