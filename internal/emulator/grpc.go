package emulator

import (
	"cmp"
	"context"
	"net"
	"net/url"
	"slices"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

// connKey is the context key of the connection that a call came on.
type connKey struct{}

// serveGRPC handles every gRPC method, using the same method table as REST.
func (e *Emulator) serveGRPC(_ any, stream grpc.ServerStream) error {
	ctx := stream.Context()
	fullName, _ := grpc.Method(ctx)
	server, name, _ := strings.Cut(strings.TrimPrefix(fullName, "/"), "/")
	called := func(m *method) bool { return m.server == server && cmp.Or(m.grpcName, m.name) == name }
	i := slices.IndexFunc(e.methods, called)
	if i < 0 {
		return status.Errorf(codes.Unimplemented, "The emulator does not implement %s.", fullName)
	}
	m := e.methods[i]
	header := func(key string) string { return strings.Join(metadata.ValueFromIncomingContext(ctx, key), ",") }
	call := &Call{Request: m.handler.request.New().Interface(), Authorization: header("authorization"), outsider: header(OutsiderHeader)}
	if err := stream.RecvMsg(call.Request); err != nil {
		return err
	}
	// The Revisions server has each method once for services and once for worker pools. IAMPolicy has each for
	// subscriptions and for topics.
	shape := shapeOf(stringAt(call.Request.ProtoReflect(), m.nameField))
	if i := slices.IndexFunc(e.methods, func(m *method) bool { return called(m) && m.shape() == shape }); i >= 0 {
		m = e.methods[i]
	}
	if !e.routable(m, call, metadata.ValueFromIncomingContext(ctx, "x-goog-request-params")) {
		return errUnimplemented()
	}
	answer, err := e.dispatch(ctx, m, call)
	if call.Fault == FaultDrop {
		dropConnection(ctx)
	}
	if err != nil {
		return err
	}
	return stream.SendMsg(answer)
}

// routable reports whether Google's global endpoint would forward a gRPC call to its region, given the values of the
// routing header. A call that is not forwarded never reaches the API, so it is not logged and does not run the hook.
func (e *Emulator) routable(m *method, call *Call, routing []string) bool {
	isIAM := m.callType == getPolicyCall || m.callType == setPolicyCall
	if call.outsider != "" || !isIAM || m.isPubSub() {
		return true
	}
	params, _ := url.ParseQuery(strings.Join(routing, "&")) // a malformed header is treated as having no location
	region := parseAddress(stringAt(call.Request.ProtoReflect(), m.nameField)).region
	return params.Get("location") == region && !e.config.has(IAMNeedsREST)
}

// dropConnection closes the call's connection. If the emulator is a handler in another HTTP server, the connection is
// not available, so the call only returns an error.
func dropConnection(ctx context.Context) {
	if conn, ok := ctx.Value(connKey{}).(net.Conn); ok {
		conn.Close()
	}
}
