package transport

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/auth/credentials"
	"cloud.google.com/go/compute/metadata"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const loginHint = `run "gcloud auth application-default login", or set GOOGLE_APPLICATION_CREDENTIALS or GOOGLE_OAUTH_ACCESS_TOKEN`

// A fixedToken is an access token that the user obtained elsewhere.
type fixedToken string

func (t fixedToken) Token(context.Context) (*auth.Token, error) {
	return &auth.Token{Value: string(t), Type: "Bearer"}, nil
}

// A tokenError is a failure to get an access token. The call that needed the token was never sent.
type tokenError struct{ cause error }

func (e tokenError) Error() string {
	return fmt.Sprintf("the Google credentials gave no token (%s); %s", OneLine(e.cause.Error()), loginHint)
}

// GRPCStatus makes gRPC return the error unchanged. Without this method, gRPC would keep only the error's text.
func (e tokenError) GRPCStatus() *status.Status { return status.New(codes.Unauthenticated, e.Error()) }

// tokenErrorProvider wraps each error from its provider in a tokenError. Otherwise the error would look like a
// rejection by the server over gRPC, and like a failed connection over REST.
type tokenErrorProvider struct{ provider auth.TokenProvider }

func (m tokenErrorProvider) Token(ctx context.Context) (*auth.Token, error) {
	token, err := m.provider.Token(ctx)
	if err != nil {
		return nil, tokenError{err}
	}
	return token, nil
}

// findCredentials finds credentials and fetches a token to verify them. An expired login is then reported once, rather
// than as a failure of every call.
func findCredentials(ctx context.Context, accessToken string, scopes []string) (*auth.Credentials, error) {
	if token := strings.TrimSpace(accessToken); token != "" {
		if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
			return nil, errors.New(`GOOGLE_OAUTH_ACCESS_TOKEN is not one token; set it to the output of "gcloud auth print-access-token"`)
		}
		return auth.NewCredentials(&auth.CredentialsOptions{TokenProvider: fixedToken(token)}), nil
	}

	const variable = "GOOGLE_APPLICATION_CREDENTIALS"
	found, err := credentials.DetectDefault(&credentials.DetectOptions{
		Scopes: scopes, UseSelfSignedJWT: true, Logger: slog.New(slog.DiscardHandler),
	})
	// Do not include the library's error. It can quote the variable or the file, and either may contain a key.
	_, unreadable := errors.AsType[*os.PathError](err)
	switch {
	case unreadable:
		return nil, fmt.Errorf("cannot read the credentials file; set %s to the path of a key file, or unset it", variable)
	case err != nil && os.Getenv(variable) != "":
		return nil, fmt.Errorf("the file that %s names is not a valid credentials file; replace it, or unset the variable", variable)
	case err != nil:
		return nil, errors.New("no Google credentials found; " + loginHint)
	}

	limited, cancel := context.WithTimeout(ctx, tokenTimeout)
	defer cancel()
	_, err = found.Token(limited)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if _, noAccount := errors.AsType[metadata.NotDefinedError](err); noAccount {
		return nil, errors.New("no Google credentials found; " + loginHint)
	}
	if err != nil {
		return nil, tokenError{err}
	}
	found.TokenProvider = tokenErrorProvider{found.TokenProvider}
	return found, nil
}
