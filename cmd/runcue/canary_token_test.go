package main

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/runcue/runcue/internal/emulator"
)

// madeUpIDToken returns an unsigned JWT.
func madeUpIDToken(audience string) string {
	encode := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
	return encode(`{"alg":"RS256"}`) + "." + encode(fmt.Sprintf(`{"aud":%q,"exp":4102444800}`, audience)) + "." + encode("made-up")
}

// serveIdentity acts as a metadata server that issues access tokens and ID tokens.
func serveIdentity(w http.ResponseWriter, r *http.Request) {
	switch {
	case strings.HasSuffix(r.URL.Path, "/token"):
		fmt.Fprintf(w, `{"access_token": "made-up", "token_type": "Bearer", "expires_in": %.0f}`, time.Hour.Seconds())
	case strings.HasSuffix(r.URL.Path, "/identity"):
		fmt.Fprint(w, madeUpIDToken(r.URL.Query().Get("audience")))
	default:
		http.NotFound(w, r)
	}
}

// releaseOverTLS deploys a service with the fields, and then deploys a canary of it.
// It returns the output and error of the second apply, and leaves that apply's calls in the emulator.
func releaseOverTLS(t *testing.T, e *emulator.Emulator, fields string, env ...string) (string, error) {
	if runtime.GOOS != "linux" {
		t.Skip("SSL_CERT_FILE is the way to trust the test's certificate")
	}
	t.Cleanup(e.Close)
	metadata, server := httptest.NewServer(http.HandlerFunc(serveIdentity)), httptest.NewUnstartedServer(e)
	defer metadata.Close()
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	ca := writeTemp(t, "ca.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))

	apply := func(image string) (string, error) {
		fleet := writeTemp(t, "fleet.cue", fmt.Appendf(nil, `package p
project: "acme-prod", projectNumber: "123456789012", region: "europe-west1"
services: web: {template: containers: app: image: %q, canary: check: path: "/ready", %s}`, image, fields))
		cmd := exec.Command("runcue", "apply", "--yes", "--verbose", "--endpoint", server.Listener.Addr().String(), fleet)
		cmd.Env = slices.Concat(env, []string{
			"HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH"), "GCE_METADATA_HOST=" + metadata.Listener.Addr().String(), "SSL_CERT_FILE=" + ca,
		})
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	if out, err := apply("web:1"); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	e.ResetCalls()
	return apply("web:2")
}

func callsOf(e *emulator.Emulator, methods ...string) []emulator.Call {
	return slices.DeleteFunc(e.Calls(), func(call emulator.Call) bool { return !slices.Contains(methods, call.Method) })
}

// wantChecks verifies that the new revision answered a check, and that each check carried the token and no other credential.
func wantChecks(t *testing.T, e *emulator.Emulator, token string) {
	t.Helper()
	checks := callsOf(e, "Check")
	if len(checks) == 0 || checks[len(checks)-1].Revision != "web-00002-bcd" {
		t.Errorf("the checks were %+v", checks)
	}
	for _, call := range checks {
		if call.Token != token || call.Authorization != "" {
			t.Errorf("a check came with %q and %q, want only %q", call.Token, call.Authorization, token)
		}
	}
}

const accessTokenOnly = "GOOGLE_OAUTH_ACCESS_TOKEN=made-up"

func TestAPrivateCanaryIsCheckedWithATokenForItsService(t *testing.T) {
	for _, switches := range []emulator.Switches{0, emulator.AllSwitches} {
		e := emulator.New(emulator.Config{RequireIDTokens: true, Switches: switches})
		out, err := releaseOverTLS(t, e, "")
		if err != nil || strings.Contains(out, "eyJ") {
			t.Fatalf("%v\n%s", err, out)
		}
		wantChecks(t, e, madeUpIDToken(e.Service("projects/acme-prod/locations/europe-west1/services/web").GetUri()))
	}
}

func TestAPrivateCanaryWithoutATokenIsRefusedBeforeAnyWrite(t *testing.T) {
	e := emulator.New(emulator.Config{RequireIDTokens: true})
	out, err := releaseOverTLS(t, e, "", accessTokenOnly)
	for _, part := range []string{"fleet.cue:3:", "its check needs an ID token", "set GOOGLE_APPLICATION_CREDENTIALS", "[canary-check]"} {
		if err == nil || !strings.Contains(out, part) {
			t.Errorf("want an error with %q, got %v\n%s", part, err, out)
		}
	}
	if calls := callsOf(e, "UpdateService", "SetIamPolicy", "Check"); len(calls) > 0 {
		t.Errorf("it went on to %+v", calls)
	}
}

func TestAPublicCanaryNeedsNoToken(t *testing.T) {
	for _, fields := range []string{`invokers: ["allUsers"]`, "invokerIamDisabled: true"} {
		e := emulator.New(emulator.Config{RequireIDTokens: true})
		if out, err := releaseOverTLS(t, e, fields, accessTokenOnly); err != nil {
			t.Fatalf("%s: %v\n%s", fields, err, out)
		}
		wantChecks(t, e, "")
	}
}
