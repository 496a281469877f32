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

const deployerAccount = "deployer@acme-prod.iam.gserviceaccount.com"

// A loginCase is one combination of transport and credentials.
type loginCase struct {
	name, scheme, env string
	untrusted         bool
	authorized        func(header string) bool
	failure           string
}

// TestPathToGoogle tests the code that connects to Google Cloud, with TLS and credentials.
// It uses a server on loopback and a fake key.
func TestPathToGoogle(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("SSL_CERT_FILE is the way to trust the test's certificate")
	}
	metadata := httptest.NewServer(http.NotFoundHandler())
	defer metadata.Close()
	key := serviceAccountKey(t, deployerAccount, metadata.URL)
	withKey := "GOOGLE_APPLICATION_CREDENTIALS=" + writeTemp(t, "key.json", key)
	const withToken = "GOOGLE_OAUTH_ACCESS_TOKEN=made-up"

	for _, c := range []loginCase{
		{name: "key over gRPC", env: withKey, authorized: signedByDeployer},
		{name: "key over REST", scheme: "https://", env: withKey, authorized: signedByDeployer},
		{name: "token", env: withToken + "\n", authorized: func(h string) bool { return h == "Bearer made-up" }},
		{name: "plain text sends none", scheme: "http://", env: withToken, authorized: func(h string) bool { return h == "" }},
		{name: "no credentials", env: "A=", failure: "no Google credentials found; run"},
		{name: "a key where its path belongs", env: "GOOGLE_APPLICATION_CREDENTIALS=" + string(key), failure: "cannot read the credentials file"},
		{name: "untrusted server", env: withToken, untrusted: true, failure: "set SSL_CERT_FILE"},
	} {
		t.Run(c.name, func(t *testing.T) {
			e := emulator.New(emulator.Config{})
			defer e.Close()
			out, err := c.apply(t, e, metadata.Listener.Addr().String())
			c.checkOutput(t, out, err)
			c.checkCalls(t, e.Calls())
		})
	}
}

// apply serves the emulator on loopback, and applies a fleet of one service to it.
func (c loginCase) apply(t *testing.T, e *emulator.Emulator, metadataHost string) (string, error) {
	dir := filepath.Dir(writeTemp(t, "fleet.cue", []byte(`package p
project: "acme-prod", region: "europe-west1"
services: web: template: containers: app: {image: "web:1", env: SELF: services.web.#url}
services: web: template: containers: app: env: KEY: {secret: "key", version: "1"}
services: web: template: serviceAccount: "web@acme-prod.iam.gserviceaccount.com"`)))
	server := httptest.NewUnstartedServer(e)
	defer server.Close()
	if c.scheme == "http://" {
		server.Start()
	} else {
		server.EnableHTTP2 = true
		server.StartTLS()
	}

	cmd := exec.Command("runcue", "apply", "--yes", "--verbose", "--endpoint", c.scheme+server.Listener.Addr().String(), dir)
	cmd.Env = []string{c.env, "HOME=" + dir, "PATH=" + os.Getenv("PATH"), "GCE_METADATA_HOST=" + metadataHost}
	if server.TLS != nil && !c.untrusted {
		certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
		cmd.Env = append(cmd.Env, "SSL_CERT_FILE="+writeTemp(t, "ca.pem", certificate))
	}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (c loginCase) checkOutput(t *testing.T, out string, err error) {
	if (err != nil) != (c.failure != "") || !strings.Contains(out, c.failure) {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, credential := range []string{"made-up", "PRIVATE KEY", "eyJ"} {
		if strings.Contains(out, credential) {
			t.Errorf("a credential was printed:\n%s", out)
		}
	}
}

func (c loginCase) checkCalls(t *testing.T, calls []emulator.Call) {
	want := 8 // the project's number, a list, the image, the secret, the account, actAs, a create and a wait
	if c.failure != "" {
		want = 0
	}
	if len(calls) != want {
		t.Fatalf("%d calls arrived, want %d", len(calls), want)
	}
	for _, call := range calls {
		authorized := c.authorized(call.Authorization)
		if call.Method == "HeadManifest" { // Docker Hub must not get Google's credentials
			authorized = call.Authorization == ""
		}
		if !authorized {
			t.Errorf("%s came with %q", call.Method, call.Authorization)
		}
	}
}

func signedByDeployer(header string) bool {
	parts := strings.Split(header, ".")
	claims, _ := base64.RawURLEncoding.DecodeString(parts[min(1, len(parts)-1)])
	return strings.HasPrefix(header, "Bearer ") && strings.Contains(string(claims), deployerAccount)
}

// writeTemp writes a file in a new temporary directory, and returns its path.
func writeTemp(t *testing.T, name string, data []byte) string {
	file := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(file, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return file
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
