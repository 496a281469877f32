package emulator

import (
	"time"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// retention is the time between a deleted resource's deleteTime and its expireTime.
const retention = 30 * 24 * time.Hour

// A resource is the stored state of a service, job or worker pool. Responses share memory with spec and view, so those
// fields must be replaced rather than modified.
type resource struct {
	kind       *kind
	address    address
	controller controller

	spec      message // the writable fields, with defaults; nil until the first write is stored
	metadata  resourceMetadata
	view      message     // the whole resource, as a client sees it
	revisions []*revision // oldest first
	policy    *iampb.Policy
	// replacedPolicies holds the earlier policies that may still be enforced, oldest first.
	replacedPolicies []replacedPolicy

	waiting []*operation // operations that finish when the current rollout ends
	timer   *time.Timer  // ends the current rollout
	failure *failure     // why the last finished rollout failed, or nil
}

// resourceMetadata holds the fields that the server sets in the same way for every kind.
type resourceMetadata struct {
	uid, etag                      string
	creator, lastModifier          string
	generation, observedGeneration int64
	created, updated, deleted      *timestamppb.Timestamp
	reconciling                    bool
	terminalCondition              *runpb.Condition
}

// newResource returns a new resource. It does not store it.
func (e *Emulator) newResource(k *kind, a address) *resource {
	r := &resource{kind: k, address: a}
	r.controller = k.newController(e, r)
	return r
}

// render returns the resource as a client would see it with this spec and metadata.
func (r *resource) render(spec message, m resourceMetadata) message {
	view := proto.CloneOf(spec)
	setFields(view, map[protoreflect.Name]protoreflect.Value{
		"name":                protoreflect.ValueOfString(r.address.name()),
		"uid":                 protoreflect.ValueOfString(m.uid),
		"etag":                protoreflect.ValueOfString(m.etag),
		"creator":             protoreflect.ValueOfString(m.creator),
		"last_modifier":       protoreflect.ValueOfString(m.lastModifier),
		"generation":          protoreflect.ValueOfInt64(m.generation),
		"observed_generation": protoreflect.ValueOfInt64(m.observedGeneration),
		"create_time":         protoreflect.ValueOfMessage(m.created.ProtoReflect()),
		"update_time":         protoreflect.ValueOfMessage(m.updated.ProtoReflect()),
		"reconciling":         protoreflect.ValueOfBool(m.reconciling),
		"terminal_condition":  protoreflect.ValueOfMessage(m.terminalCondition.ProtoReflect()),
	})
	if m.deleted != nil {
		expires := timestamppb.New(m.deleted.AsTime().Add(retention))
		setFields(view, map[protoreflect.Name]protoreflect.Value{
			"delete_time": protoreflect.ValueOfMessage(m.deleted.ProtoReflect()),
			"expire_time": protoreflect.ValueOfMessage(expires.ProtoReflect()),
		})
	}
	r.controller.render(view)
	return view
}

// refresh rebuilds the view after the stored state has changed.
func (r *resource) refresh() { r.view = r.render(r.spec, r.metadata) }

// checkEtag rejects a stale etag. It accepts an empty etag.
func (r *resource) checkEtag(etag string) error {
	if etag != "" && etag != r.metadata.etag {
		return errStaleEtag(r.address.id, etag, r.metadata.etag)
	}
	return nil
}

// find returns the resource with that name.
func (e *Emulator) find(k *kind, name string) (*resource, error) {
	r := e.resources[name]
	if r == nil || r.kind != k {
		return nil, k.errNotFound(parseAddress(name))
	}
	return r, nil
}

// findWritable is like find, but treats a resource that is being deleted as not found.
func (e *Emulator) findWritable(k *kind, name string) (*resource, error) {
	r, err := e.find(k, name)
	if err == nil && r.metadata.deleted != nil {
		return nil, k.errNotFound(r.address)
	}
	return r, err
}

// getResource handles a request for one resource of any kind.
func getResource[R proto.Message](e *Emulator, call *Call, _ R) (message, error) {
	r, err := e.find(call.kind, call.Resource)
	if err != nil {
		return nil, err
	}
	return r.view, nil
}
