package emulatortest

import (
	"context"
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"
)

// An HTTP/1 server sets a read deadline in the past after each request, and then clears it. If the cleared
// deadline still fires, the server cancels the connection's context, and with it every later request on that connection.
func TestAReusedConnectionIsNeverCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		listener := NewListener()
		server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			time.Sleep(time.Millisecond)
			if r.Context().Err() != nil {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
		})}
		go func() { _ = server.Serve(listener) }() // It ends when the server is closed.
		defer server.Close()

		dial := func(ctx context.Context, _, _ string) (net.Conn, error) { return listener.DialContext(ctx) }
		client := &http.Client{Transport: &http.Transport{DialContext: dial}}
		defer client.CloseIdleConnections()
		for i := range 5000 {
			response, err := client.Get("http://127.0.0.1:1")
			if err != nil {
				t.Fatal(err)
			}
			response.Body.Close()
			if response.StatusCode != http.StatusOK {
				t.Fatalf("request %d was cancelled", i)
			}
		}
	})
}
