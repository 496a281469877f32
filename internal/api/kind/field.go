package kind

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"google.golang.org/genproto/googleapis/api/annotations"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// A Field is an API field together with the rules for writing it in a configuration.
type Field struct {
	protoreflect.FieldDescriptor
	// Refusal explains why a configuration may not set the field. It is "" if the field is allowed.
	Refusal string
	// Required is set if the enclosing message is invalid without the field.
	Required bool
	// Keyed is set on a list that may also be written as a map from name to item.
	Keyed bool
	// Quantities is set on a map of strings whose values may also be written as numbers.
	Quantities bool
}

// Fields returns the fields of a message, in the API's order.
func Fields(message protoreflect.MessageDescriptor) []Field {
	fields := make([]Field, message.Fields().Len())
	for i := range fields {
		fd := message.Fields().Get(i)
		id := string(message.Name()) + "." + fd.JSONName()
		fields[i] = Field{
			FieldDescriptor: fd,
			Refusal:         refusal(fd),
			Required:        hasBehavior(fd, annotations.FieldBehavior_REQUIRED) && !slices.Contains(leftToRules, id),
			Keyed:           fd.IsList() && fd.Message() != nil && IsKeyed(fd.Message()),
			Quantities:      id == "ResourceRequirements.limits",
		}
	}
	return fields
}

func refusal(fd protoreflect.FieldDescriptor) string {
	if OutputOnly(fd) {
		return "it is output only, and Cloud Run fills it in"
	}
	for _, k := range All {
		if reason := cmp.Or(k.writeMetadata[fd.FullName()], k.unsupported[fd.FullName()]); reason != "" {
			return reason
		}
	}
	return ""
}

// OutsideSpec reports whether the field is not part of a resource's desired state.
// Such a field is either output only or specific to one write, like an etag or a revision name.
func OutsideSpec(fd protoreflect.FieldDescriptor) bool { return outsideSpec()[fd] }

// outsideSpec is computed once for every field of every kind, because reading a field's options is slow.
var outsideSpec = sync.OnceValue(func() map[protoreflect.FieldDescriptor]bool {
	outside := map[protoreflect.FieldDescriptor]bool{}
	var visit func(*Kind, protoreflect.MessageDescriptor)
	visit = func(k *Kind, message protoreflect.MessageDescriptor) {
		for _, f := range Fields(message) {
			_, seen := outside[f.FieldDescriptor]
			outside[f.FieldDescriptor] = OutputOnly(f) || k.writeMetadata[f.FullName()] != ""
			if !seen && f.Nested() != nil {
				visit(k, f.Nested())
			}
		}
	}
	for _, k := range All {
		visit(k, k.Descriptor())
	}
	return outside
})

// OutputOnly reports whether only the server may set the field.
func OutputOnly(fd protoreflect.FieldDescriptor) bool {
	return hasBehavior(fd, annotations.FieldBehavior_OUTPUT_ONLY)
}

func hasBehavior(fd protoreflect.FieldDescriptor, how annotations.FieldBehavior) bool {
	behaviors, _ := proto.GetExtension(fd.Options(), annotations.E_FieldBehavior).([]annotations.FieldBehavior)
	return slices.Contains(behaviors, how)
}

var (
	// The API marks these fields as required, but whether they are depends on other fields. Package rules checks them instead.
	leftToRules = []string{"Service.template", "Job.template", "ExecutionTemplate.template", "WorkerPool.template", "Container.image"}
	keyedItems  = []protoreflect.Name{"Container", "EnvVar", "Volume", "VolumeMount"}
)

// IsKeyed reports whether a list of these messages may be written as a map.
func IsKeyed(item protoreflect.MessageDescriptor) bool {
	return slices.Contains(keyedItems, item.Name())
}

// IsDuration reports whether the field is written as text such as "5m".
func (f Field) IsDuration() bool {
	return f.Message() != nil && f.Message().FullName() == "google.protobuf.Duration"
}

// IsAlternative reports whether the field belongs to a oneof with several members.
// Some clients write the unset members as null, so null is allowed for such a field.
func (f Field) IsAlternative() bool {
	return f.ContainingOneof() != nil && f.ContainingOneof().Fields().Len() > 1
}

// Nested returns the descriptor of the field's message if it is written as a struct of fields. Otherwise it returns nil.
func (f Field) Nested() protoreflect.MessageDescriptor {
	if f.IsMap() || f.IsDuration() {
		return nil
	}
	return f.Message()
}

// Choices returns the names of an enum's values, except for the UNSPECIFIED value.
func Choices(enum protoreflect.EnumDescriptor) []string {
	var names []string
	for i := range enum.Values().Len() {
		if name := string(enum.Values().Get(i).Name()); !strings.HasSuffix(name, "_UNSPECIFIED") {
			names = append(names, name)
		}
	}
	return names
}
