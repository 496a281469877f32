package plan_test

import (
	"os"
	"path/filepath"
	"testing"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/config/graph"
	"github.com/runcue/runcue/internal/deploy/plan"
)

// TestJobRecordings plans each job that real Cloud Run was sent against what it then answered.
func TestJobRecordings(t *testing.T) {
	data := os.Getenv("RUNCUE_TEST_DATA")
	if data == "" {
		t.Skip("RUNCUE_TEST_DATA is not set")
	}
	dirs, err := filepath.Glob(filepath.Join(data, "recorded", "job-*"))
	if err != nil || len(dirs) == 0 {
		t.Fatalf("no recordings in %s: %v", data, err)
	}
	for _, dir := range dirs {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			request, live := readJob(t, dir, "request.json"), readJob(t, dir, "response.json")
			id, _ := addr.ParseID(live.GetName())
			request.Name = ""
			f := &fleet.Fleet{Resources: []*fleet.Resource{{Key: "it", Address: addr.Address{ID: id, NumberIsPlaceholder: true}, Written: request}}}
			in := plan.Input{Fleet: f, Graph: graph.Build(f), Selected: f.Keys()}
			in.Live.Resources = map[addr.ID]kind.Root{id: live}

			step := plan.Make(in).Steps[0]
			if len(step.Changes) > 0 || step.Action != plan.Adopt {
				t.Errorf("action %s, changes %v", step.Action, changes(step))
			}
		})
	}
}

func readJob(t *testing.T, dir, name string) *runpb.Job {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	var job runpb.Job
	if err := protojson.Unmarshal(text, &job); err != nil {
		t.Fatal(err)
	}
	return &job
}
