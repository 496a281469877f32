package emulator_test

import (
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/runcue/runcue/internal/emulator"
)

func TestLookups(t *testing.T) {
	const test = "serviceAccounts/a@p.iam.gserviceaccount.com:testIamPermissions"
	for _, c := range []struct {
		method, path, body string
		code               int
		want               string
	}{
		{"GET", "secrets/s/versions/latest", "", 200, `"name":"projects/123456789012/secrets/s/versions/1","state":"ENABLED"`},
		{"GET", "secrets/missing/versions/1", "", 404, "Secret [projects/123456789012/secrets/missing] not found or has no versions."},
		{"GET", "secrets/s/versions/1:access", "", 404, "does not implement"},
		{"GET", "secrets/s/versions/1?view=FULL", "", 400, "Cannot bind query parameter"},
		{"GET", "serviceAccounts/no-such@p.iam.gserviceaccount.com", "", 404, "Unknown service account"},
		{"GET", test, "", 404, "does not implement"},
		{"POST", test, `{"permissions": ["iam.serviceAccounts.actAs"]}`, 200, `{"permissions":["iam.serviceAccounts.actAs"]}`},
		{"POST", test, `{"permissions": ["run.services.get"]}`, 400, "is not valid for this resource"},
		{"POST", test, `{"permission": []}`, 400, "Invalid JSON payload"},
		{"GET", "instances/missing", "", 404, `"reason":"instanceDoesNotExist"}],"message":"The Cloud SQL instance does not exist."}}`},
		{"GET", "locations/us-east1/connectors/c", "", 200, `"state":"READY"`},
	} {
		e, response := emulator.New(emulator.Config{}), httptest.NewRecorder()
		e.ServeHTTP(response, httptest.NewRequestWithContext(t.Context(), c.method, "/v1/projects/p/"+c.path, strings.NewReader(c.body)))
		if response.Code != c.code || !strings.Contains(response.Body.String(), c.want) {
			t.Errorf("%s %s: got %d %s, want %d %s", c.method, c.path, response.Code, response.Body, c.code, c.want)
		}
		e.Close()
	}
}
