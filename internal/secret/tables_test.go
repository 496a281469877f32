package secret

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// madeUpToken and madeUpHex look random, and are no one's credentials.
const (
	madeUpToken = "Zx9Made7Up2Qk4Not8Real3Vw6Jq1Tb5"
	madeUpHex   = "0a1b2c3d4e5f0a1b2c3d4e5f0a1b2c3d"
)

func TestCommonCredentialsAreHidden(t *testing.T) {
	for _, want := range []string{
		"smtps://me@example.com:«madeup»@smtp.example.com:465",
		"smtp://me%40example.com:«made@up»@smtp.example.com",
		"smtps://me@example.com:«made/up»@smtp.example.com",
		"mongodb+srv://app:«madeup»@db.example.com/shop?retryWrites=true",
		"amqps://app:«madeup»@mq-1 amqps://app:«madeup»@mq-2",
		"https://«madeup»@git.example.com/shop.git",
		"redis://«madeup»@cache:6379",
		"app:«madeup»@proxy.example.com:3128",
		"app:«madeup»@/shop",
		"https://«madeup»:@api.example.com",
		"https://«madeup»:«x-oauth-basic»@git.example.com",
		"amqp://«madeup»@mq",
		"/orders/«4bf92f3577b34da6a3ce929d0e0e4736»/items",
		"curl -sSfLku me:«madeup» https://example.com",
		`[{"name":"DB_PASSWORD","value":"«madeup»"}]`,
		"- name: DB_PASSWORD\n  value: «madeup»",
		"db.internal:5432:shop:app:«madeup»",
		"echo «madeup» | docker login -u me --password-stdin",
		"mysqladmin -u root password «madeup»",
		"redis-cli -h cache AUTH «madeup»",
		"openssl enc -aes-256-cbc -k «madeup»",
		"lftp -u me,«madeup» ftp.example.com",
		"http -a me:«madeup» example.com",
		`CREATE USER app IDENTIFIED BY "«madeup»"`,

		"mysql -h db -u root -p«madeup» shop",
		`mysqldump -e "select 1; select 2" -p'«made up»' shop`,
		"/usr/bin/mariadb \\\n  -p«madeup»; echo done",
		"-uroot -p«madeup2»",
		"mongosh -u app -p «madeup»",
		"sshpass -p «123456» ssh -p 2222 host",
		"docker login -u me -p «madeup» registry.example.com",
		"az login --service-principal -u me -p «madeup»",
		"redis-cli -h cache -a «madeup» ping",
		"sqlcmd -S db -U sa -P «madeup»",
		"ldapsearch -x -w «madeup»",
		"sqlplus -s app/«madeup»@db",
		"smbclient //files/share -U me%«madeup»",
		"curl -u me:«madeup» https://example.com",
		"curl -fsSu me@example.com:«madeup» https://example.com",
		"curl -ume:«madeup» --proxy-user 'me:«made up»' https://example.com",
		"curl --user=:«madeup» https://example.com",
		"wget --http-password=«madeup» https://example.com",
		"keytool -storepass «madeup» -list",

		"host=db user=app password=«madeup» sslmode=require",
		"Server=db;User Id=app;Pwd=«made up»;",
		"jdbc:postgresql://db/shop?user=app&password=«madeup»&ssl=true",
		"Endpoint=sb://example.com/;SharedAccessKey=«madeup=»",
		"cache:6380,password=«madeup»,ssl=True",
		"Authorization: «Bearer madeup»",
		`curl -H "X-Api-Key:«madeup»" https://example.com`,
		`{"db":{"password":«123456»,"port":5432}}`,
		`{"credentials":[{"a":{"b":["«madeup»"]}}]}`,
		`['password' => '«madeup»']`,
		"CREATE USER app IDENTIFIED BY '«madeup»';",
		"machine example.com login me password «madeup»",
		"requirepass «madeup»",

		"«" + madeUpToken + "»",
		"«" + madeUpHex + "»",
		"«" + madeUpHex + madeUpHex + "»",
		"«Zx9Made7Up/2Qk4Not8Real+3Vw6Jq1Tb5==»",
		"«Zx9!Md7#Up2$Qk4%Nt8»",
		"«bWU6bWFkZS11cC1wYXNzd29yZA==»", // me:made-up-password
		"sync --with «" + madeUpToken + "» --all",
		"https://rpc.example.com/v2/«" + madeUpToken + "»",
	} {
		text := unmark(want)
		if got := mark(text, Find("", text)); got != want {
			t.Errorf("\n got %q\nwant %q", got, want)
		}
	}
}

