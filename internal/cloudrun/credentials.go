package cloudrun

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/auth/credentials"
	"cloud.google.com/go/compute/metadata"
	run "cloud.google.com/go/run/apiv2"
)

const loginHint = `run "gcloud auth application-default login", or set GOOGLE_APPLICATION_CREDENTIALS or GOOGLE_OAUTH_ACCESS_TOKEN`

// A fixedToken is an access token that the user obtained elsewhere.
type fixedToken string

func (t fixedToken) Token(context.Context) (*auth.Token, error) {
	return &auth.Token{Value: string(t), Type: "Bearer"}, nil
}

// findCredentials returns credentials that have just produced a token, so that
// an expired login is reported as such, and not as a failure of every call.
func findCredentials(ctx context.Context, accessToken string) (*auth.Credentials, error) {
	if token := strings.TrimSpace(accessToken); token != "" {
		if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
			return nil, errors.New(`GOOGLE_OAUTH_ACCESS_TOKEN is not one token; set it to the output of "gcloud auth print-access-token"`)
		}
		return auth.NewCredentials(&auth.CredentialsOptions{TokenProvider: fixedToken(token)}), nil
	}

	const variable = "GOOGLE_APPLICATION_CREDENTIALS"
	found, err := credentials.DetectDefault(&credentials.DetectOptions{
		Scopes: run.DefaultAuthScopes(), UseSelfSignedJWT: true, Logger: slog.New(slog.DiscardHandler),
	})
	// The library's errors can quote the variable or the file, and either may hold a key.
	_, unreadable := errors.AsType[*os.PathError](err)
	switch {
	case unreadable:
		return nil, fmt.Errorf("cannot read the credentials file; set %s to the path of a key file, or unset it", variable)
	case err != nil && os.Getenv(variable) != "":
		return nil, fmt.Errorf("the file that %s names is not a valid credentials file; replace it, or unset the variable", variable)
	case err != nil:
		return nil, errors.New("no Google credentials found; " + loginHint)
	}

	limited, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	if _, err = found.Token(limited); ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if _, noAccount := errors.AsType[metadata.NotDefinedError](err); noAccount {
		return nil, errors.New("no Google credentials found; " + loginHint)
	}
	if err != nil {
		return nil, fmt.Errorf("the Google credentials gave no token (%s); %s", oneLine(err.Error()), loginHint)
	}
	return found, nil
}
