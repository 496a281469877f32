package conformance

import (
	"time"

	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"
)

// waitTimeout is the timeout sent in a WaitOperation request. It is well below callTimeout.
const waitTimeout = 20 * time.Second

func (p *probe) tryWait(operation string) (*longrunningpb.Operation, error) {
	return p.services.WaitOperation(p.ctx, &longrunningpb.WaitOperationRequest{Name: operation, Timeout: durationpb.New(waitTimeout)})
}

func askSupersededAborts(p *probe) answer {
	p.createService(hello("1"))
	overtaken := p.startUpdate(hello("2"))
	if _, err := p.tryUpdate(hello("3")); err != nil {
		return neither("a write during a rollout %s", outcomeOf(err))
	}
	if p.operation(overtaken).GetResponse() != nil {
		return inconclusive("the first rollout had ended before the second write arrived")
	}
	result := status.FromProto(p.endedOperation(overtaken).GetError())
	switch result.Code() {
	case codes.OK:
		return off("the overtaken operation succeeded")
	case codes.Aborted:
		return on("the overtaken operation ended with Aborted")
	}
	return neither("the overtaken operation ended with %s", describe(result.Err()))
}

func askNoWaitOperation(p *probe) answer {
	_, err := p.tryWait(p.startService(hello("1")))
	switch status.Code(err) {
	case codes.OK:
		return off("WaitOperation answered")
	case codes.Unimplemented:
		return on("WaitOperation answered Unimplemented")
	}
	return neither("WaitOperation %s", outcomeOf(err))
}

func askWaitReturnsAtOnce(p *probe) answer {
	operation := p.startService(hello("1"))
	if p.operation(operation).GetDone() {
		return inconclusive("the rollout had ended before there was time to wait")
	}
	begin := time.Now()
	op, err := p.tryWait(operation)
	took := time.Since(begin)
	if status.Code(err) == codes.Unimplemented {
		return inconclusive("there is no WaitOperation")
	}
	p.check(err)
	switch {
	case op.GetDone():
		return off("it waited for the end of the rollout")
	case took > waitTimeout-time.Second:
		return off("it waited for its timeout")
	case took < 2*time.Second:
		return on("it answered at once, before the rollout had ended")
	}
	return neither("it answered after %v of %v, before the rollout had ended", took.Round(time.Second), waitTimeout)
}

// acceptedService creates the service and returns the operation's metadata, or nil if there is none.
func acceptedService(p *probe) *runpb.Service {
	op, err := p.services.CreateService(p.ctx, p.createRequest(hello("1")))
	if err != nil {
		p.fail(err)
		return nil
	}
	accepted, err := op.Metadata()
	p.check(err)
	return accepted
}

func askBareOperations(p *probe) answer {
	if acceptedService(p) == nil {
		return on("the operation has no metadata")
	}
	return off("the operation's metadata is the service")
}

func askEarlyURLs(p *probe) answer {
	accepted := acceptedService(p)
	if accepted == nil {
		accepted = p.service()
	}
	switch {
	case accepted.GetObservedGeneration() > 0:
		return inconclusive("the rollout had ended before the service was first seen")
	case len(accepted.GetUrls()) > 0:
		return on("urls is there before the first rollout ends")
	}
	return off("urls is empty until the first rollout ends")
}

func askSlowDelete(p *probe) answer {
	p.createService(hello("1"))
	p.check(aService.delete(p.ctx, p.clients, p.name()))
	s, err := p.services.GetService(p.ctx, &runpb.GetServiceRequest{Name: p.name()})
	if isNotFound(err) {
		return off("the service was gone at the next read")
	}
	p.check(err)
	if s.GetDeleteTime() == nil {
		return neither("the service read back without deleteTime")
	}
	return on("the service read back with deleteTime")
}
