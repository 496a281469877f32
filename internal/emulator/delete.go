package emulator

import (
	"time"

	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"
)

type deleteRequest interface {
	proto.Message
	GetName() string
	GetEtag() string
	GetValidateOnly() bool
}

// deleteResource handles a request to delete a resource of any kind.
func deleteResource[R deleteRequest](e *Emulator, call *Call, request R) (*longrunningpb.Operation, error) {
	return e.delete(call.kind, request)
}

// delete starts a deletion. A rollout in progress fails.
func (e *Emulator) delete(k *kind, request deleteRequest) (*longrunningpb.Operation, error) {
	r, err := e.findWritable(k, request.GetName())
	if err != nil {
		return nil, err
	}
	if err := r.checkEtag(request.GetEtag()); err != nil {
		return nil, err
	}
	deleting := r.metadata
	deleting.generation++
	deleting.deleted = timestamppb.New(e.tick())
	view := r.render(r.spec, deleting)
	op := e.newOperation(view)
	answer, err := op.message()
	if err != nil || request.GetValidateOnly() {
		return answer, err
	}
	r.stopTimer()
	r.controller.discard()
	r.finishWaiting(status.Convert(k.errNotFound(r.address)))
	r.metadata, r.view = deleting, view
	e.operations[op.name] = op

	duration := e.config.rolloutTime(request.GetName())
	if duration <= 0 || !e.config.has(SlowDelete) {
		e.remove(r, op)
		return answer, nil
	}
	time.AfterFunc(duration, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.remove(r, op)
	})
	return answer, nil
}

// remove completes a deletion.
func (e *Emulator) remove(r *resource, op *operation) {
	delete(e.resources, r.address.name())
	e.deleted = append(e.deleted, r)
	op.finish(r.view, nil)
}
