package compile

import (
	"cmp"
	"slices"

	"cuelang.org/go/cue"

	"github.com/runcue/runcue/internal/api/subscription"
)

// subscriptions reads a service's subscriptions, and sorts them by name.
func (d *decoder) subscriptions(v cue.Value) []subscription.Subscription {
	var all []subscription.Subscription
	for name, value := range d.structFields(v) {
		s := subscription.Subscription{Name: name}
		d.push(name)
		d.ownStruct(value, d.subscriptionFields(&s))
		d.require(value, "topic", `"orders"`)
		d.pop()
		all = append(all, s)
	}
	slices.SortFunc(all, func(a, b subscription.Subscription) int { return cmp.Compare(a.Name, b.Name) })
	return all
}

func (d *decoder) subscriptionFields(s *subscription.Subscription) []fieldReader {
	return []fieldReader{
		d.textField("topic", &s.Topic),
		d.textField("id", &s.ID),
		d.textField("path", &s.Path),
		d.textField("serviceAccount", &s.ServiceAccount),
		d.countField("ackDeadlineSeconds", &s.AckDeadlineSeconds),
		{"retryPolicy", func(v cue.Value) {
			d.ownStruct(v, []fieldReader{
				d.optionalDurationField("minimumBackoff", &s.MinimumBackoff),
				d.optionalDurationField("maximumBackoff", &s.MaximumBackoff),
			})
		}},
		{"expirationPolicy", func(v cue.Value) { d.ownStruct(v, []fieldReader{d.durationField("ttl", &s.TTL)}) }},
		{"deadLetterPolicy", func(v cue.Value) {
			s.DeadLetter = &subscription.DeadLetter{}
			d.ownStruct(v, []fieldReader{
				d.textField("deadLetterTopic", &s.DeadLetter.Topic),
				d.countField("maxDeliveryAttempts", &s.DeadLetter.MaxDeliveryAttempts),
			})
			d.require(v, "deadLetterTopic", `"orders-failed"`)
		}},
		d.textField("filter", &s.Filter),
		d.boolField("enableMessageOrdering", &s.EnableMessageOrdering),
		d.durationField("messageRetentionDuration", &s.Retention),
		{"noWrapper", func(v cue.Value) {
			s.NoWrapper = true
			d.ownStruct(v, []fieldReader{d.boolField("writeMetadata", &s.WriteMetadata)})
		}},
	}
}
