package emulatortest

import (
	"context"
	"net"
	"sync"
	"testing"

	"github.com/runcue/runcue/internal/google/transport"
)

// Connect returns an in-memory plain-text connection for a Go test. It also works with a simulated clock. Pass the Serve
// method of an emulator or an HTTP server, which the test must close. The test fails if any other address is dialled.
func Connect(t *testing.T, serve func(net.Listener) error) *transport.Conn {
	const address = "127.0.0.1:1"
	listener := NewListener()
	go func() { _ = serve(listener) }() // It ends when the server is closed.
	dial := func(ctx context.Context, to string) (net.Conn, error) {
		if to != address {
			t.Errorf("dialled %s, which is not the endpoint", to)
		}
		return listener.DialContext(ctx)
	}
	conn, err := transport.Dial(t.Context(), transport.Options{Endpoint: "grpc://" + address, Dialer: dial}, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return conn
}

// A Listener makes in-memory connections. It replaces gRPC's bufconn, whose deadlines can still fire after they are cleared.
// An HTTP/1 server sets and clears a deadline after each request, so with bufconn the next request would sometimes fail.
type Listener struct {
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

// NewListener makes a listener. On a simulated clock, call it inside the bubble.
func NewListener() *Listener {
	return &Listener{conns: make(chan net.Conn), closed: make(chan struct{})}
}

// DialContext returns the client's end of a new connection, once the other end is accepted.
func (l *Listener) DialContext(ctx context.Context) (net.Conn, error) {
	client, server := net.Pipe()
	select {
	case l.conns <- server:
		return client, nil
	case <-l.closed:
		return nil, net.ErrClosed
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Accept waits for the next call of DialContext.
func (l *Listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

// Close rejects new connections. It does not close existing connections.
func (l *Listener) Close() error {
	l.once.Do(func() { close(l.closed) })
	return nil
}

// Addr returns a placeholder address.
func (*Listener) Addr() net.Addr { return &net.UnixAddr{Net: "memory"} }
