package main

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/runcue/runcue/internal/emulator"
)

// TestPathToGoogle takes the path that leads to Google Cloud, with TLS and
// credentials, but to a server on loopback and with a made-up key.
func TestPathToGoogle(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("SSL_CERT_FILE is the way to trust the test's certificate")
	}
	const account = "deployer@acme-prod.iam.gserviceaccount.com"
	dir := t.TempDir()
	write := func(name string, data []byte) string {
		file := filepath.Join(dir, name)
		if err := os.WriteFile(file, data, 0o600); err != nil {
			t.Fatal(err)
		}
		return file
	}
	metadata := httptest.NewServer(http.NotFoundHandler())
	defer metadata.Close()
	key := serviceAccountKey(t, account, metadata.URL)
	keyFile := write("key.json", key)
	write("fleet.cue", []byte(`package p
project: "acme-prod", region: "europe-west1"
services: web: template: containers: app: {image: "web:1", env: SELF: services.web.#url}`))

	signed := func(header string) bool {
		parts := strings.Split(header, ".")
		claims, _ := base64.RawURLEncoding.DecodeString(parts[min(1, len(parts)-1)])
		return strings.HasPrefix(header, "Bearer ") && strings.Contains(string(claims), account)
	}
	for _, c := range []struct {
		name, scheme, env string
		untrusted         bool
		authorized        func(header string) bool
		failure           string
	}{
		{name: "key over gRPC", env: "GOOGLE_APPLICATION_CREDENTIALS=" + keyFile, authorized: signed},
		{name: "key over REST", scheme: "https://", env: "GOOGLE_APPLICATION_CREDENTIALS=" + keyFile, authorized: signed},
		{name: "token", env: "GOOGLE_OAUTH_ACCESS_TOKEN=made-up\n", authorized: func(h string) bool { return h == "Bearer made-up" }},
		{name: "plain text sends none", scheme: "http://", env: "GOOGLE_OAUTH_ACCESS_TOKEN=made-up", authorized: func(h string) bool { return h == "" }},
		{name: "no credentials", env: "A=", failure: "no Google credentials found; run"},
		{name: "a key where its path belongs", env: "GOOGLE_APPLICATION_CREDENTIALS=" + string(key), failure: "cannot read the credentials file"},
		{name: "untrusted server", env: "GOOGLE_OAUTH_ACCESS_TOKEN=made-up", untrusted: true, failure: "set SSL_CERT_FILE"},
	} {
		t.Run(c.name, func(t *testing.T) {
			e := emulator.New(emulator.Config{})
			defer e.Close()
			server := httptest.NewUnstartedServer(e)
			defer server.Close()
			env := []string{c.env, "HOME=" + dir, "PATH=" + os.Getenv("PATH"), "GCE_METADATA_HOST=" + metadata.Listener.Addr().String()}
			if c.scheme == "http://" {
				server.Start()
			} else {
				server.EnableHTTP2 = true
				server.StartTLS()
			}
			if server.TLS != nil && !c.untrusted {
				env = append(env, "SSL_CERT_FILE="+write("ca.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
			}

			cmd := exec.Command("runcue", "apply", "--yes", "--verbose", "--endpoint", c.scheme+server.Listener.Addr().String(), dir)
			cmd.Env = env
			out, err := cmd.CombinedOutput()
			if (err != nil) != (c.failure != "") || !strings.Contains(string(out), c.failure) {
				t.Fatalf("%v\n%s", err, out)
			}
			for _, credential := range []string{"made-up", "PRIVATE KEY", "eyJ"} {
				if strings.Contains(string(out), credential) {
					t.Errorf("a credential was printed:\n%s", out)
				}
			}
			// The project's number, a list, a create and a wait.
			if calls := len(e.Calls()); c.failure == "" && calls != 4 || c.failure != "" && calls != 0 {
				t.Errorf("%d calls arrived", calls)
			}
			for _, call := range e.Calls() {
				if !c.authorized(call.Authorization) {
					t.Errorf("%s came with %q", call.Method, call.Authorization)
				}
			}
		})
	}
}

func serviceAccountKey(t *testing.T, account, tokenURL string) []byte {
	private, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	key, err := json.Marshal(map[string]string{
		"type": "service_account", "project_id": "acme-prod", "client_email": account, "private_key_id": "1", "token_uri": tokenURL,
		"private_key": string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(private)})),
	})
	if err != nil {
		t.Fatal(err)
	}
	return key
}
