package change_test

import (
	"testing"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/deploy/change"
)

// service returns a service with one container, which is given as JSON.
func service(t testing.TB, container string) kind.Root {
	t.Helper()
	s := &runpb.Service{}
	if err := protojson.Unmarshal([]byte(`{"template": {"containers": [`+container+`]}}`), s); err != nil {
		t.Fatal(err)
	}
	return s
}

func TestSecretsInsideValues(t *testing.T) {
	for container, want := range map[string]string{
		`{"command": ["sh", "-c", "exec app --password hunter2 >log"]}`: `["sh","-c","exec app --password (hidden) >log"]`,
		`{"args": ["--api-key", "hunter2", "--max-tokens=4096"]}`:       `["--api-key","(hidden)","--max-tokens=4096"]`,
		`{"env": [{"name": "CONFIG", "value": "password: hunter2"}]}`:   `"password: (hidden)"`,
		`{"args": ["--port", "80", "auth"]}`:                            `["--port","80","auth"]`,
		`{"image": "auth:1"}`:                                           `"auth:1"`,

		// TOKEN=x, and TOKEN=(hidden)
		`{"sourceCode": {"inlinedSource": {"sources": [{"content": "VE9LRU49eA=="}]}}}`: `"VE9LRU49KGhpZGRlbik="`,
	} {
		c := change.Describe(kind.Service, meaning.Contents(service(t, container)), change.Impacts{})[0]
		_, shown := c.Values(false)
		_, whole := c.Values(true)
		if string(shown) != want || c.Secret != (string(whole) != want) {
			t.Errorf("%s: got %s, and hidden is %v", container, shown, c.Secret)
		}
	}
}

func TestImpacts(t *testing.T) {
	impacts := change.Impacts{
		Billing: fieldpath.Set{fieldpath.Of("scaling.minInstanceCount")},
		Access:  fieldpath.Set{fieldpath.Of("ingress")},
	}
	for path, want := range map[string]change.Impact{"scaling.minInstanceCount": change.Billing, "ingress": change.Access, "description": ""} {
		diffs := []meaning.Difference{{Path: fieldpath.Of(path), After: meaning.TextValue("x")}}
		if got := change.Describe(kind.Service, diffs, impacts)[0].Impact; got != want {
			t.Errorf("%s: got impact %q, want %q", path, got, want)
		}
	}
}
