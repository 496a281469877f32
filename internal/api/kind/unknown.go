package kind

import (
	"encoding/json"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// JSONFields holds, by name, the fields of one message that REST has shown and that the client library does not know.
// The message carries them as one unknown field, so they are copied and kept just as those from gRPC are.
type JSONFields map[string]json.RawMessage

// jsonFieldsNumber is in the range that protobuf reserves, so no API uses it.
const jsonFieldsNumber = protowire.FirstReservedNumber

// JSONFieldsOf returns those that the message carries, or nil.
func JSONFieldsOf(m protoreflect.Message) JSONFields {
	number, _, n := protowire.ConsumeTag(m.GetUnknown())
	if number != jsonFieldsNumber {
		return nil
	}
	encoded, _ := protowire.ConsumeBytes(m.GetUnknown()[n:])
	var fields JSONFields
	_ = json.Unmarshal(encoded, &fields) // StoreIn has encoded it
	return fields
}

// StoreIn makes the message carry the fields, if there are any.
func (f JSONFields) StoreIn(m protoreflect.Message) {
	if len(f) == 0 {
		return
	}
	encoded, _ := json.Marshal(f) // the values come from a decoder, so they are valid
	m.SetUnknown(protowire.AppendBytes(protowire.AppendTag(nil, jsonFieldsNumber, protowire.BytesType), encoded))
}
