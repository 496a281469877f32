package emulator

import (
	"bytes"
	"encoding/json"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/anypb"
)

// The real API has fields that are newer than its client library. To simulate them, the emulator accepts one extra
// string field in any message.
const (
	// NewerFieldNumber is the protobuf field number of the extra field.
	NewerFieldNumber = 9999
	newerFieldName   = "newerField"
)

// A jsonObject is a message in its REST form.
type jsonObject map[string]json.RawMessage

// mayHaveNewerField reports whether m might contain the extra field. This cheap test lets most responses skip visitJSON.
func mayHaveNewerField(m proto.Message) bool {
	wire, _ := proto.Marshal(m) // This cannot fail, because m was just encoded as JSON.
	return bytes.Contains(wire, protowire.AppendTag(nil, NewerFieldNumber, protowire.BytesType))
}

// showNewerField copies the extra field from a message to its JSON.
func showNewerField(m protoreflect.Message, object jsonObject) {
	if number, _, n := protowire.ConsumeTag(m.GetUnknown()); number == NewerFieldNumber {
		text, _ := protowire.ConsumeString(m.GetUnknown()[n:])
		object[newerFieldName], _ = json.Marshal(text) // Encoding a string cannot fail.
	}
}

// hideNewerField removes the extra field from JSON, so that protojson accepts the rest.
func hideNewerField(_ protoreflect.Message, object jsonObject) { delete(object, newerFieldName) }

// storeNewerField copies the extra field from JSON to the message that was decoded from it.
func storeNewerField(m protoreflect.Message, object jsonObject) {
	var text string
	if json.Unmarshal(object[newerFieldName], &text) == nil && m.IsValid() {
		m.SetUnknown(protowire.AppendString(protowire.AppendTag(nil, NewerFieldNumber, protowire.BytesType), text))
	}
}

// visitJSON calls visit for each object in the JSON form of m, passing the corresponding message. It returns the edited JSON.
func visitJSON(m protoreflect.Message, encoded json.RawMessage, visit func(protoreflect.Message, jsonObject)) json.RawMessage {
	var object jsonObject
	if json.Unmarshal(encoded, &object) != nil || object == nil {
		return encoded
	}
	if packed, ok := m.Interface().(*anypb.Any); ok {
		if inner, err := packed.UnmarshalNew(); err == nil {
			m = inner.ProtoReflect()
		}
	}
	for name, value := range object {
		switch field := fieldNamed(m.Descriptor(), name); {
		case field == nil || field.Message() == nil || field.IsMap():
		case field.IsList():
			object[name] = visitJSONItems(m, field, value, visit)
		default:
			object[name] = visitJSON(m.Get(field).Message(), value, visit)
		}
	}
	visit(m, object)
	edited, _ := json.Marshal(object) // This cannot fail, because object was just decoded.
	return edited
}

func visitJSONItems(
	m protoreflect.Message, field protoreflect.FieldDescriptor, encoded json.RawMessage, visit func(protoreflect.Message, jsonObject),
) json.RawMessage {
	var items []json.RawMessage
	if json.Unmarshal(encoded, &items) != nil {
		return encoded
	}
	list := m.Get(field).List()
	for i := range items {
		item := m.NewField(field).List().NewElement() // The list is empty when a request is visited before decoding.
		if i < list.Len() {
			item = list.Get(i)
		}
		items[i] = visitJSON(item.Message(), items[i], visit)
	}
	edited, _ := json.Marshal(items) // This cannot fail, because items was just decoded.
	return edited
}
