package compile

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"cuelang.org/go/cue"
)

// This file reads the structs that runcue itself defines.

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

func (d *decoder) boolField(name string, to *bool) fieldReader {
	return fieldReader{name, func(v cue.Value) { *to, _ = d.boolean(v) }}
}

// optionalDurationField is for a field in which zero differs from the default.
func (d *decoder) optionalDurationField(name string, to **time.Duration) fieldReader {
	return fieldReader{name, func(v cue.Value) {
		duration, _ := d.duration(v)
		*to = &duration
	}}
}

// require reports a missing field of the struct v, unless something else is already wrong. example is a value for the field.
func (d *decoder) require(v cue.Value, name, example string) {
	if !d.failed && !lookup(v, name).Exists() {
		d.fail(checkMissingField, v, "%s needs the field %q, as in %[2]s: %s", d.path, name, example)
	}
}

// texts reads a list of strings. The result is never nil.
func (d *decoder) texts(v cue.Value) []string {
	all := []string{}
	for item := range d.items(v) {
		text, _ := d.text(item)
		all = append(all, text)
	}
	return all
}

// mapOf reads a struct whose field names are chosen by the user.
func mapOf[T any](d *decoder, v cue.Value, read func(cue.Value) T) map[string]T {
	all := map[string]T{}
	for name, value := range d.structFields(v) {
		d.push(name)
		all[name] = read(value)
		d.pop()
	}
	return all
}
