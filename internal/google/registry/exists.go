package registry

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	remotetransport "github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

var (
	// ErrDenied means that the registry does not let the caller read the image, or that there are no credentials for it.
	ErrDenied = errors.New("the registry refused the request")
	// ErrThrottled means that the registry's rate limit has been reached.
	ErrThrottled = errors.New("the registry's rate limit has been reached")
)

// Exists reports whether the registry has the image. It sends a HEAD request, which Docker Hub does not count as a pull.
// It returns false without an error only if the registry has answered that request with 404.
// After a 429, it sends nothing more to that registry.
func (c *Client) Exists(ctx context.Context, image string) (bool, error) {
	reference, err := name.ParseReference(image)
	if err != nil {
		return false, err
	}
	host := reference.Context().RegistryStr()
	if _, throttled := c.throttled.Load(host); throttled {
		return false, ErrThrottled
	}
	login, err := c.signIn(ctx, reference.Context().Registry)
	if err != nil {
		return false, ErrDenied
	}
	_, err = remote.Head(reference, remote.WithContext(ctx), remote.WithAuth(login), remote.WithTransport(c.conn.Unauthenticated()),
		remote.WithRetryBackoff(backoff), remote.WithRetryStatusCodes(http.StatusBadGateway, http.StatusServiceUnavailable))
	refusal, ok := errors.AsType[*remotetransport.Error](err)
	if !ok {
		return err == nil, err
	}
	switch refusal.StatusCode {
	case http.StatusUnauthorized, http.StatusForbidden:
		return false, ErrDenied
	case http.StatusTooManyRequests:
		c.throttled.Store(host, true)
		return false, ErrThrottled
	case http.StatusNotFound: // This says nothing about the image if it comes from the ping or the token service.
		if refusal.Request != nil && strings.Contains(refusal.Request.URL.Path, "/manifests/") {
			return false, nil
		}
	}
	return false, err
}
