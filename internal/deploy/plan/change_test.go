package plan_test

import (
	"fmt"
	"testing"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/runcue/runcue/internal/api/fieldpath"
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
