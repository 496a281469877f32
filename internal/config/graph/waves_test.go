package graph_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/config/graph"
)

func TestPlacement(t *testing.T) {
	// Each resource is KEY@REGION, followed by >KEY for each dependency. The regions one and two are listed as waves.
	for resources, want := range map[string]string{
		"a@one b@two c@other":         "a:1 b:2 c:3",
		"a@two>b b@one":               "a:2 b:1",
		"a@one>b b@other>c c@two":     "a:1 b:1(a) c:1(b)",
		"a@two>c b@one>c c@other":     "a:2 b:1 c:1(b)",
		"a@other>b b@other>c c@two>a": "a:2(c) b:2(c) c:2",
	} {
		f := &fleet.Fleet{Waves: []fleet.Wave{{Regions: []string{"one"}}, {Regions: []string{"two"}}}}
		for text := range strings.FieldsSeq(resources) {
			parts := strings.Split(text, ">")
			key, region, _ := strings.Cut(parts[0], "@")
			id := addr.ID{Kind: kind.Service, Location: addr.Location{Project: "acme", Region: region}, Name: key}
			f.Resources = append(f.Resources, &fleet.Resource{
				Key: key, Address: addr.Address{ID: id}, Written: kind.Service.New(), Own: fleet.Own{DependsOn: parts[1:]},
			})
		}
		g := graph.Build(f)
		var got []string
		for _, key := range f.Keys() {
			got = append(got, strings.TrimSuffix(fmt.Sprintf("%s:%d(%s)", key, g.Placement(key).Wave, g.Placement(key).NeededBy), "()"))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", resources, got, want)
		}
	}
}
