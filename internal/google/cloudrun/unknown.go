package cloudrun

import (
	"context"
	"encoding/json"
	"maps"

	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	"github.com/googleapis/gax-go/v2"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/google/transport"
)

// A restCollection preserves fields that are newer than the client library. The library preserves them over gRPC but
// discards them over REST, so an update would otherwise erase them from the resource.
type restCollection struct {
	collection
	kind *kind.Kind
}

func (c restCollection) get(ctx context.Context, id addr.ID) (kind.Root, error) {
	var bodies transport.Bodies
	live, err := c.collection.get(transport.WithBodies(ctx, &bodies), id)
	if err == nil {
		keepUnknown(live.ProtoReflect(), bodies.Response)
	}
	return live, err
}

func (c restCollection) list(ctx context.Context, l addr.Location, size int, token string, into *listing) (string, error) {
	var bodies transport.Bodies
	before := len(into.resources)
	next, err := c.collection.list(transport.WithBodies(ctx, &bodies), l, size, token, into)
	page, items := into.resources[before:], itemsOf(fieldsOf(bodies.Response)[c.kind.Collection])
	for i := range min(len(page), len(items)) {
		keepUnknown(page[i].ProtoReflect(), items[i])
	}
	return next, err
}

func (c restCollection) write(ctx context.Context, id addr.ID, w *kind.Write, validateOnly bool) (string, kind.Root, error) {
	restore := func(body []byte) ([]byte, error) { return restoreUnknown(w.Object.ProtoReflect(), body) }
	return c.collection.write(transport.WithBodies(ctx, &transport.Bodies{EditRequest: restore}), id, w, validateOnly)
}

func (c restCollection) GetOperation(
	ctx context.Context, r *longrunningpb.GetOperationRequest, options ...gax.CallOption,
) (*longrunningpb.Operation, error) {
	return c.operation(ctx, func(ctx context.Context) (*longrunningpb.Operation, error) {
		return c.collection.GetOperation(ctx, r, options...)
	})
}

func (c restCollection) WaitOperation(
	ctx context.Context, r *longrunningpb.WaitOperationRequest, options ...gax.CallOption,
) (*longrunningpb.Operation, error) {
	return c.operation(ctx, func(ctx context.Context) (*longrunningpb.Operation, error) {
		return c.collection.WaitOperation(ctx, r, options...)
	})
}

// operation calls read and preserves the unknown fields of the resource in the response, because the next write may be
// planned from that resource.
func (c restCollection) operation(
	ctx context.Context, read func(context.Context) (*longrunningpb.Operation, error),
) (*longrunningpb.Operation, error) {
	var bodies transport.Bodies
	op, err := read(transport.WithBodies(ctx, &bodies))
	if settled := c.kind.New(); err == nil && op.GetResponse().UnmarshalTo(settled) == nil {
		keepUnknown(settled.ProtoReflect(), fieldsOf(bodies.Response)["response"])
		err = op.GetResponse().MarshalFrom(settled)
	}
	return op, err
}

// fieldsOf returns the fields of a JSON object, and nil for any other value.
func fieldsOf(object json.RawMessage) (fields kind.JSONFields) {
	_ = json.Unmarshal(object, &fields)
	return fields
}

// itemsOf returns the items of a JSON array, and nil for any other value.
func itemsOf(array json.RawMessage) (items []json.RawMessage) {
	_ = json.Unmarshal(array, &items)
	return items
}

// keepUnknown stores the JSON fields that m's type does not define in m. It does the same for nested messages.
func keepUnknown(m protoreflect.Message, object json.RawMessage) {
	unknown, known := kind.JSONFields{}, m.Descriptor().Fields()
	for name, value := range fieldsOf(object) {
		fd := known.ByJSONName(name)
		if fd == nil {
			fd = known.ByTextName(name)
		}
		switch {
		case name == "@type":
		case fd == nil:
			unknown[name] = value
		case !hasMessages(m, fd):
		case fd.IsList():
			list, items := m.Get(fd).List(), itemsOf(value)
			for i := range min(list.Len(), len(items)) {
				keepUnknown(list.Get(i).Message(), items[i])
			}
		default:
			keepUnknown(m.Get(fd).Message(), value)
		}
	}
	unknown.StoreIn(m)
}

// restoreUnknown adds the fields that keepUnknown stored in m to m's JSON form.
func restoreUnknown(m protoreflect.Message, object json.RawMessage) (_ json.RawMessage, err error) {
	fields := fieldsOf(object)
	if fields == nil { // not an object; a duration, for example, is a string
		return object, nil
	}
	for name, value := range fields {
		switch fd := m.Descriptor().Fields().ByJSONName(name); {
		case fd == nil || !hasMessages(m, fd):
		case fd.IsList():
			fields[name], err = restoreUnknownInItems(m.Get(fd).List(), itemsOf(value))
		default:
			fields[name], err = restoreUnknown(m.Get(fd).Message(), value)
		}
		if err != nil {
			return nil, err
		}
	}
	maps.Copy(fields, kind.JSONFieldsOf(m))
	return json.Marshal(fields)
}

func restoreUnknownInItems(list protoreflect.List, items []json.RawMessage) (_ json.RawMessage, err error) {
	for i := range min(list.Len(), len(items)) {
		if items[i], err = restoreUnknown(list.Get(i).Message(), items[i]); err != nil {
			return nil, err
		}
	}
	return json.Marshal(items)
}

// hasMessages reports whether the field is set to a message, or to a list of them.
func hasMessages(m protoreflect.Message, fd protoreflect.FieldDescriptor) bool {
	return fd.Message() != nil && !fd.IsMap() && m.Has(fd)
}
