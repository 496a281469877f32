package compile

import (
	"cmp"
	"slices"

	"cloud.google.com/go/scheduler/apiv1/schedulerpb"
	"cuelang.org/go/cue"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/schedule"
)

// schedules reads a resource's schedules, and sorts them by name.
func (d *decoder) schedules(v cue.Value) []schedule.Schedule {
	var all []schedule.Schedule
	for name, value := range d.structFields(v) {
		s := schedule.Schedule{Name: name}
		d.push(name)
		d.ownStruct(value, d.scheduleFields(&s))
		d.require(value, "cron", `"0 3 * * *"`)
		d.pop()
		all = append(all, s)
	}
	slices.SortFunc(all, func(a, b schedule.Schedule) int { return cmp.Compare(a.Name, b.Name) })
	return all
}

func (d *decoder) scheduleFields(s *schedule.Schedule) []fieldReader {
	fields := []fieldReader{
		d.textField("cron", &s.Cron),
		d.textField("timeZone", &s.TimeZone),
		d.durationField("attemptDeadline", &s.AttemptDeadline),
		{"retryConfig", func(v cue.Value) { d.ownStruct(v, d.retryFields(&s.RetryConfig)) }},
		d.textField("serviceAccount", &s.ServiceAccount),
		{"paused", func(v cue.Value) {
			paused, _ := d.boolean(v)
			s.Paused = &paused
		}},
		d.textField("id", &s.ID),
		d.textField("region", &s.Region),
		d.textField("description", &s.Description),
	}
	if d.kind != kind.Service {
		return append(fields,
			fieldReader{"args", func(v cue.Value) { s.Args = d.texts(v) }},
			fieldReader{"env", func(v cue.Value) { s.Env = mapOf(d, v, d.envOverride) }},
		)
	}
	return append(fields,
		d.textField("path", &s.Path),
		fieldReader{"method", func(v cue.Value) { s.Method = d.choice(v, kind.Choices(schedulerpb.HttpMethod_POST.Descriptor())...) }},
		fieldReader{"headers", func(v cue.Value) { s.Headers = mapOf(d, v, d.header) }},
		d.textField("body", &s.Body),
	)
}

func (d *decoder) retryFields(r *schedule.RetryConfig) []fieldReader {
	return []fieldReader{
		d.countField("retryCount", &r.RetryCount),
		d.durationField("maxRetryDuration", &r.MaxRetryDuration),
		d.durationField("minBackoffDuration", &r.MinBackoffDuration),
		d.durationField("maxBackoffDuration", &r.MaxBackoffDuration),
		d.countField("maxDoublings", &r.MaxDoublings),
	}
}

func (d *decoder) header(v cue.Value) string {
	text, _ := d.text(v)
	return text
}

// envOverride reads a literal env value. Cloud Run does not accept a secret in an override.
func (d *decoder) envOverride(v cue.Value) string {
	text, _ := d.scalarText(v, cue.StringKind|cue.IntKind|cue.BoolKind, "a string, an integer or a boolean")
	return text
}
