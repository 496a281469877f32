package registry

import (
	"context"
	"fmt"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"

	"github.com/runcue/runcue/internal/google/transport"
)

// A signInError is a failure to find credentials, so no request was sent to the registry. Its message ends with the fix.
type signInError struct{ error }

// isGoogle reports whether a registry may be given Google's access token.
func isGoogle(host string) bool {
	host = strings.ToLower(host)
	return host == "gcr.io" || strings.HasSuffix(host, ".gcr.io") || strings.HasSuffix(host, ".pkg.dev")
}

// signIn finds the credentials for a registry.
func (c *Client) signIn(ctx context.Context, registry name.Registry) (authn.Authenticator, error) {
	switch {
	case c.conn.Anonymous():
		return authn.Anonymous, nil
	case isGoogle(registry.RegistryStr()):
		token, err := c.conn.AccessToken(ctx)
		return &authn.Basic{Username: "oauth2accesstoken", Password: token}, err
	}
	login, err := c.askDocker(ctx, registry)
	if err != nil {
		return nil, fmt.Errorf(`cannot read Docker's credentials (%s); run "docker login %s", or fix Docker's config.json`,
			transport.OneLine(err.Error()), registry)
	}
	return login, nil
}

// askDocker reads Docker's keychain. This may run a credential helper, which cannot be cancelled and may hang.
// Concurrent lookups for one registry therefore share a single run, and each stops waiting when its ctx is done.
func (c *Client) askDocker(ctx context.Context, registry name.Registry) (authn.Authenticator, error) {
	answer := c.signIns.DoChan(registry.RegistryStr(), func() (any, error) { return authn.DefaultKeychain.Resolve(registry) })
	select {
	case result := <-answer:
		login, _ := result.Val.(authn.Authenticator)
		return login, result.Err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
