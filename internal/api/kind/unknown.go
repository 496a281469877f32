package kind

import (
	"encoding/json"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// JSONFields holds the fields of a message that a REST response contained but the client library does not know, by name.
// They are stored in the message as a single unknown field, so they are copied and preserved like unknown fields from gRPC.
type JSONFields map[string]json.RawMessage

// jsonFieldsNumber is in the range that protobuf reserves, so no API uses it.
const jsonFieldsNumber = protowire.FirstReservedNumber

// JSONFieldsOf returns the JSONFields stored in m, or nil.
func JSONFieldsOf(m protoreflect.Message) JSONFields {
	number, _, n := protowire.ConsumeTag(m.GetUnknown())
	if number != jsonFieldsNumber {
		return nil
	}
	encoded, _ := protowire.ConsumeBytes(m.GetUnknown()[n:])
	var fields JSONFields
	_ = json.Unmarshal(encoded, &fields) // StoreIn wrote valid JSON
	return fields
}

// StoreIn stores the fields in m. It does nothing if there are none.
func (f JSONFields) StoreIn(m protoreflect.Message) {
	if len(f) == 0 {
		return
	}
	encoded, _ := json.Marshal(f) // the values come from a decoder, so they are valid
	m.SetUnknown(protowire.AppendBytes(protowire.AppendTag(nil, jsonFieldsNumber, protowire.BytesType), encoded))
}
