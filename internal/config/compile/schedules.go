package compile

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/scheduler/apiv1/schedulerpb"
	"cuelang.org/go/cue"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/schedule"
)

// A fieldReader reads one field of a struct that runcue defines. Such a struct has no protobuf descriptor.
type fieldReader struct {
	name string
	read func(cue.Value)
}

// ownStruct reads a struct with the given field readers, and reports any other field as unknown.
func (d *decoder) ownStruct(v cue.Value, readers []fieldReader) {
	var names []string
	for _, r := range readers {
		names = append(names, r.name)
	}
	for name, value := range d.structFields(v) {
		i := slices.Index(names, name)
		if i < 0 {
			d.fail(checkUnknownField, value, "unknown field %q in %s%s", name, d.path,
				cmp.Or(suggestAmong(name, names), "; the fields here are "+strings.Join(names, ", ")))
			continue
		}
		d.push(name)
		readers[i].read(value)
		d.pop()
	}
}

func (d *decoder) textField(name string, to *string) fieldReader {
	return fieldReader{name, func(v cue.Value) { *to, _ = d.text(v) }}
}

func (d *decoder) durationField(name string, to *time.Duration) fieldReader {
	return fieldReader{name, func(v cue.Value) { *to, _ = d.duration(v) }}
}

func (d *decoder) countField(name string, to *int32) fieldReader {
	return fieldReader{name, func(v cue.Value) {
		n, _ := d.integer(v, cue.IntKind, 32)
		*to = int32(n)
	}}
}

// schedules reads a resource's schedules, and sorts them by name.
func (d *decoder) schedules(v cue.Value) []schedule.Schedule {
	var all []schedule.Schedule
	for name, value := range d.structFields(v) {
		s := schedule.Schedule{Name: name}
		d.push(name)
		d.ownStruct(value, d.scheduleFields(&s))
		if !d.failed && !lookup(value, "cron").Exists() {
			d.fail(checkMissingField, value, `%s needs the field "cron", as in cron: "0 3 * * *"`, d.path)
		}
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
	}
	if d.kind != kind.Service {
		return fields
	}
	return append(fields,
		d.textField("path", &s.Path),
		fieldReader{"method", func(v cue.Value) { s.Method = d.choice(v, kind.Choices(schedulerpb.HttpMethod_POST.Descriptor())...) }},
		fieldReader{"headers", func(v cue.Value) { s.Headers = d.headers(v) }},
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

func (d *decoder) headers(v cue.Value) map[string]string {
	headers := map[string]string{}
	for name, value := range d.structFields(v) {
		d.push(name)
		headers[name], _ = d.text(value)
		d.pop()
	}
	return headers
}
