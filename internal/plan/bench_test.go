package plan_test

import (
	"fmt"
	"testing"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/emulator"
	"github.com/runcue/runcue/internal/fleet"
	"github.com/runcue/runcue/internal/graph"
	"github.com/runcue/runcue/internal/plan"
)

func BenchmarkUnchanged1000(b *testing.B) {
	e := emulator.New(emulator.Config{})
	defer e.Close()
	f, live := &fleet.Fleet{}, map[fleet.ID]*runpb.Service{}
	for i := range 1000 {
		app := &runpb.Container{Name: "app", Image: "app:1", Resources: &runpb.ResourceRequirements{Limits: map[string]string{"cpu": "1"}}}
		for j := range 10 {
			app.Env = append(app.Env, &runpb.EnvVar{Name: fmt.Sprint("V", j), Values: &runpb.EnvVar_Value{Value: "text"}})
		}
		s := &fleet.Service{Key: fmt.Sprintf("s%04d", i), Address: address, Written: &runpb.Service{Template: &runpb.RevisionTemplate{Containers: []*runpb.Container{app}}}}
		s.Name = s.Key
		if err := e.Put(s.Payload()); err != nil {
			b.Fatal(err)
		}
		f.Services = append(f.Services, s)
	}
	e.FinishRollouts()
	for _, s := range f.Services {
		live[s.ID] = e.Service(s.Resource())
	}
	in := plan.Input{Fleet: f, Graph: graph.Build(f), Selected: f.Keys(), Live: plan.Live{Services: live}}
	for b.Loop() {
		plan.Make(in)
	}
}
