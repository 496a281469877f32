package emulator

import (
	"context"
	"errors"
	"time"

	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

// OutsiderHeader identifies a call from someone other than the client under test. Its value is the caller's account.
// Such calls are not logged, and they bypass the hook, latency, faults, quotas and access checks.
const OutsiderHeader = "x-emulator-outsider"

// A Call is one request that the emulator received.
type Call struct {
	// Method is the gRPC method name, such as "UpdateService" or "GetProject". Cloud Scheduler's method names would clash
	// with Cloud Run's, so "Job" is replaced by "Schedule", as in "ListSchedules". Pub/Sub's IAM methods are named
	// GetTopicPolicy, SetTopicPolicy, GetSubscriptionPolicy and SetSubscriptionPolicy. The HTTP-only methods are
	// ListLogEntries, ListTimeSeries, HeadManifest, GetManifest, GetBlob and Check.
	// The lookups, also HTTP-only, are GetSecretVersion, GetServiceAccount, TestAccountPermissions, GetSQLInstance and GetConnector.
	Method string
	// Resource is the full name of the call's target: the new resource for a create, the parent for a list, and the
	// operation's resource for a poll. For a registry call it is the tagged image name, even if the request used a digest.
	Resource string
	// Request is the decoded request. It must not be modified. It is nil for HTTP-only methods.
	Request proto.Message
	// REST is false for gRPC.
	REST bool
	// Authorization is the value of the Authorization header.
	Authorization string
	// Time is when the call arrived.
	Time time.Time
	// Status is the response status, or nil while the call is in progress.
	Status *status.Status
	// Fault is the fault that was injected, if any.
	Fault Fault
	// Path, Token and Revision are set only for a Check. They hold the requested path, the bearer token, and the revision
	// that served the request, if any.
	Path, Token, Revision string

	outsider string // the value of OutsiderHeader
	kind     *kind  // nil for operations, projects, schedules and Pub/Sub
}

// account returns the caller's account as the API sees it.
func (c *Call) account() string {
	if c.outsider != "" {
		return c.outsider
	}
	return "deployer@" + parseAddress(c.Resource).project + ".iam.gserviceaccount.com"
}

// A Hook runs before a call takes effect, on the call's goroutine and with no lock held. It may block and may use the
// emulator. If it returns a Fault, that fault is injected into the call. Any other error is returned to the client.
type Hook func(ctx context.Context, call Call) error

// SetHook replaces the hook. Nil removes it.
func (e *Emulator) SetHook(hook Hook) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.hook = hook
}

// Calls returns the calls since the last ResetCalls, in order of arrival.
func (e *Emulator) Calls() []Call {
	e.mu.Lock()
	defer e.mu.Unlock()
	calls := make([]Call, len(e.calls))
	for i, call := range e.calls {
		calls[i] = *call
	}
	return calls
}

// ResetCalls empties the log of calls.
func (e *Emulator) ResetCalls() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.calls = nil
}

// dispatch handles a decoded gRPC or REST call and returns its response.
func (e *Emulator) dispatch(ctx context.Context, m *method, call *Call) (proto.Message, error) {
	name := stringAt(call.Request.ProtoReflect(), m.nameField)
	if shapeOf(name) != m.shape() {
		return nil, errInvalid(m.nameField, "must have the form "+m.shape())
	}
	call.Resource = m.resourceOf(call.Request)
	e.mu.Lock()
	if op := e.operations[name]; op != nil && call.outsider == "" {
		call.Resource = op.view.GetName()
	}
	e.mu.Unlock()

	var answer proto.Message
	err := e.receive(ctx, m, call, func() (err error) {
		answer, err = m.handler.serve(e, ctx, call)
		return err
	})
	if op, ok := answer.(*longrunningpb.Operation); ok && err == nil && call.outsider == "" && e.config.has(BareOperations) {
		op.Metadata = nil
	}
	return answer, err
}

// receive logs a call and applies the configured latency. It calls serve unless the call is rejected first.
func (e *Emulator) receive(ctx context.Context, m *method, call *Call, serve func() error) error {
	call.Method, call.kind = m.name, m.kind
	call.Time = time.Now()
	if call.outsider != "" {
		return serve()
	}

	e.mu.Lock()
	if !e.config.DiscardCalls {
		e.calls = append(e.calls, call)
	}
	hook := e.hook
	e.mu.Unlock()

	err := e.answer(ctx, m, call, hook, serve)
	if interrupted := e.sleep(ctx, e.config.Latency/2); interrupted != nil {
		err = interrupted
	}
	result := statusOf(err)
	e.mu.Lock()
	defer e.mu.Unlock()
	call.Status = result
	return result.Err()
}

// statusOf converts err to a status. It never returns nil, because a nil Call.Status means that the call is in progress.
func statusOf(err error) *status.Status {
	if err == nil {
		return status.New(codes.OK, "")
	}
	if known, ok := status.FromError(err); ok {
		return known
	}
	return status.FromContextError(err)
}

// answer serves the call, unless the hook, a fault, a Problem or the quota rejects it first.
func (e *Emulator) answer(ctx context.Context, m *method, call *Call, hook Hook, serve func() error) error {
	if err := e.sleep(ctx, e.config.Latency/2); err != nil {
		return err
	}
	var fault Fault
	if hook != nil {
		err := hook(ctx, *call)
		asked, isFault := errors.AsType[Fault](err)
		if err != nil && !isFault {
			return err
		}
		fault = asked
	}
	if err := e.admit(m, call, fault); err != nil {
		return err
	}
	err := serve()
	if call.Fault == FaultLostAnswer {
		return errUnavailable()
	}
	return err
}

// admit applies faults, access checks and quotas. It returns nil if the call may reach its handler.
func (e *Emulator) admit(m *method, call *Call, fault Fault) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if fault == "" {
		fault = e.drawFault(m, call)
	}
	call.Fault = fault
	if err := e.inject(m, call); err != nil {
		return err
	}
	if m.callType == registryCall || m.callType == checkCall { // Registries and service URLs are not behind Google's API front end.
		return nil
	}
	if err := e.checkAccess(m, call); err != nil {
		return err
	}
	return e.spendQuota(m, call)
}
