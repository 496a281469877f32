package meaning

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"strconv"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"
)

// A Type is the type of a Value.
type Type int

// The types.
const (
	Absent    Type = iota
	Text           // also an enum, a duration or a long integer, which JSON holds as text
	File           // an inline source file that was given in base64
	List           // a list of strings
	SecretRef      // an env var's reference to Secret Manager
	Traffic
	True
	False
	Other // a number, or a message whose presence matters
)

// A Value is the old or the new value in a Difference.
type Value struct {
	Type Type
	// JSON is the API's form, and nil if the value is absent.
	JSON json.RawMessage
	// Texts holds the items of a List. A Text or a File is one item.
	Texts   []string
	Secret  *runpb.SecretKeySelector // of a SecretRef
	Targets []*runpb.TrafficTarget   // of Traffic
}

// TextValue returns a value of type Text.
func TextValue(text string) Value {
	return Value{Type: Text, JSON: encode(text), Texts: []string{text}}
}

// FileValue returns a value of type File.
func FileValue(content []byte) Value {
	return Value{Type: File, JSON: encode(content), Texts: []string{string(content)}}
}

// ListValue returns a value of type List.
func ListValue(texts []string) Value { return Value{Type: List, JSON: encode(texts), Texts: texts} }

// BoolValue returns a value of type True or False.
func BoolValue(b bool) Value {
	if b {
		return Value{Type: True, JSON: encode(b)}
	}
	return Value{Type: False, JSON: encode(b)}
}

// NumberValue returns a value of type Other.
func NumberValue(n int32) Value { return otherValue(n) }

// DurationValue returns a value of type Text, such as "300s".
func DurationValue(d time.Duration) Value { return messageValue(durationpb.New(d)) }

func otherValue[T any](v T) Value { return Value{Type: Other, JSON: encode(v)} }

// Present reports whether there is a value.
func (v Value) Present() bool { return v.Type != Absent }

// typed converts the leaf to a Value. The zero leaf converts to an absent Value.
func (l leaf) typed() Value {
	switch v := l.value.Interface().(type) {
	case nil:
		return Value{}
	case string:
		if l.isSourceFile() {
			return sourceValue(v)
		}
		return TextValue(v)
	case bool:
		return BoolValue(v)
	case int64:
		return TextValue(strconv.FormatInt(v, 10))
	case protoreflect.List:
		return ListValue(texts(v))
	case protoreflect.Message:
		return messageValue(v.Interface())
	case protoreflect.EnumNumber:
		if known := l.field.Enum().Values().ByNumber(v); known != nil {
			return TextValue(string(known.Name()))
		}
	}
	return otherValue(l.value.Interface())
}

func (l leaf) isSourceFile() bool {
	return l.field.Parent().Name() == "SourceFile" && l.field.Name() == "content"
}

// text returns the value of a string or an env var, and "" for any other leaf.
func (l leaf) text() string {
	switch v := l.value.Interface().(type) {
	case string:
		if l.isSourceFile() {
			return sourceValue(v).Texts[0]
		}
		return v
	case protoreflect.Message:
		env, _ := v.Interface().(*runpb.EnvVar)
		return env.GetValue()
	}
	return ""
}

// sourceValue decodes a base64 source file, so that credentials in it can be detected and hidden.
func sourceValue(text string) Value {
	content, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return TextValue(text)
	}
	return Value{Type: File, JSON: encode(text), Texts: []string{string(content)}}
}

// messageValue converts a message to a Value. An env var becomes its literal value or its valueSource.
func messageValue(m proto.Message) Value {
	switch m := m.(type) {
	case *runpb.EnvVar:
		switch source := m.GetValueSource(); {
		case source == nil:
			return TextValue(m.GetValue())
		case source.GetSecretKeyRef() == nil:
			return otherValue(encodeMessage(source))
		default:
			return Value{Type: SecretRef, JSON: encodeMessage(source), Secret: source.GetSecretKeyRef()}
		}
	case *durationpb.Duration:
		return TextValue(string(bytes.Trim(encodeMessage(m), `"`)))
	}
	return otherValue(encodeMessage(m))
}

func texts(list protoreflect.List) []string {
	all := make([]string, list.Len())
	for i := range all {
		all[i] = list.Get(i).String()
	}
	return all
}

// encode returns compact JSON without escaping <, > and &. A value that JSON cannot represent, such as NaN, becomes null.
func encode[T any](v T) json.RawMessage {
	var b bytes.Buffer
	e := json.NewEncoder(&b)
	e.SetEscapeHTML(false)
	if err := e.Encode(v); err != nil {
		return json.RawMessage("null")
	}
	return bytes.TrimSpace(b.Bytes())
}

// encodeMessage returns the message as JSON. It compacts the output with encode, because protojson varies its white space.
func encodeMessage(m proto.Message) json.RawMessage {
	data, _ := protojson.Marshal(m) // on an error data is nil, which encodes as null
	return encode(json.RawMessage(data))
}
