package emulator

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"google.golang.org/genproto/googleapis/api/annotations"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/fieldmaskpb"
)

// fieldNamed finds a field by its protobuf name or its JSON name.
func fieldNamed(message protoreflect.MessageDescriptor, name string) protoreflect.FieldDescriptor {
	if field := message.Fields().ByName(protoreflect.Name(name)); field != nil {
		return field
	}
	return message.Fields().ByJSONName(name)
}

// resolve returns the fields along a dotted path, or nil if the path is invalid.
func resolve(message protoreflect.MessageDescriptor, path string) []protoreflect.FieldDescriptor {
	var fields []protoreflect.FieldDescriptor
	for name := range strings.SplitSeq(path, ".") {
		if message == nil {
			return nil
		}
		field := fieldNamed(message, name)
		if field == nil {
			return nil
		}
		fields = append(fields, field)
		message = field.Message()
		if field.Cardinality() == protoreflect.Repeated {
			message = nil
		}
	}
	return fields
}

// stringAt returns the string at path, which must be valid.
func stringAt(m protoreflect.Message, path string) string {
	value := protoreflect.ValueOfMessage(m)
	for _, field := range resolve(m.Descriptor(), path) {
		value = value.Message().Get(field)
	}
	return value.String()
}

var errNotAParameter = errors.New("no field at this path takes a query parameter")

// setFromText sets the field at a path from a query parameter.
func setFromText(m protoreflect.Message, path, text string) error {
	fields := resolve(m.Descriptor(), path)
	if fields == nil {
		return errNotAParameter
	}
	last := fields[len(fields)-1]
	for _, field := range fields[:len(fields)-1] {
		m = m.Mutable(field).Message()
	}
	switch {
	case last.Cardinality() == protoreflect.Repeated:
		return errNotAParameter
	case last.Kind() == protoreflect.StringKind:
		m.Set(last, protoreflect.ValueOfString(text))
		return nil
	case last.Kind() == protoreflect.BoolKind:
		value, err := strconv.ParseBool(text)
		m.Set(last, protoreflect.ValueOfBool(value))
		return err
	case last.Kind() == protoreflect.Int32Kind:
		value, err := strconv.ParseInt(text, 10, 32)
		m.Set(last, protoreflect.ValueOfInt32(int32(value)))
		return err
	case last.Kind() == protoreflect.MessageKind:
		mask, ok := m.Mutable(last).Message().Interface().(*fieldmaskpb.FieldMask)
		if !ok {
			return errNotAParameter
		}
		if text != "" {
			mask.Paths = strings.Split(snakeCase(text), ",")
		}
		return nil
	}
	return errNotAParameter
}

func snakeCase(text string) string {
	var snake strings.Builder
	for _, r := range text {
		if unicode.IsUpper(r) {
			snake.WriteByte('_')
		}
		snake.WriteRune(unicode.ToLower(r))
	}
	return snake.String()
}

// copyMasked copies the fields at the given paths from src to dst. The copy is shallow.
func copyMasked(dst, src proto.Message, paths []string) error {
	for _, path := range paths {
		fields := resolve(dst.ProtoReflect().Descriptor(), path)
		if fields == nil {
			return errInvalid("update_mask", "Invalid field path '"+path+"'.")
		}
		copyPath(dst.ProtoReflect(), src.ProtoReflect(), fields)
	}
	return nil
}

func copyPath(to, from protoreflect.Message, path []protoreflect.FieldDescriptor) {
	field, rest := path[0], path[1:]
	switch {
	case !from.Has(field) && !to.Has(field):
		// Neither message has the field. Do not create empty parent messages in the destination.
	case len(rest) > 0:
		copyPath(to.Mutable(field).Message(), from.Get(field).Message(), rest)
	case from.Has(field):
		to.Set(field, from.Get(field))
	default:
		to.Clear(field)
	}
}

// copyByName copies each field of src to the field of dst that has the same name, if there is one.
func copyByName(dst, src proto.Message) {
	to := dst.ProtoReflect()
	proto.Clone(src).ProtoReflect().Range(func(from protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		if field := to.Descriptor().Fields().ByName(from.Name()); field != nil {
			to.Set(field, value)
		}
		return true
	})
}

// hasField reports whether a top-level field is set.
func hasField(m proto.Message, name protoreflect.Name) bool {
	return m.ProtoReflect().Has(m.ProtoReflect().Descriptor().Fields().ByName(name))
}

// setFields sets top-level fields by their names.
func setFields(m proto.Message, values map[protoreflect.Name]protoreflect.Value) {
	fields := m.ProtoReflect().Descriptor().Fields()
	for name, value := range values {
		m.ProtoReflect().Set(fields.ByName(name), value)
	}
}

// keepWritable clears the name, the etag and the top-level fields that only the server sets.
func keepWritable(resource message) {
	m := resource.ProtoReflect()
	m.Range(func(field protoreflect.FieldDescriptor, _ protoreflect.Value) bool {
		behaviours := proto.GetExtension(field.Options(), annotations.E_FieldBehavior).([]annotations.FieldBehavior)
		if field.Name() == "name" || field.Name() == "etag" || slices.Contains(behaviours, annotations.FieldBehavior_OUTPUT_ONLY) {
			m.Clear(field)
		}
		return true
	})
}

// populatedPaths returns a field mask that lists every value set in m. For a nested message from the same protobuf
// package, it lists the message's fields instead of the message itself.
func populatedPaths(m protoreflect.Message) []string {
	var paths []string
	m.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		name, inner := string(field.Name()), field.Message()
		if inner == nil || field.Cardinality() == protoreflect.Repeated || inner.ParentFile().Package() != field.ParentFile().Package() {
			paths = append(paths, name)
			return true
		}
		for _, rest := range populatedPaths(value.Message()) {
			paths = append(paths, name+"."+rest)
		}
		return true
	})
	return paths
}
