package document

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/secret"
)

// FromMessage returns the message in the API's JSON form, with fields in the
// order of their declaration and map keys sorted. Its nodes have no position.
func FromMessage(m proto.Message) (*Node, error) {
	data, err := protojson.Marshal(m)
	if err != nil {
		return nil, err
	}
	docs, _, err := parseJSON("", string(data))
	if err != nil {
		return nil, err
	}
	for n := range docs[0].All() {
		n.Pos = diag.Pos{}
	}
	return docs[0], nil
}

// A Decoder decodes the nodes of one resource and collects diagnostics.
type Decoder struct {
	Service string
	Diags   diag.List
}

// Mismatch reports that the node's value is not valid for its field. want describes a valid value.
func (d *Decoder) Mismatch(n *Node, want string) {
	got := fmt.Sprintf("%.60q", n.Text)
	switch {
	case n.Is(List):
		got = "a list"
	case n.Is(Map):
		got = "a mapping"
	case Placeholder(n.Text) != "":
		got = "the placeholder " + Placeholder(n.Text) + "; fill it in first"
	case mayContainCredential(n):
		got = "text"
	}
	d.Diags.Errorf(RuleValue, n.Pos, d.Service, "%s must be %s, not %s", n.Name, want, got)
}

// mayContainCredential reports whether the node's text could be a credential.
// It is true for any text under valueFrom or valueSource, because the env var's name is not available here.
func mayContainCredential(n *Node) bool {
	return n.Name == "valueFrom" || n.Name == "valueSource" || len(secret.Find(n.Name, n.Text)) > 0
}

// Drop reports that the node is left out, and why.
func (d *Decoder) Drop(n *Node, format string, args ...any) {
	d.Diags.Warnf(RuleDropped, n.Pos, d.Service, format, args...)
}

// Bool reads a boolean as YAML 1.1 may write it, quoted or not.
func (d *Decoder) Bool(n *Node) (value, ok bool) {
	switch strings.ToLower(strings.TrimSpace(n.Scalar())) {
	case "true", "yes", "on":
		return true, true
	case "false", "no", "off":
		return false, true
	}
	d.Mismatch(n, "true or false")
	return false, false
}

// Message decodes n, which is in the API's JSON form, into m.
// A string field accepts any scalar, and a number or boolean field accepts a quoted value.
func (d *Decoder) Message(n *Node, m proto.Message) { d.message(n, m.ProtoReflect()) }

func (d *Decoder) message(n *Node, m protoreflect.Message) bool {
	if m.Descriptor().ParentFile().Package() == "google.protobuf" {
		err := protojson.Unmarshal([]byte(n.JSON()), m.Interface())
		if err != nil {
			d.Mismatch(n, "a "+strings.ToLower(string(m.Descriptor().Name()))+" as the API writes it")
		}
		return err == nil
	}
	if !n.Is(Map) {
		d.Mismatch(n, "a mapping")
		return false
	}
	fields := m.Descriptor().Fields()
	for _, f := range n.Fields {
		fd := fields.ByJSONName(f.Key)
		if fd == nil {
			fd = fields.ByTextName(f.Key)
		}
		switch {
		case fd == nil:
			d.unknown(n, f.Value, m.Descriptor())
		case f.Value.Is(Null):
		case conflicting(m, fd) != nil:
			d.Diags.Errorf(RuleValue, f.Value.Pos, d.Service,
				"%s cannot be set together with %s; remove one", fd.JSONName(), conflicting(m, fd).JSONName())
		default:
			d.field(f.Value, m, fd)
		}
	}
	return true
}

// conflicting returns the field of the same oneof whose value would be lost by setting fd, or nil.
func conflicting(m protoreflect.Message, fd protoreflect.FieldDescriptor) protoreflect.FieldDescriptor {
	if fd.ContainingOneof() == nil {
		return nil
	}
	other := m.WhichOneof(fd.ContainingOneof())
	if other == nil || m.Get(other).Equal(protoreflect.ValueOfString("")) {
		return nil
	}
	return other
}

func (d *Decoder) field(n *Node, m protoreflect.Message, fd protoreflect.FieldDescriptor) {
	switch {
	case fd.IsMap() && !n.Is(Map):
		d.Mismatch(n, "a mapping")
	case fd.IsMap():
		entries := m.Mutable(fd).Map()
		for _, f := range n.Fields {
			if v, ok := d.value(f.Value, fd.MapValue(), entries.NewValue()); ok {
				entries.Set(protoreflect.ValueOfString(f.Key).MapKey(), v)
			}
		}
	case fd.IsList() && !n.Is(List):
		d.Mismatch(n, "a list")
	case fd.IsList():
		list := m.Mutable(fd).List()
		for _, item := range n.Items {
			if v, ok := d.value(item, fd, list.NewElement()); ok {
				list.Append(v)
			}
		}
	default:
		if v, ok := d.value(n, fd, m.NewField(fd)); ok {
			m.Set(fd, v)
		}
	}
}

// value decodes one value of the field's type. If the type is a message, it is decoded into blank.
func (d *Decoder) value(n *Node, fd protoreflect.FieldDescriptor, blank protoreflect.Value) (protoreflect.Value, bool) {
	text := strings.TrimSpace(n.Scalar())
	var want string
	switch fd.Kind() {
	case protoreflect.MessageKind:
		return blank, d.message(n, blank.Message())
	case protoreflect.BoolKind:
		b, ok := d.Bool(n)
		return protoreflect.ValueOfBool(b), ok
	case protoreflect.StringKind:
		if !n.Is(List) && !n.Is(Map) {
			return protoreflect.ValueOfString(n.Text), true
		}
		want = "text in quotes"
	case protoreflect.Int32Kind:
		if i, err := strconv.ParseInt(text, base(text, fd), 32); err == nil {
			return protoreflect.ValueOfInt32(int32(i)), true
		}
		want = "a 32-bit integer"
	case protoreflect.Int64Kind:
		if i, err := strconv.ParseInt(text, 10, 64); err == nil {
			return protoreflect.ValueOfInt64(i), true
		}
		want = "an integer"
	case protoreflect.FloatKind:
		if f, err := strconv.ParseFloat(text, 32); err == nil && !math.IsNaN(f) && !math.IsInf(f, 0) {
			return protoreflect.ValueOfFloat32(float32(f)), true
		}
		want = "a number"
	case protoreflect.EnumKind:
		values := fd.Enum().Values()
		var names []string
		for i := range values.Len() {
			v := values.Get(i)
			if text == string(v.Name()) || text == strconv.Itoa(int(v.Number())) {
				return protoreflect.ValueOfEnum(v.Number()), true
			}
			names = append(names, string(v.Name()))
		}
		want = "one of " + strings.Join(names[1:], ", ")
	default:
		want = "a value of type " + fd.Kind().String() + ", which cannot be imported"
	}
	d.Mismatch(n, want)
	return blank, false
}

// base returns the base argument for strconv.ParseInt. A leading zero means octal only in a file mode.
func base(text string, fd protoreflect.FieldDescriptor) int {
	if strings.HasSuffix(string(fd.Name()), "mode") || strings.ContainsAny(text, "xo_") {
		return 0
	}
	return 10
}
