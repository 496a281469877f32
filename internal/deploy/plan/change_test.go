package plan_test

import (
	"fmt"
	"testing"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/config/fleet"
)

// withContainer returns a service with the one container, which is given as JSON.
func withContainer(t testing.TB, container string) *fleet.Resource {
	t.Helper()
	s := &fleet.Resource{Key: "web", Address: address, Written: &runpb.Service{}}
	if err := protojson.Unmarshal([]byte(`{"template": {"containers": [`+container+`]}}`), s.Written); err != nil {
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
		c := planFor(withContainer(t, container), nil).Steps[0].Changes[0]
		_, shown := c.Values(false)
		_, whole := c.Values(true)
		if string(shown) != want || c.Secret != (string(whole) != want) {
			t.Errorf("%s: got %s, and hidden is %v", container, shown, c.Secret)
		}
	}
}

func TestACredentialStaysHiddenWhenItMoves(t *testing.T) {
	live := withContainer(t, `{"args": ["--password", "hunter2"]}`).Written
	c := planFor(withContainer(t, `{"args": ["-phunter2"]}`), kind.AsService(live)).Steps[0].Changes[0]
	if _, after := c.Values(false); string(after) != `["-p(hidden)"]` || c.HiddenChanged() {
		t.Errorf("got %s, and a hidden part changed: %v", after, c.HiddenChanged())
	}
}

func TestTheDigestCoversHiddenValuesAndCPUIdle(t *testing.T) {
	seen := map[string]string{}
	for _, container := range []string{
		`{"image": "i"}`,
		`{"image": "i", "resources": {"cpuIdle": false}}`,
		`{"image": "i", "args": ["--password=a"]}`,
		`{"image": "i", "args": ["--password=b"]}`,
	} {
		s := withContainer(t, container)
		s.Zeros = fieldpath.Set{fieldpath.Of("template.containers.0.resources.cpuIdle")}
		digest := planFor(s, nil).Digest()
		if other, taken := seen[digest]; taken {
			t.Errorf("%s and %s have one digest", container, other)
		}
		seen[digest] = container
	}
}

// BenchmarkDigestOfAHiddenValue measures what one guess at a hidden value costs.
func BenchmarkDigestOfAHiddenValue(b *testing.B) {
	guess := 0
	for b.Loop() {
		guess++
		planFor(withContainer(b, fmt.Sprintf(`{"args": ["--password=guess%d"]}`, guess)), nil).Digest()
	}
}
