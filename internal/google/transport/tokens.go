package transport

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/auth/credentials"
	"cloud.google.com/go/auth/credentials/idtoken"
)

// tokenTimeout bounds the wait for a token.
const tokenTimeout = 20 * time.Second

// A credentialsFile holds the fields that runcue needs from a credentials file.
type credentialsFile struct {
	Type             credentials.CredType `json:"type"`
	ImpersonationURL string               `json:"service_account_impersonation_url"`
}

// fileOf parses the file that the credentials came from. It returns the zero value for a fixed token or the metadata server.
func fileOf(found *auth.Credentials) credentialsFile {
	var file credentialsFile
	_ = json.Unmarshal(found.JSON(), &file) // The library has already parsed it.
	return file
}

// issuedTokens returns a provider of access tokens issued by Google. For API calls, a service account key signs its
// own tokens, which saves a request. Registries are not known to accept self-signed tokens.
func issuedTokens(found *auth.Credentials, scopes []string) (auth.TokenProvider, error) {
	if fileOf(found).Type != credentials.ServiceAccount {
		return found, nil
	}
	options := &credentials.DetectOptions{Scopes: scopes, Logger: slog.New(slog.DiscardHandler)}
	issued, err := credentials.NewCredentialsFromJSON(credentials.ServiceAccount, found.JSON(), options)
	if err != nil {
		return nil, tokenError{err}
	}
	return tokenErrorProvider{issued}, nil
}

// Anonymous reports whether the endpoint is plain text, so that no credential may be looked up or sent.
func (c *Conn) Anonymous() bool { return c.endpoint.plain }

// AccessToken returns an access token. Send it only to Google's registries. The connection must not be anonymous.
func (c *Conn) AccessToken(ctx context.Context) (string, error) {
	provider, err := c.issuedTokens()
	if err != nil {
		return "", err
	}
	return fetchToken(ctx, provider)
}

// IDToken returns a token that proves to the audience who is calling. The connection must not be anonymous.
func (c *Conn) IDToken(ctx context.Context, audience string) (string, error) {
	provider, err := c.idTokens(audience)
	if err != nil {
		return "", err
	}
	token, err := fetchToken(ctx, provider)
	switch {
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case err != nil:
		return "", errNoIDToken(err)
	}
	return token, nil
}

func (c *Conn) idTokens(audience string) (auth.TokenProvider, error) {
	const impersonate = `run "gcloud auth application-default login --impersonate-service-account ACCOUNT"`
	file := fileOf(c.credentials)
	switch {
	case strings.TrimSpace(c.options.AccessToken) != "":
		return nil, errors.New("GOOGLE_OAUTH_ACCESS_TOKEN gives no ID token; " +
			"unset it, and set GOOGLE_APPLICATION_CREDENTIALS to a service account's credentials")
	case file.Type == credentials.AuthorizedUser, file.Type == credentials.ExternalAccountAuthorizedUser:
		return nil, errors.New("a person's credentials give no ID token for a service; " + impersonate)
	case file.Type == credentials.ExternalAccount && file.ImpersonationURL == "":
		return nil, errors.New("federated credentials give no ID token without a service account; " +
			"name one in their configuration, such as service_account of google-github-actions/auth")
	}

	options := &idtoken.Options{Audience: audience, Logger: slog.New(slog.DiscardHandler)}
	var provider auth.TokenProvider
	var err error
	if file.Type == "" {
		provider, err = idtoken.NewCredentials(options)
	} else {
		// Pass the file explicitly. The library's own lookup would prefer the metadata server to gcloud's file.
		provider, err = idtoken.NewCredentialsFromJSON(file.Type, c.credentials.JSON(), options)
	}
	if err != nil {
		return nil, errNoIDToken(err)
	}
	return provider, nil
}

func errNoIDToken(cause error) error {
	return fmt.Errorf("the Google credentials gave no ID token (%s); use a service account's, and if it is impersonated, "+
		"grant the caller roles/iam.serviceAccountOpenIdTokenCreator on it", OneLine(cause.Error()))
}

func fetchToken(ctx context.Context, provider auth.TokenProvider) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, tokenTimeout)
	defer cancel()
	token, err := provider.Token(ctx)
	if err != nil {
		return "", err
	}
	return token.Value, nil
}
