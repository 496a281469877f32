package plan_test

import (
	"os"
	"path/filepath"
	"testing"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/plan"
)

// TestRecordings plans each request that real Cloud Run was sent against what it then answered.
func TestRecordings(t *testing.T) {
	data := os.Getenv("RUNCUE_TEST_DATA")
	if data == "" {
		t.Skip("RUNCUE_TEST_DATA is not set")
	}
	dirs, err := filepath.Glob(filepath.Join(data, "recorded", "service-*"))
	if err != nil || len(dirs) == 0 {
		t.Fatalf("no recordings in %s: %v", data, err)
	}
	for _, dir := range dirs {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			request, live := readService(t, dir, "request.json"), readService(t, dir, "response.json")
			id, _ := addr.ParseID(live.GetName())
			request.Name = ""
			step := planFor(&fleet.Resource{
				Key: "it", Address: addr.Address{ID: id, NumberIsPlaceholder: true}, Written: request,
				Zeros: fieldpath.Set{fieldpath.Of("template.containers.*.resources.cpuIdle")}, // as the API reads a request
			}, live).Steps[0]

			failed := live.GetTerminalCondition().GetState() == runpb.Condition_CONDITION_FAILED
			if len(step.Changes) > 0 || step.NewRevision != failed || (step.Action == plan.Retry) != failed {
				t.Errorf("action %s, new revision %v, changes %v", step.Action, step.NewRevision, changes(step))
			}
		})
	}
}

func readService(t *testing.T, dir, name string) *runpb.Service {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	var svc runpb.Service
	if err := protojson.Unmarshal(text, &svc); err != nil {
		t.Fatal(err)
	}
	return &svc
}
