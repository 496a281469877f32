package compile

import (
	"math"
	"slices"
	"strconv"
	"time"

	"cuelang.org/go/cue"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/runcue/runcue/internal/api/kind"
)

// fieldsOf returns a message's fields, by their index.
func (r *reader) fieldsOf(message protoreflect.MessageDescriptor) []kind.Field {
	fields, ok := r.fields[message]
	if !ok {
		fields = kind.Fields(message)
		r.fields[message] = fields
	}
	return fields
}

// message reads a struct into m.
func (d *decoder) message(m protoreflect.Message, v cue.Value) {
	reported := len(d.reader.diags)
	for name, value := range d.structFields(v) {
		d.field(m, name, value)
	}
	if d.reader.diags[reported:].HasErrors() { // do not also report a misspelled field as missing
		return
	}
	for _, f := range d.reader.fieldsOf(m.Descriptor()) {
		if !f.Required || m.Has(f.FieldDescriptor) {
			continue
		}
		if value, _ := v.Default(); value.Kind() == cue.StructKind && !lookup(value, f.JSONName()).Exists() {
			d.fail(checkMissingField, v, "%s needs the field %q", d.path, f.JSONName())
		}
	}
	inferType(m.Interface())
}

// field reads the value of one of m's fields.
func (d *decoder) field(m protoreflect.Message, name string, v cue.Value) {
	fd := m.Descriptor().Fields().ByJSONName(name)
	if fd == nil {
		d.fail(checkUnknownField, v, "%s", unknownField(d.kind, m.Descriptor(), d.path, name))
		return
	}
	d.push(name)
	defer d.pop()
	f := d.reader.fieldsOf(m.Descriptor())[fd.Index()]
	if f.Refusal != "" {
		d.fail(checkRefusedField, v, "remove %s: %s", d.path, f.Refusal)
		return
	}
	if f.IsAlternative() && isNull(v) {
		return
	}
	if oneof := fd.ContainingOneof(); oneof != nil && m.WhichOneof(oneof) != nil {
		d.fail(checkOneof, v, "%s cannot be set together with %s; keep one", d.path, m.WhichOneof(oneof).JSONName())
		return
	}

	switch {
	case f.IsMap():
		d.stringMap(m.Mutable(fd).Map(), f, v)
		return
	case f.IsList():
		d.list(m.Mutable(fd).List(), f, v)
	case f.Nested() != nil:
		d.message(m.Mutable(fd).Message(), v)
	default:
		if value := d.scalar(f, v); value.IsValid() {
			m.Set(fd, value)
		}
	}
	if !m.Has(fd) {
		d.zeros = append(d.zeros, slices.Clone(d.path))
	}
}

func isNull(v cue.Value) bool {
	v, _ = v.Default()
	return v.Kind() == cue.NullKind
}

func (d *decoder) stringMap(m protoreflect.Map, f kind.Field, v cue.Value) {
	types, description := cue.StringKind, "a string"
	if f.Quantities {
		types, description = cue.StringKind|cue.NumberKind, "a string or a number"
	}
	for key, value := range d.structFields(v) {
		d.push(key)
		if text, ok := d.scalarText(value, types, description); ok {
			m.Set(protoreflect.ValueOfString(key).MapKey(), protoreflect.ValueOfString(text))
		}
		d.pop()
	}
}

func (d *decoder) list(list protoreflect.List, f kind.Field, v cue.Value) {
	if f.Keyed {
		value, _ := d.want(v, cue.ListKind|cue.StructKind, "a list, or a struct keyed by name")
		if value.Kind() != cue.ListKind {
			if value.Kind() == cue.StructKind || value.Kind() == cue.BottomKind {
				d.keyedList(list, value)
			}
			return
		}
	}
	for item := range d.items(v) {
		if f.Nested() == nil {
			if value := d.scalar(f, item); value.IsValid() {
				list.Append(value)
			}
			continue
		}
		m := list.AppendMutable().Message()
		earlier := len(d.zeros)
		d.message(m, item)
		segment := kind.Segment(m.Interface(), list.Len()-1) // only now is the item's name known
		for _, zero := range d.zeros[earlier:] {
			zero[len(d.path)-1] = segment
		}
	}
}

// scalar returns the value of a field that is not written as a struct. The
// result is invalid if there was an error.
func (d *decoder) scalar(f kind.Field, v cue.Value) protoreflect.Value {
	switch f.Kind() {
	case protoreflect.StringKind:
		if f.Name() == "image" {
			d.checkGap(v, gapInImage)
		}
		if text, ok := d.text(v); ok {
			return protoreflect.ValueOfString(text)
		}
	case protoreflect.BoolKind:
		if b, ok := d.boolean(v); ok {
			return protoreflect.ValueOfBool(b)
		}
	case protoreflect.Int32Kind:
		if n, ok := d.integer(v, cue.IntKind, 32); ok {
			d.reader.integers[integer{f.FieldDescriptor, n}] = true
			return protoreflect.ValueOfInt32(int32(n))
		}
	case protoreflect.Int64Kind: // a string in the API's JSON
		if n, ok := d.integer(v, cue.IntKind|cue.StringKind, 64); ok {
			return protoreflect.ValueOfInt64(n)
		}
	case protoreflect.FloatKind:
		return d.float(v)
	case protoreflect.EnumKind:
		return d.enum(f.Enum(), v)
	default: // the schema's generator refuses any other kind
		if duration, ok := d.duration(v); ok {
			return protoreflect.ValueOfMessage(durationpb.New(duration).ProtoReflect())
		}
	}
	return protoreflect.Value{}
}

func (d *decoder) integer(v cue.Value, types cue.Kind, bits int) (int64, bool) {
	text, ok := d.scalarText(v, types, "an integer")
	if !ok {
		return 0, false
	}
	n, err := strconv.ParseInt(text, 10, bits)
	if err != nil {
		d.fail(checkType, v, "%s must be an integer that fits in %d bits", d.path, bits)
	}
	return n, err == nil
}

func (d *decoder) float(v cue.Value) protoreflect.Value {
	text, ok := d.scalarText(v, cue.NumberKind, "a number")
	if !ok {
		return protoreflect.Value{}
	}
	x, _ := strconv.ParseFloat(text, 32)
	if math.IsInf(x, 0) {
		d.fail(checkType, v, "%s must be a number that fits in 32 bits", d.path)
	}
	return protoreflect.ValueOfFloat32(float32(x))
}

func (d *decoder) enum(enum protoreflect.EnumDescriptor, v cue.Value) protoreflect.Value {
	name, ok := d.scalarText(v, cue.StringKind|cue.IntKind|cue.BoolKind, "a string")
	if !ok {
		return protoreflect.Value{}
	}
	value := enum.Values().ByName(protoreflect.Name(name))
	if value == nil {
		d.fail(checkEnum, v, "unknown %s %q%s", d.path, name, suggestValue(enum, name))
		return protoreflect.Value{}
	}
	return protoreflect.ValueOfEnum(value.Number())
}

func (d *decoder) duration(v cue.Value) (time.Duration, bool) {
	const description = `a duration with a unit, such as "300s" or "5m"`
	text, ok := d.scalarText(v, cue.StringKind|cue.NumberKind, description)
	if !ok {
		return 0, false
	}
	duration, err := time.ParseDuration(text)
	if _, notText := v.String(); err != nil || notText != nil {
		d.fail(checkType, v, "%s must be %s, not %v", d.path, description, v)
	}
	return duration, true
}
