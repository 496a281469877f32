package plan_test

import (
	"testing"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/fleet"
	"github.com/runcue/runcue/internal/graph"
	"github.com/runcue/runcue/internal/meaning"
	"github.com/runcue/runcue/internal/plan"
)

func TestPruneInAProjectWithTwoNames(t *testing.T) {
	id := func(project, name string) fleet.ID {
		return fleet.ID{Location: fleet.Location{Project: project, Region: address.Region}, Name: name}
	}
	f := &fleet.Fleet{Name: "shop", Services: []*fleet.Service{
		{Key: "api", Address: fleet.Address{ID: id("acme", "api"), Number: "42"}, Written: &runpb.Service{}},
		{Key: "web", Address: fleet.Address{ID: id("42", "web"), Number: "42"}, Written: &runpb.Service{}},
	}}
	in := plan.Input{Fleet: f, Graph: graph.Build(f), Selected: f.Keys(), FindLeftovers: true, Options: plan.Options{Prune: true}}
	in.Live.Services = map[fleet.ID]*runpb.Service{}
	for _, name := range []string{"api", "web", "old"} {
		live := &runpb.Service{Uid: name, Labels: map[string]string{meaning.FleetLabel: "shop"}}
		live.Annotations = map[string]string{meaning.RecordAnnotation: `{"version":1}`}
		in.Live.Services[id("acme", name)], in.Live.Services[id("42", name)] = live, live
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
