package secret

import (
	"slices"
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
		{"PGPASS", "abcdefgh", true, true},
		{"DBPASS", "abcdefgh", true, true},
		{"JWTKEY", "abcdefgh", true, true},
		{"DB_PASSWORD", "83749201", true, true},
		{"DB_PASSWORD", "$ecretPa55", true, true},
		{"REPORT", "https://a.blob.core.windows.net/r?sv=1&sig=abc", true, true},
		{"ALERTS", "https://discord.com/api/webhooks/1/abc", true, true},
		{"ALERTS", "https://chat.googleapis.com/v1/spaces/A/messages?key=abc&token=def", true, true},
		{"ADMINPW", "abcdefgh", true, true},
		{"DBPSW", "abcdefgh", true, true},
		{"DB_CRED", "abcdefgh", true, true},
		{"SERVICE_JWT", "abcdefgh", true, true},
		{"DB_PASSWORD", "$(A)hunter2$(B)", true, true},
		{"X", "GOCSPX-" + strings.Repeat("a", 28), true, true},
		{"X", "hf_" + strings.Repeat("a", 34), true, true},
		{"KEY2", "abcdefgh", true, true},
		{"CACHE", "redis://:hunter2@10.0.0.3", true, true},
		{"DB", "app:hunter2@tcp(10.0.0.3)/shop", true, true},
		{"CONNECTION", "Server=db;Password=hunter2", true, true},
		{"CONFIG", `{"client_secret": "abc"}`, true, true},
		{"X", "ghp_" + strings.Repeat("a", 36), true, true},
		{"X", "AIza" + strings.Repeat("a", 35), true, true},
		{"X", "-----BEGIN RSA PRIVATE KEY-----", true, true},

		{"AUTH_URL", "https://auth.example.com", true, false},
		{"GOOGLE_APPLICATION_CREDENTIALS", "/key.json", true, false},
		{"SECRET_NAME", "db-password", true, false},
		{"API_KEY", "${API_KEY:-abc}", true, false},
		{"PUBKEY", "abcdefgh", true, false},

		{"DB_PASSWORD", "", false, false},
		{"AUTH", "disabled", false, false},
		{"USE_AUTH", "True", false, false},
		{"TOKEN_TTL", "31536000", false, false},
		{"MAX_TOKENS", "10000000", false, false},
		{"TOKEN_TTL", "1h30m", false, false},
		{"JWT_ISSUER", "acme", false, false},
		{"BASIC_AUTH", "$(USER):$(PASSWORD)", false, false},
		{"TOKEN", "$(cat $(ls /run/token))", false, false},
		{"TOKEN_RATE", "0.5", false, false},
		{"API_KEY", "${API_KEY}", false, false},
		{"API_KEY", "$(OTHER_KEY)", false, false},
		{"API_KEY", "secret://projects/p/secrets/key", false, false},
		{"FLAGS", "--token=secret://key --password=$PASSWORD --use-token=true", false, false},
		{"DB", "postgres://app:$(DB_PASSWORD)@db/shop", false, false},
		{"", "SHORT_TOKEN=$(echo \"$API_TOKEN\" | head -c 40)\nexec server\n", false, false},
		{"BYPASS", "cache", false, false},
		{"CHAOS_MONKEY", "latency", false, false},
		{"VALKEY_HOST", "cache", false, false},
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

// unmark takes text in which «» enclose the credentials, and returns the text without those delimiters.
var unmark = strings.NewReplacer("«", "", "»", "").Replace

func mark(text string, spans []Span) string {
	for _, s := range slices.Backward(spans) {
		text = text[:s.Start] + "«" + text[s.Start:s.End] + "»" + text[s.End:]
	}
	return text
}

var markedTexts = []string{
	"exec app --max-tokens=4096 --db-password «hunter2» --publish=true",
	"app --no-auth serve --auth --publish --token \\\n  «hunter2» --key '«a b»' --pass «-Xy9»",
	`PGPASSWORD=«hunter2» psql shop; TOKEN=«a,b;c»; TOKEN= run; sh -c "app --token=«x»" && publish`,
	"TOKEN=$(cat /run/token) KEY=\"$key\" PASS=`pw` app --token $TOKEN --key=«${KEY:-hunter2}»",
	`PASSWORD=«'it'\''s'» app; TOKEN=$(login --password «hunter2» --quiet)`,
	`curl -u me:«hunter2» -H "Authorization: «Basic abc»" -H "X-Key: $KEY" -H "Authorization: Bearer $T" https://example.com`,
	"# settings\r\nDEBUG=1\r\nPASSWORD=«correct horse»\r\nPUBLISH=true\r\n",
	"[db]\npassword = «correct horse»\nkeys = [\"«a»\", \"«b»\"]\nport = 5432",
	"db:\n  password: «correct horse»\n  max_tokens: 5 # a comment\n  host: db",
	"key: |\n  «one\n\n  two: 2»\npublish: true",
	"secrets:\n  stripe: «abc»\n  rotate: true\napi_keys:\n- «abc»\npublish: yes",
	`{"max_tokens":4096,"password":"«a\"b»","auth":{"user":"«me»","on":true},"cmd":"x --token=«y»","publish":true}`,
	`{\"password\":\"«hunter2»\",\"publish\":true}`,
	`password = """«a "b" c»"""`,
	`app --password «"never closed --publish»`,
	"Server=db;Password=«correct horse»;Encrypt=true",
	"Authorization=«Basic abc==»,team=shop",
	"Authorization=Bearer $TOKEN",
	"jdbc:oracle:thin:app/«hunter2»@db:1521/shop",
	"<db><password>«hunter2»</password><useToken>true</useToken></db>",
	"--set=password=«hunter2»,publish=true",
	"postgres://app:«hun@ter2»@10.0.0.3/shop?sslmode=require",
	"app:«hunter2»@tcp(10.0.0.3)/shop",
	"https://storage.googleapis.com/b/o?X-Goog-Expires=60&X-Goog-Signature=«abc»&design=1",
	"https://hooks.slack.com/services/«T0/B0/abc» and https://hooks.slack.com/triggers/«T0/1/abc»",
	"https://acme.webhook.office.com/webhookb2/«a@b/IncomingWebhook/c/d»",
	"https://chat.googleapis.com/v1/spaces/A/messages?key=«abc»&token=«def%3D»",
	"https://chat.example.com/hooks/«k3x9w8m2p7q4r6t1y5u0zabcde» https://example.com/webhooks/stripe",
	"a\n«-----BEGIN PRIVATE KEY-----\nabc\n-----END PRIVATE KEY-----»\nb",
	"jwt «eyJhbGciOiJIUzI1.eyJzdWIiOiIxMjM0.c2lnbmF0dXJl» ends",
	"--token=secret://projects/p/secrets/token --password secret://db",
}

func TestFindReturnsOnlyValues(t *testing.T) {
	for _, want := range markedTexts {
		text := unmark(want)
		if got := mark(text, Find("", text)); got != want {
			t.Errorf("\n got %q\nwant %q", got, want)
		}
	}
}

func TestFindInArgs(t *testing.T) {
	for _, want := range [][]string{
		{"--max-tokens=4096", "--max-tokens", "4096", "--auth=false", "--token", "secret://token", "serve"},
		{"--password", "«x»", "--publish=true"},
		{"--password", "«correct horse»", "--api-key=«a b&c=d»", "-e", "TOKEN=«a b»"},
		{"--auth", "--publish", "--no-auth", "serve", "token", "list"},
		{"-c", "TOKEN=«x» exec app --publish"},
		{"--header", "Authorization: «Basic abc»", "--db=postgres://app:«x»@db"},
	} {
		args := make([]string, len(want))
		for i := range want {
			args[i] = unmark(want[i])
		}
		for i, spans := range FindInArgs(args) {
			if got := mark(args[i], spans); got != want[i] {
				t.Errorf("%q: got %q, want %q", args, got, want[i])
			}
		}
	}
}

func FuzzSpansAreInOrder(f *testing.F) {
	for _, text := range markedTexts {
		f.Add(unmark(text))
	}
	f.Fuzz(func(t *testing.T, text string) {
		end := -1
		for _, s := range Find("", text) {
			if s.Start <= end || s.End <= s.Start || s.End > len(text) {
				t.Fatalf("%v after %d", s, end)
			}
			end = s.End
		}
	})
}
