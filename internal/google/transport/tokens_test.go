package transport

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cloud.google.com/go/auth"
)

const audience = "https://web-123456789012.us-east1.run.app"

func idTokenFor(audience string) string {
	return "e30." + base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"aud": %q, "exp": 9999999999}`, audience)) + ".c2ln"
}

// exchangeAssertion is Google's token endpoint, for an assertion that a key has signed.
func exchangeAssertion(w http.ResponseWriter, r *http.Request) {
	_, rest, _ := strings.Cut(r.FormValue("assertion"), ".")
	encoded, _, _ := strings.Cut(rest, ".")
	payload, _ := base64.RawURLEncoding.DecodeString(encoded) // If this fails, decoding the JSON fails too.
	var claims struct {
		Audience string `json:"target_audience"`
	}
	switch err := json.Unmarshal(payload, &claims); {
	case err != nil:
		http.Error(w, err.Error(), http.StatusBadRequest)
	case claims.Audience != "":
		fmt.Fprintf(w, `{"id_token": %q}`, idTokenFor(claims.Audience))
	default:
		fmt.Fprint(w, `{"access_token": "issued", "expires_in": 3600}`)
	}
}

// mockGoogle serves the token endpoint and the metadata server on loopback, and hides all other credentials.
func mockGoogle(t *testing.T) *httptest.Server {
	const account = "/computeMetadata/v1/instance/service-accounts/default/"
	mux := http.NewServeMux()
	mux.HandleFunc("/token", exchangeAssertion)
	mux.HandleFunc(account+"token", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"access_token": "issued", "expires_in": 3600}`)
	})
	mux.HandleFunc(account+"identity", func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, idTokenFor(r.FormValue("audience"))) })
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	t.Setenv("GCE_METADATA_HOST", server.Listener.Addr().String())
	for _, variable := range []string{"HOME", "APPDATA", "CLOUDSDK_CONFIG"} {
		t.Setenv(variable, t.TempDir())
	}
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", "")
	t.Setenv("GOOGLE_AUTH_TRUST_BOUNDARY_ENABLED", "")
	return server
}

func useMadeUpKey(t *testing.T, tokenURL string) {
	private, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	encoded := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(private)})
	key := fmt.Appendf(nil, `{"type": "service_account", "client_email": "ci@acme.iam.gserviceaccount.com",
		"token_uri": %q, "private_key": %q}`, tokenURL, encoded)
	file := filepath.Join(t.TempDir(), "key.json")
	if err := os.WriteFile(file, key, 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", file)
}

func dialWithTLS(t *testing.T, accessToken string) *Conn {
	conn, err := Dial(t.Context(), Options{Endpoint: "127.0.0.1:1", AccessToken: accessToken}, []string{"scope"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return conn
}

func TestServiceAccountGivesBothTokens(t *testing.T) {
	for _, source := range []string{"key", "metadata server"} {
		t.Run(source, func(t *testing.T) {
			google := mockGoogle(t)
			if source == "key" {
				useMadeUpKey(t, google.URL+"/token")
			}
			conn := dialWithTLS(t, "")
			if token, err := conn.AccessToken(t.Context()); token != "issued" {
				t.Errorf("the access token is %q, %v", token, err)
			}
			if token, err := conn.IDToken(t.Context(), audience); token != idTokenFor(audience) {
				t.Errorf("the ID token is %q, %v", token, err)
			}
		})
	}
}

// wantFix checks that an error is one line with the fix, and holds no credential.
func wantFix(t *testing.T, err error, fix string) {
	t.Helper()
	text := fmt.Sprint(err)
	if !strings.Contains(text, fix) || strings.Contains(text, "\n") || strings.Contains(text, "eyJ") || strings.Contains(text, "made-up") {
		t.Errorf("got %q, want one line with %q", text, fix)
	}
}

func TestRefusedKeyNamesTheFix(t *testing.T) {
	useMadeUpKey(t, mockGoogle(t).URL+"/nowhere")
	conn := dialWithTLS(t, "")
	_, err := conn.AccessToken(t.Context())
	wantFix(t, err, loginHint)
	_, err = conn.IDToken(t.Context(), audience)
	wantFix(t, err, "roles/iam.serviceAccountOpenIdTokenCreator")
}

func TestCredentialsWithoutIDTokenNameTheFix(t *testing.T) {
	mockGoogle(t)
	_, err := dialWithTLS(t, "made-up").IDToken(t.Context(), audience)
	wantFix(t, err, "unset it, and set GOOGLE_APPLICATION_CREDENTIALS")
	for file, fix := range map[string]string{
		`{"type": "authorized_user", "refresh_token": "made-up"}`: "--impersonate-service-account ACCOUNT",
		`{"type": "external_account_authorized_user"}`:            "--impersonate-service-account ACCOUNT",
		`{"type": "external_account"}`:                            "without a service account; name one",
	} {
		conn := &Conn{credentials: auth.NewCredentials(&auth.CredentialsOptions{JSON: []byte(file)})}
		_, err := conn.IDToken(t.Context(), audience)
		wantFix(t, err, fix)
	}
}
