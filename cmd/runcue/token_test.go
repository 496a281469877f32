package main

import (
	"context"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/runcue/runcue/internal/emulator"
)

// A login is a metadata server that issues expired tokens, so that each call needs a new one.
type login struct {
	revoked  atomic.Bool
	refusals atomic.Int32
}

func (l *login) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case !strings.HasSuffix(r.URL.Path, "/token"):
		http.NotFound(w, r)
	case l.revoked.Load():
		l.refusals.Add(1)
		http.Error(w, "the account is disabled", http.StatusForbidden)
	default:
		fmt.Fprint(w, `{"access_token": "made-up", "token_type": "Bearer", "expires_in": -1}`)
	}
}

// applyWithLogin runs an apply of one public service over TLS, with tokens from the login.
func applyWithLogin(t *testing.T, e *emulator.Emulator, l *login, scheme string) (string, error) {
	if runtime.GOOS != "linux" {
		t.Skip("SSL_CERT_FILE is the way to trust the test's certificate")
	}
	metadata, server := httptest.NewServer(l), httptest.NewUnstartedServer(e)
	defer metadata.Close()
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()

	dir := t.TempDir()
	for name, text := range map[string]string{
		"ca.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
		"fleet.cue": `package p
			project: "acme-prod", projectNumber: "123456789012", region: "europe-west1"
			services: web: {invokers: ["allUsers"], template: containers: app: image: "web:1"}`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.Command("runcue", "apply", "--yes", "--endpoint", scheme+server.Listener.Addr().String(), filepath.Join(dir, "fleet.cue"))
	cmd.Env = []string{
		"HOME=" + dir, "PATH=" + os.Getenv("PATH"), "GCE_METADATA_HOST=" + metadata.Listener.Addr().String(),
		"SSL_CERT_FILE=" + filepath.Join(dir, "ca.pem"),
	}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func TestALoginThatEndsInMidRunIsNotBlamedOnGoogle(t *testing.T) {
	for transport, scheme := range map[string]string{"grpc": "", "rest": "https://"} {
		t.Run(transport, func(t *testing.T) {
			e, l := emulator.New(emulator.Config{}), &login{}
			defer e.Close()
			e.SetHook(func(context.Context, emulator.Call) error {
				l.revoked.Store(true)
				return nil
			})
			out, err := applyWithLogin(t, e, l, scheme)
			if err == nil || !strings.Contains(out, "failed web: the Google credentials gave no token (") ||
				!strings.Contains(out, "the account is disabled") || strings.Contains(out, "may still finish") {
				t.Errorf("%v\n%s", err, out)
			}
			if n := l.refusals.Load(); n != 1 {
				t.Errorf("a token was refused %d times, want once", n)
			}
		})
	}
}

func TestIAMOverTLSIsSignedOnEitherTransport(t *testing.T) {
	for _, switches := range []emulator.Switches{0, emulator.IAMNeedsREST} {
		e := emulator.New(emulator.Config{Switches: switches})
		t.Cleanup(e.Close)
		if out, err := applyWithLogin(t, e, &login{}, ""); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		calls := e.Calls()
		i := slices.IndexFunc(calls, func(call emulator.Call) bool { return call.Method == "SetIamPolicy" })
		if i < 0 || calls[i].REST != (switches != 0) || calls[i].Authorization != "Bearer made-up" {
			t.Errorf("switches %q: the calls were %+v", switches, calls)
		}
	}
}
