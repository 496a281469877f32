package secret

import (
	"strings"
	"testing"
)

func TestGuesses(t *testing.T) {
	for _, c := range []struct {
		name, value      string
		possible, likely bool
	}{
		{"DB_PASSWORD", "correct horse", true, true},
		{"stripeApiKey", "abcdefgh", true, true},
		{"x-auth-token", "abcdefgh", true, true},
		{"KEY2", "abcdefgh", true, true},
		{"CACHE", "redis://:hunter2@10.0.0.3", true, true},
		{"DB", "app:hunter2@tcp(10.0.0.3)/shop", true, true},
		{"CONNECTION", "Server=db;Password=hunter2", true, true},
		{"CONFIG", `{"client_secret": "abc"}`, true, true},
		{"X", "ghp_" + strings.Repeat("a", 36), true, true},
		{"X", "AIza" + strings.Repeat("a", 35), true, true},
		{"X", "-----BEGIN RSA PRIVATE KEY-----", true, true},

		{"AUTH_URL", "https://auth.example.com", true, false},
		{"AUTH", "disabled", true, false},
		{"GOOGLE_APPLICATION_CREDENTIALS", "/key.json", true, false},
		{"TOKEN_TTL", "3600", true, false},
		{"SECRET_NAME", "db-password", true, false},
		{"API_KEY", "${API_KEY}", true, false},

		{"DB_PASSWORD", "", false, false},
		{"KEYBOARD", "qwerty", false, false},
		{"TOKENIZER", "bpe", false, false},
		{"CONTACT", "https://example.com:8443/team/a@example.com", false, false},
		{"IMAGE", "europe-docker.pkg.dev/p/task-runner-for-the-nightly-build:1", false, false},
	} {
		if got := Possible(c.name, c.value); got != c.possible {
			t.Errorf("Possible(%q, %q) = %v", c.name, c.value, got)
		}
		if got := Likely(c.name, c.value); got != c.likely {
			t.Errorf("Likely(%q, %q) = %v", c.name, c.value, got)
		}
	}
}

func TestWithin(t *testing.T) {
	for text, want := range map[string]bool{
		"exec app --verbose --db-password hunter2":         true,
		"-Xmx1g -Dapp.signingKey=hunter2":                  true,
		"DEBUG=1\nSECRET_KEY=hunter2":                      true,
		"db:\n  password: hunter2":                         true,
		`{"auth": "hunter2"}`:                              true,
		"https://maps.example.com/?zoom=3&key=hunter2":     true,
		"postgres://app:hun/ter2@10.0.0.3/shop":            true,
		"https://" + strings.Repeat("a", 32) + "@git.test": true,

		"europe-docker.pkg.dev/p/auth:1.4":            false,
		"localhost:5000/token-service@sha256:abc":     false,
		"https://auth:8443/team/a@example.com":        false,
		"ssh://git@example.com/shop":                  false,
		"serve the-auth service --port 80 --log=json": false,
	} {
		if got := Within(text); got != want {
			t.Errorf("Within(%q) = %v", text, got)
		}
	}
}
