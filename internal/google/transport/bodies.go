package transport

import (
	"bytes"
	"context"
	"io"
	"net/http"
)

// Bodies provides access to the JSON request and response of one call made by a Google REST client.
type Bodies struct {
	// EditRequest, if set, returns the body to send in place of the library's.
	EditRequest func([]byte) ([]byte, error)
	// Response holds the response body after the call returns.
	Response []byte
}

type bodiesKey struct{}

// WithBodies returns a context that attaches b to the call made with it.
func WithBodies(ctx context.Context, b *Bodies) context.Context {
	return context.WithValue(ctx, bodiesKey{}, b)
}

// bodyTransport edits the request and captures the response if the request's context has a Bodies.
type bodyTransport struct{ next http.RoundTripper }

func (t bodyTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	bodies, wanted := request.Context().Value(bodiesKey{}).(*Bodies)
	if !wanted {
		return t.next.RoundTrip(request)
	}
	if bodies.EditRequest != nil && request.Body != nil {
		var err error
		if request, err = edited(request, bodies.EditRequest); err != nil {
			return nil, err
		}
	}
	response, err := t.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if bodies.Response, err = readAndClose(response.Body); err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(bodies.Response))
	return response, nil
}

func edited(request *http.Request, edit func([]byte) ([]byte, error)) (*http.Request, error) {
	body, err := readAndClose(request.Body)
	if err != nil {
		return nil, err
	}
	if body, err = edit(body); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	sent := request.Clone(request.Context())
	sent.ContentLength, sent.GetBody = int64(len(body)), open
	sent.Body, err = open()
	return sent, err
}

func readAndClose(body io.ReadCloser) ([]byte, error) {
	defer body.Close()
	return io.ReadAll(body)
}
