package emulatortest

import (
	"context"
	"net"
	"sync"
	"testing"

	"github.com/runcue/runcue/internal/google/transport"
)

// Connect gives a Go test a plain-text connection in memory, which also works on a simulated clock. Serve is the
// method of an emulator or of an HTTP server, which the test closes. The test fails if any other address is dialled.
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

// A Listener makes connections in memory. It stands in for gRPC's bufconn, where a deadline can still strike after
// it has been cleared. An HTTP/1 server sets and clears one after each request, so the next one would fail at times.
type Listener struct {
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

// NewListener makes a listener. On a simulated clock, call it inside the bubble.
func NewListener() *Listener {
	return &Listener{conns: make(chan net.Conn), closed: make(chan struct{})}
}

// DialContext gives the client's end of a new connection, once the other end is accepted.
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

// Close refuses new connections, and leaves the open ones.
func (l *Listener) Close() error {
	l.once.Do(func() { close(l.closed) })
	return nil
}

// Addr gives an address that means nothing.
func (*Listener) Addr() net.Addr { return &net.UnixAddr{Net: "memory"} }
