// Package check sends the HTTP requests of a canary's check to a service's URL. It may send an ID token,
// but never the access token.
package check

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/runcue/runcue/internal/google/transport"
)

// timeout bounds one request. It leaves time for an instance to start.
const timeout = 30 * time.Second

// A Client is safe for concurrent use.
type Client struct{ conn *transport.Conn }

// New returns a client that shares the connection's endpoint and credentials. It sends nothing.
func New(conn *transport.Conn) *Client { return &Client{conn} }

// Token returns an ID token for the audience, or "" for a plain-text endpoint. The audience must be the service's own
// URL, even when requesting a tag's URL.
func (c *Client) Token(ctx context.Context, audience string) (string, error) {
	if c.conn.Anonymous() {
		return "", nil
	}
	return c.conn.IDToken(ctx, audience)
}

// Get requests the URL once and returns the status code. It sends the token unless it is empty. It does not follow redirects.
func (c *Client) Get(ctx context.Context, url, token string) (int, error) {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(limited, http.MethodGet, url, nil)
	if err != nil || request.URL.Scheme != "https" {
		return 0, fmt.Errorf("%q is not an https URL", url)
	}
	if token != "" {
		// Cloud Run checks this header instead of Authorization, and removes the signature before the container sees the token.
		request.Header.Set("X-Serverless-Authorization", "Bearer "+token)
	}
	response, err := c.conn.Unauthenticated().RoundTrip(request)
	switch {
	case err == nil:
		response.Body.Close()
		return response.StatusCode, nil
	case ctx.Err() != nil:
		return 0, context.Cause(ctx)
	case limited.Err() != nil:
		return 0, fmt.Errorf("no answer from %s in %v", request.URL.Host, timeout)
	}
	return 0, fmt.Errorf("no answer from %s: %s", request.URL.Host, transport.OneLine(err.Error()))
}
