package transport

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	"google.golang.org/api/googleapi"
)

// GetJSON sends one authenticated GET request for a path of the API, and decodes the response. Call it from the
// function passed to Do, Once or Pages.
func (c *Caller) GetJSON(ctx context.Context, path string, answer any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.URL()+path, nil)
	if err != nil {
		return err
	}
	return c.sendJSON(request, answer)
}

// PostJSON is like GetJSON, for a POST of the body.
func (c *Caller) PostJSON(ctx context.Context, path string, body, answer any) error {
	encoded, err := json.Marshal(body)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.URL()+path, bytes.NewReader(encoded))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	return c.sendJSON(request, answer)
}

func (c *Caller) sendJSON(request *http.Request, answer any) error {
	request.Host = c.api.Host // This differs from the URL's host only on loopback.
	response, err := c.conn.signed.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if err := googleapi.CheckResponse(response); err != nil {
		return err
	}
	return json.NewDecoder(response.Body).Decode(answer)
}

// Unauthenticated returns the transport for hosts that are not Google's APIs, such as registries and services. It adds
// no credentials. If the endpoint is on loopback, every request goes there, with the real host in its Host header.
func (c *Conn) Unauthenticated() http.RoundTripper { return unsigned{c} }

type unsigned struct{ conn *Conn }

func (u unsigned) RoundTrip(request *http.Request) (*http.Response, error) {
	options, e := u.conn.options, u.conn.endpoint
	sent := request.Clone(request.Context())
	sent.Header.Set("User-Agent", options.UserAgent)
	if e.loopback {
		sent.Host = request.URL.Host
		sent.URL.Scheme, sent.URL.Host = e.scheme(), e.address
	}

	start, status := time.Now(), "no answer"
	response, err := u.conn.pool.RoundTrip(sent)
	if err == nil {
		response.Request = request
		status = strconv.Itoa(response.StatusCode)
	}
	if options.Trace != nil {
		// Omit the query, because a redirect's query may contain a signature.
		options.Trace(Call{request.Method, request.URL.Host + request.URL.EscapedPath(), time.Since(start), status})
	}
	return response, err
}
