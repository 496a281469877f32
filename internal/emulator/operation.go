package emulator

import (
	"context"
	"fmt"
	"path"
	"time"

	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/anypb"
)

// An operation is the long-running operation of one write.
type operation struct {
	name string
	view message // the resource as accepted, and later its final state
	err  *status.Status
	done chan struct{}
	// endsEmpty is set if the finished operation has only a name, with no metadata, response or error.
	endsEmpty bool
}

func (e *Emulator) newOperation(view message) *operation {
	e.operationCount++
	name := parseAddress(view.GetName()).location() + "/operations/" + uuid(fmt.Sprint("operation ", e.operationCount))
	return &operation{name: name, view: view, done: make(chan struct{})}
}

func (op *operation) finish(view message, err *status.Status) {
	op.view, op.err = view, err
	close(op.done)
}

func (op *operation) message() (*longrunningpb.Operation, error) {
	view, err := anypb.New(op.view)
	if err != nil {
		return nil, err
	}
	answer := &longrunningpb.Operation{Name: op.name, Metadata: view}
	select {
	case <-op.done:
		if op.endsEmpty {
			return &longrunningpb.Operation{Name: op.name, Done: true}, nil
		}
		answer.Done = true
		answer.Result = &longrunningpb.Operation_Response{Response: view}
		if op.err != nil {
			answer.Result = &longrunningpb.Operation_Error{Error: op.err.Proto()}
		}
	default:
	}
	return answer, nil
}

func (e *Emulator) getOperation(_ *Call, request *longrunningpb.GetOperationRequest) (*longrunningpb.Operation, error) {
	op := e.operations[request.GetName()]
	if op == nil {
		return nil, status.Error(codes.NotFound, path.Base(request.GetName()))
	}
	return op.message()
}

func (e *Emulator) waitOperation(
	ctx context.Context, call *Call, request *longrunningpb.WaitOperationRequest,
) (*longrunningpb.Operation, error) {
	if e.config.has(NoWaitOperation) && call.outsider == "" {
		return nil, errUnimplemented()
	}
	e.mu.Lock()
	op := e.operations[request.GetName()]
	e.mu.Unlock()
	if op != nil && (!e.config.has(WaitReturnsAtOnce) || call.outsider != "") {
		var timeout <-chan time.Time
		if request.GetTimeout() != nil {
			timeout = time.After(request.GetTimeout().AsDuration())
		}
		if err := e.await(ctx, op.done, timeout); err != nil {
			return nil, err
		}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.getOperation(call, &longrunningpb.GetOperationRequest{Name: request.GetName()})
}
