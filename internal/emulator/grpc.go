package emulator

import (
	"context"
	"net"
	"slices"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

// connKey is the context key of the connection that a call came on.
type connKey struct{}

// serveGRPC answers any gRPC method from the table that REST uses too.
func (e *Emulator) serveGRPC(_ any, stream grpc.ServerStream) error {
	ctx := stream.Context()
	fullName, _ := grpc.Method(ctx)
	service, name, _ := strings.Cut(strings.TrimPrefix(fullName, "/"), "/")
	i := slices.IndexFunc(e.methods, func(m *method) bool { return m.service == service && m.name == name })
	if i < 0 {
		return status.Errorf(codes.Unimplemented, "The emulator does not implement %s.", fullName)
	}
	header := func(key string) string { return strings.Join(metadata.ValueFromIncomingContext(ctx, key), ",") }
	call := &Call{Request: e.methods[i].request.New().Interface(), Authorization: header("authorization"), outsider: header(OutsiderHeader)}
	if err := stream.RecvMsg(call.Request); err != nil {
		return err
	}
	answer, err := e.dispatch(ctx, e.methods[i], call)
	if call.Fault == FaultDrop {
		dropConnection(ctx)
	}
	if err != nil {
		return err
	}
	return stream.SendMsg(answer)
}

// dropConnection closes the call's connection. Under someone else's HTTP server
// there is none to be had, and the call merely fails.
func dropConnection(ctx context.Context) {
	if conn, ok := ctx.Value(connKey{}).(net.Conn); ok {
		conn.Close()
	}
}
