package kind_test

import (
	"testing"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/kind"
)

func TestMainContainer(t *testing.T) {
	type containers = []*runpb.Container
	withPort := &runpb.Container{Name: "db", Ports: []*runpb.ContainerPort{{ContainerPort: 5432}}}
	waiting, plain := &runpb.Container{Name: "work", DependsOn: []string{"db"}}, &runpb.Container{Name: "work"}
	collector := &runpb.Container{Name: "metrics", Image: "gcr.io/acme/otel-collector:1"}
	for name, c := range map[string]struct {
		workload     kind.Workload
		main, likely string
	}{
		"a service":            {&runpb.RevisionTemplate{Containers: containers{waiting, withPort}}, "db", "db"},
		"a service's revision": {&runpb.Revision{Name: "x/services/a/revisions/b", Containers: containers{waiting, withPort}}, "db", "db"},
		"a pool's revision":    {&runpb.Revision{Name: "x/workerPools/a/revisions/b", Containers: containers{withPort, waiting}}, "work", "work"},
		"a job":                {&runpb.TaskTemplate{Containers: containers{withPort, waiting}}, "work", "work"},
		"a lone port":          {&runpb.TaskTemplate{Containers: containers{withPort}}, "db", "db"},
		"only a port to go by": {&runpb.TaskTemplate{Containers: containers{withPort, plain}}, "", "work"},
		"a well-known sidecar": {&runpb.WorkerPoolRevisionTemplate{Containers: containers{collector, withPort}}, "", "db"},
		"no containers":        {&runpb.TaskTemplate{}, "", ""},
	} {
		if main, likely := kind.Main(c.workload).GetName(), kind.LikelyMain(c.workload).GetName(); main != c.main || likely != c.likely {
			t.Errorf("%s: Main is %q and LikelyMain is %q, want %q and %q", name, main, likely, c.main, c.likely)
		}
	}
}
