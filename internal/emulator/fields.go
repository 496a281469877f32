package emulator

import (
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

// resolve gives the fields along a dotted path, or nil if it leads nowhere.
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
		fields, message = append(fields, field), field.Message()
		if field.Cardinality() == protoreflect.Repeated {
			message = nil
		}
	}
	return fields
}

// stringAt reads the string at a path that exists.
func stringAt(m protoreflect.Message, path string) string {
	value := protoreflect.ValueOfMessage(m)
	for _, field := range resolve(m.Descriptor(), path) {
		value = value.Message().Get(field)
	}
	return value.String()
}

// setFromText sets the field at a path from a query parameter, and reports whether it could.
func setFromText(m protoreflect.Message, path, text string) bool {
	fields := resolve(m.Descriptor(), path)
	if fields == nil {
		return false
	}
	last := fields[len(fields)-1]
	for _, field := range fields[:len(fields)-1] {
		m = m.Mutable(field).Message()
	}
	switch {
	case last.Cardinality() == protoreflect.Repeated:
		return false
	case last.Kind() == protoreflect.StringKind:
		m.Set(last, protoreflect.ValueOfString(text))
		return true
	case last.Kind() == protoreflect.BoolKind:
		value, err := strconv.ParseBool(text)
		m.Set(last, protoreflect.ValueOfBool(value))
		return err == nil
	case last.Kind() == protoreflect.Int32Kind:
		value, err := strconv.ParseInt(text, 10, 32)
		m.Set(last, protoreflect.ValueOfInt32(int32(value)))
		return err == nil
	case last.Kind() == protoreflect.MessageKind:
		mask, ok := m.Mutable(last).Message().Interface().(*fieldmaskpb.FieldMask)
		if ok && text != "" {
			mask.Paths = strings.Split(snakeCase(text), ",")
		}
		return ok
	}
	return false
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

// copyMasked makes the fields at the paths the same in dst as in src, sharing their memory.
func copyMasked(dst, src proto.Message, paths []string) error {
	for _, path := range paths {
		to, from := dst.ProtoReflect(), src.ProtoReflect()
		fields := resolve(to.Descriptor(), path)
		if fields == nil {
			return errInvalid("update_mask", "Invalid field path '"+path+"'.")
		}
		for i, field := range fields {
			switch last := i == len(fields)-1; {
			case last && from.Has(field):
				to.Set(field, from.Get(field))
			case last && to.Has(field):
				to.Clear(field)
			case !last && from.Has(field):
				to, from = to.Mutable(field).Message(), from.Get(field).Message()
			case !last:
				to, from = to.Get(field).Message(), from.Get(field).Message()
			}
		}
	}
	return nil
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

// clearOutputOnly clears the top-level fields that only the server sets.
func clearOutputOnly(m protoreflect.Message) {
	m.Range(func(field protoreflect.FieldDescriptor, _ protoreflect.Value) bool {
		for _, behaviour := range proto.GetExtension(field.Options(), annotations.E_FieldBehavior).([]annotations.FieldBehavior) {
			if behaviour == annotations.FieldBehavior_OUTPUT_ONLY {
				m.Clear(field)
			}
		}
		return true
	})
}
