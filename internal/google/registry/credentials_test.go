package registry_test

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/runcue/runcue/internal/emulator"
	"github.com/runcue/runcue/internal/google/registry"
	"github.com/runcue/runcue/internal/google/transport"
)

// logins holds the only user and password that each registry may receive. Other registries must be accessed anonymously.
var logins = map[string]string{
	"us-docker.pkg.dev": "oauth2accesstoken:made-up",
	"gcr.io":            "oauth2accesstoken:made-up",
	"eu.gcr.io":         "oauth2accesstoken:made-up",
	"ghcr.io":           "octo:docker-secret",
}

// withLogins puts a token endpoint in front of the emulator's registries, as real ones have.
func withLogins(t *testing.T, logins map[string]string) http.Handler {
	e := emulator.New(emulator.Config{})
	t.Cleanup(e.Close)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/token":
			user, password, _ := r.BasicAuth()
			if got := strings.TrimSuffix(user+":"+password, ":"); got != logins[r.Host] {
				t.Errorf("%s was sent %q, want %q", r.Host, got, logins[r.Host])
			}
			fmt.Fprint(w, `{"token": "session"}`)
		case r.Header.Get("Authorization") == "Bearer session":
			e.ServeHTTP(w, r)
		case r.Header.Get("Authorization") != "":
			t.Errorf("%s was sent %q", r.Host, r.Header.Get("Authorization"))
		default:
			w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm="https://%s/token"`, r.Host))
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
}

func writeFile(t *testing.T, name string, data []byte) string {
	file := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(file, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

// connectTo returns a client of the server, with an access token and with Docker's configuration.
func connectTo(t *testing.T, server *httptest.Server, dockerConfig string) *registry.Client {
	t.Cleanup(server.Close)
	t.Setenv("DOCKER_CONFIG", filepath.Dir(writeFile(t, "config.json", []byte(dockerConfig))))
	if server.TLS != nil {
		if runtime.GOOS != "linux" {
			t.Skip("SSL_CERT_FILE is the way to trust the test's certificate")
		}
		t.Setenv("SSL_CERT_FILE", writeFile(t, "ca.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	}
	conn, err := transport.Dial(t.Context(), transport.Options{Endpoint: server.URL, AccessToken: "made-up"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return registry.New(conn)
}

func TestEachRegistryGetsItsOwnCredentials(t *testing.T) {
	const dockerConfig = `{"auths": {"ghcr.io": {"username": "octo", "password": "docker-secret"}}}`
	c := connectTo(t, httptest.NewTLSServer(withLogins(t, logins)), dockerConfig)
	for _, host := range []string{"us-docker.pkg.dev", "gcr.io", "eu.gcr.io", "ghcr.io", "docker.io", "notgcr.io", "gcr.io.example.com"} {
		resolve(t, c, host+"/acme/web:1")
	}
}

func TestPlainTextLooksUpNoCredentials(t *testing.T) {
	c := connectTo(t, httptest.NewServer(withLogins(t, nil)), "not JSON")
	for host := range logins {
		resolve(t, c, host+"/acme/web:1")
	}
}

func TestBrokenDockerConfigNamesTheFix(t *testing.T) {
	c := connectTo(t, httptest.NewTLSServer(withLogins(t, logins)), "not JSON")
	resolve(t, c, image)
	_, err := c.Resolve(t.Context(), "ghcr.io/acme/web:1", unknown)
	if text := fmt.Sprint(err); !strings.Contains(text, "ghcr.io/acme/web:1") || !strings.Contains(text, `run "docker login ghcr.io"`) {
		t.Errorf("got %v", err)
	}
}
