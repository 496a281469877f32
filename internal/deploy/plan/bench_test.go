package plan_test

import (
	"fmt"
	"testing"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/config/graph"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/snapshot"
	"github.com/runcue/runcue/internal/emulator"
)

func BenchmarkUnchanged1000(b *testing.B) {
	e := emulator.New(emulator.Config{})
	defer e.Close()
	f, live := &fleet.Fleet{}, map[addr.ID]kind.Root{}
	for i := range 1000 {
		app := &runpb.Container{Name: "app", Image: "app:1", Resources: &runpb.ResourceRequirements{Limits: map[string]string{"cpu": "1"}}}
		for j := range 10 {
			app.Env = append(app.Env, &runpb.EnvVar{Name: fmt.Sprint("V", j), Values: &runpb.EnvVar_Value{Value: "text"}})
		}
		written := &runpb.Service{Template: &runpb.RevisionTemplate{Containers: []*runpb.Container{app}}}
		s := &fleet.Resource{Key: fmt.Sprintf("s%04d", i), Address: address, Written: written}
		s.Name = s.Key
		if err := e.Put(kind.AsService(s.Payload())); err != nil {
			b.Fatal(err)
		}
		f.Resources = append(f.Resources, s)
	}
	e.FinishRollouts()
	for _, s := range f.Resources {
		live[s.ID] = e.Service(s.FullName())
	}
	in := plan.Input{Fleet: f, Graph: graph.Build(f), Selected: f.Keys(), Live: snapshot.Snapshot{Resources: live}}
	for b.Loop() {
		plan.Make(in)
	}
}
