package engine

import (
	"testing"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/kind"
)

func TestOverridesChooseAContainer(t *testing.T) {
	job := kind.AsJob(specWith([]*runpb.Container{{Name: "proxy"}, {Name: "app", DependsOn: []string{"proxy"}}}))
	for given, want := range map[string]string{"": "app", "app": "app", "proxy": "proxy"} {
		request, err := Overrides{Container: given, Args: []string{"x"}}.forJob(job)
		if got := request.GetContainerOverrides(); err != nil || len(got) != 1 || got[0].GetName() != want {
			t.Errorf("%q: got %v, %v; want %s", given, got, err, want)
		}
	}
}
