package subscription

import (
	"cmp"
	"slices"
	"strings"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/invoke"
	"github.com/runcue/runcue/internal/api/meaning"
)

// apiFields maps the first segment of a difference's path to the field of an update mask. The other paths cannot be changed.
var apiFields = map[string]string{
	"url": "push_config", "path": "push_config", "serviceAccount": "push_config", "audience": "push_config", "noWrapper": "push_config",
	"ackDeadlineSeconds":       "ack_deadline_seconds",
	"retryPolicy":              "retry_policy",
	"deadLetterPolicy":         "dead_letter_policy",
	"expirationPolicy":         "expiration_policy",
	"messageRetentionDuration": "message_retention_duration",
}

// Diff returns what would change if want replaced live. The paths are those of a subscription's fields in the configuration.
// live may be nil. The attributes of the push configuration are never compared, because a read does not return them.
func Diff(live, want *pubsubpb.Subscription, t invoke.Target) []meaning.Difference {
	before, after := values(live, t), values(want, t)
	if live != nil { // an absent value would read as "no backoff" or "Pub/Sub's default expiry"
		addDefaults(before)
		addDefaults(after)
	}
	return slices.DeleteFunc(meaning.DiffFlat(before, after), func(d meaning.Difference) bool {
		isTopic := d.Path[0] == "topic" || d.Path[len(d.Path)-1] == "deadLetterTopic"
		return isTopic && d.Before.Present() && d.After.Present() && mayBeSameTopic(d.Before.Texts[0], d.After.Texts[0])
	})
}

// addDefaults fills in those of runcue's defaults that differ from Pub/Sub's.
func addDefaults(f meaning.Flat) {
	for path, value := range map[string]meaning.Value{
		"retryPolicy.minimumBackoff": meaning.DurationValue(DefaultMinimumBackoff),
		"retryPolicy.maximumBackoff": meaning.DurationValue(DefaultMaximumBackoff),
		"expirationPolicy.ttl":       meaning.TextValue("never"),
	} {
		if !f[path].Present() {
			f[path] = value
		}
	}
}

// mayBeSameTopic reports whether two full names differ only in that one has a project's ID, and the other a project's number.
func mayBeSameTopic(a, b string) bool {
	projectA, idA := SplitTopic(a)
	projectB, idB := SplitTopic(b)
	return idA == idB && projectA != "" && projectB != "" && addr.IsNumber(projectA) != addr.IsNumber(projectB)
}

// IsImmutable reports whether Pub/Sub refuses to make the change to an existing subscription.
func IsImmutable(d meaning.Difference) bool { return apiFields[d.Path[0]] == "" }

// Mask returns the update mask for the differences, none of which may be immutable.
// Pub/Sub has no etag, so a narrow mask is what keeps an update from undoing someone else's.
func Mask(diffs []meaning.Difference) []string {
	var mask []string
	for _, d := range diffs {
		mask = append(mask, apiFields[d.Path[0]])
	}
	slices.Sort(mask)
	return slices.Compact(mask)
}

// WithoutShortening returns s with the live values in place of a shorter retention or an earlier expiry.
// Either one can delete messages at once. It also returns the fields that it replaced.
func (s Subscription) WithoutShortening(live *pubsubpb.Subscription) (safe Subscription, fields []string) {
	if live == nil {
		return s, nil
	}
	if ttl := ttlOf(live); s.TTL != 0 && (ttl == 0 || s.TTL < ttl) {
		s.TTL, fields = ttl, append(fields, "expirationPolicy")
	}
	if s.Retention != 0 && s.Retention < retentionOf(live) {
		s.Retention, fields = 0, append(fields, "messageRetentionDuration")
	}
	return s, fields
}

func values(m *pubsubpb.Subscription, t invoke.Target) meaning.Flat {
	f := meaning.Flat{}
	if m == nil {
		return f
	}
	s := Read(m, t)
	f.Text("topic", s.Topic)
	f.Text("filter", s.Filter)
	f.Bool("enableMessageOrdering", s.EnableMessageOrdering)
	f.Text("path", s.Path)
	f.Text("serviceAccount", strings.ToLower(s.ServiceAccount))
	f.Bool("noWrapper", s.NoWrapper)
	f.Bool("noWrapper.writeMetadata", s.WriteMetadata)
	f.Number("ackDeadlineSeconds", deadlineOf(m))
	f.Duration("expirationPolicy.ttl", s.TTL)
	f.Duration("messageRetentionDuration", s.Retention)
	if s.MinimumBackoff != nil {
		f["retryPolicy.minimumBackoff"] = meaning.DurationValue(*s.MinimumBackoff)
	}
	if s.MaximumBackoff != nil {
		f["retryPolicy.maximumBackoff"] = meaning.DurationValue(*s.MaximumBackoff)
	}
	if s.DeadLetter != nil {
		f.Text("deadLetterPolicy.deadLetterTopic", s.DeadLetter.Topic)
		f.Number("deadLetterPolicy.maxDeliveryAttempts", s.DeadLetter.MaxDeliveryAttempts)
	}

	// runcue derives the URL and the audience from the target, so they show only if they differ from it.
	push := m.GetPushConfig()
	origin, _ := invoke.SplitURI(push.GetPushEndpoint())
	f.Text("url", meaning.Unless(cmp.Or(origin, "none"), t.URL()))
	if token := push.GetOidcToken(); token != nil {
		f.Text("audience", meaning.Unless(strings.TrimSuffix(cmp.Or(token.GetAudience(), push.GetPushEndpoint()), "/"), t.URL()))
	}
	return f
}
