package plan_test

import (
	"testing"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/config/graph"
	"github.com/runcue/runcue/internal/deploy/plan"
)

func TestPruneInAProjectWithTwoNames(t *testing.T) {
	id := func(project, name string) addr.ID {
		return addr.ID{Kind: kind.Service, Location: addr.Location{Project: project, Region: address.Region}, Name: name}
	}
	f := &fleet.Fleet{Name: "shop", Resources: []*fleet.Resource{
		{Key: "api", Address: addr.Address{ID: id("acme", "api"), Number: "42"}, Written: &runpb.Service{}},
		{Key: "web", Address: addr.Address{ID: id("42", "web"), Number: "42"}, Written: &runpb.Service{}},
	}}
	in := plan.Input{Fleet: f, Graph: graph.Build(f), Selected: f.Keys(), FindOrphans: true, Options: plan.Options{Prune: true}}
	in.Live.Resources = map[addr.ID]kind.Root{}
	for _, name := range []string{"api", "web", "old"} {
		live := &runpb.Service{Uid: name, Labels: map[string]string{meaning.FleetLabel: "shop"}}
		live.Annotations = map[string]string{meaning.RecordAnnotation: `{"version":1}`}
		in.Live.Resources[id("acme", name)], in.Live.Resources[id("42", name)] = live, live
	}

	var deleted []string
	for _, step := range plan.Make(in).Steps {
		if step.Action == plan.Delete {
			deleted = append(deleted, step.Key)
		}
	}
	if len(deleted) != 1 || deleted[0] != "old" {
		t.Errorf("deleted %v, want only old", deleted)
	}
}