func TestCredentialsAreHiddenByName(t *testing.T) {
	for name, value := range map[string]string{
		"DB_PASSWORD":       "1234",
		"ADMIN_PIN":         "8642",
		"TOTP_SEED":         "madeup",
		"DB_PASSWORD_PROD":  "MADE_UP",
		"API_KEY":           "MADE_UP",
		"SECRET_KEY_BASE":   "madeup",
		"AUTH_HEADER":       "madeup",
		"TOKEN_URL":         "https://example.com/?t=madeup",
		"TOKEN_FILE":        "m4d3-up",
		"ALERT_WEBHOOK_URL": "https://example.com/madeup",
	} {
		if got := mark(value, Find(name, value)); got != "«"+value+"»" {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestOrdinaryValuesStayVisible(t *testing.T) {
	const commit = madeUpHex + "4e5f0a1b"
	for _, c := range []struct{ name, value string }{
		{"KEY_MANAGER", "GOOGLE_CLOUD_KMS"},
		{"KEY_PROTECTION", "CLOUD_HSM"},
		{"SIGNING_KEY_ALGORITHM", "EC_SIGN_P256_SHA256"},
		{"SECRET_BACKEND", "vault"},
		{"AUTH_PROVIDER", "auth0"},
		{"SECRET_NAME", "db-password"},
		{"SECRET_PROJECT", "acme-prod"},
		{"TOKEN_FILE", "/var/run/secrets/token"},
		{"KMS_KEY", "projects/acme-prod/locations/europe-west1/keyRings/shop/cryptoKeys/orders"},
		{"TOKEN_URL", "https://oauth2.googleapis.com/token"},
		{"AUTH_SERVICE", "https://auth-123456789012.europe-west1.run.app"},
		{"AUTH_IMAGE", "europe-docker.pkg.dev/acme-prod/shop/auth:1.4"},
		{"MAX_TOKENS", "4096"},
		{"CONFIG_SHA256", madeUpHex + madeUpHex},
		{"image", "web:" + madeUpToken},

		{"", "europe-docker.pkg.dev/acme-prod/shop/web:" + madeUpToken},
		{"", "europe-docker.pkg.dev/acme-prod/shop/web:1.2@sha256:" + madeUpHex + madeUpHex},
		{"", "sha256:" + madeUpHex + madeUpHex},
		{"", commit},
		{"", "main-" + commit[:12]},
		{"", "build_" + commit},
		{"", "v0.0.0-20261208174415-" + commit[:12]},
		{"", "https://github.com/acme/shop/commit/" + commit},
		{"", "0a1b2c3d-4e5f-4a1b-8c3d-4e5f0a1b2c3d"},
		{"", "https://web-k3x9w8m2p7-ew.a.run.app/api/v1beta1/orders?pageSize=100&orderBy=createTime"},
		{"", "https://medium.com/@acme/a-post"},
		{"", "postgres://app@db:5432/shop"},
		{"", "git@github.com:acme/shop.git"},
		{"", "serviceAccount:web-run@acme-prod.iam.gserviceaccount.com"},
		{"", "acme-prod:europe-west1:orders-postgresql15"},
		{"", "projects/123456789012/locations/us-central1/connectors/e2e-k8s-v1beta1-s3-i18n"},
		{"", "-XX:+UseG1GC -XX:MaxRAMPercentage=75.0 -XX:+HeapDumpOnOutOfMemoryError"},
		{"", "org.springframework.security.oauth2.client.OAuth2AuthorizedClientService"},
		{"", "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,findCustomerOrdersByAccountId"},
		{"", "2026-12-01T12:00:00Z 20261201T120000Z %Y%m%d%H%M%S"},
		{"", "psql -h db -p 5432 && mkdir -p /tmp/cache && ssh -p2222 host"},
		{"", "mysql -h db -P 3306 -p -e 'select 1'; mkdir -p out"},
		{"", `mysql -p"$DB_PASSWORD"; redis-cli -a $(cat /run/password); curl -u "me:${PASSWORD}"`},
		{"", "server -port 8080 -profile prod --auth-mode=oidc -u https://example.com"},
		{"", "date -u +%Y-%m-%d"},
		{"", "YXBpLTU1NTAwMDExMTIyMi5ldXJvcGUtd2VzdDEucnVuLmFwcA=="}, // a service's host
		{"", strings.Repeat("x", 40) + " " + strings.Repeat("a", 32) + " " + strings.Repeat("#", 20)},
	} {
		if spans := Find(c.name, c.value); len(spans) > 0 || Likely(c.name, c.value) {
			t.Errorf("%s: got %q, and Likely is %v", c.name, mark(c.value, spans), Likely(c.name, c.value))
		}
	}
}

func TestPasswordFlagsInArgs(t *testing.T) {
	for _, want := range [][]string{
		{"mysql", "-e", "select 1; select 2", "-p«made up»", "shop"},
		{"redis-cli", "-a", "«made;up»", "ping"},
		{"curl", "-u", "me:«made up»", "https://example.com"},
		{"docker", "login", "-p", "«madeup»"},
		{"sh", "-c", "mysql -p«madeup» shop", "-p", "80"},
		{"psql", "-p", "5432", "", "-a", "all"},
	} {
		args := strings.Split(unmark(strings.Join(want, "\x00")), "\x00")
		for i, spans := range FindInArgs(args) {
			if got := mark(args[i], spans); got != want[i] {
				t.Errorf("%q: got %q, want %q", args, got, want[i])
			}
		}
	}
}

func TestMostRandomTokensAreHidden(t *testing.T) {
	const lower, upper, numerals, samples = "abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ", "0123456789", 1000
	random := rand.New(rand.NewPCG(1, 2))
	for _, c := range []struct {
		alphabet        string
		length, percent int
	}{
		{lower + upper + numerals, 20, 90},
		{lower + upper + numerals, 32, 98},
		{lower + upper + numerals + "+/", 40, 98},
		{lower + upper + numerals + "-_", 43, 98},
		{lower + numerals, 32, 95},
		{upper + "234567", 32, 95},
		{lower + upper, 32, 95},
		{numerals + "abcdef", 32, 100},
	} {
		hidden := 0
		for range samples {
			token := make([]byte, c.length)
			for i := range token {
				token[i] = c.alphabet[random.IntN(len(c.alphabet))]
			}
			if slices.Equal(Find("", string(token)), []Span{{0, c.length}}) {
				hidden++
			}
		}
		t.Logf("%d characters of %s: %d of %d", c.length, c.alphabet, hidden, samples)
		if hidden*100 < c.percent*samples {
			t.Errorf("%d characters of %s: %d of %d are hidden, want %d%%", c.length, c.alphabet, hidden, samples, c.percent)
		}
	}
}
