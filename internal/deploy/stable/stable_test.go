package stable

import (
	"fmt"
	"strings"
	"testing"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/rollout"
)

func TestStableRevision(t *testing.T) {
	rejected := []rollout.Rejection{{Revision: "new"}}
	canary := rollout.State{
		Stable: "old", Candidate: &rollout.Candidate{}, History: []rollout.Entry{{Revision: "new", Outcome: rollout.Unpromoted}},
	}
	tests := []struct {
		name    string
		state   rollout.State
		serving traffic.Split
		want    string
	}{
		{"nothing serves", rollout.State{}, nil, ""},
		{"one revision", rollout.State{Stable: "old"}, traffic.AllTo("old"), "old"},
		{"a canary with most of the traffic", canary, traffic.Split{"old": 10, "new": 90}, "old"},
		{"a rollback that has not taken effect", rollout.State{Stable: "old", Rejected: rejected}, traffic.AllTo("new"), "old"},
		{"a rejected one with most of the traffic", rollout.State{Stable: "new", Rejected: rejected}, traffic.Split{"old": 1, "new": 99}, "old"},
		{"only a rejected one", rollout.State{Stable: "new", Rejected: rejected}, traffic.AllTo("new"), ""},
	}
	for _, test := range tests {
		if got := stableRevision(test.state, rollout.Live{Serving: test.serving}); got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

func TestNamed(t *testing.T) {
	config := &fleet.Resource{Written: &runpb.Service{Template: &runpb.RevisionTemplate{Containers: []*runpb.Container{
		{Name: "proxy", Image: "envoy:1"},
		{Name: "app", Image: "hello:1", Ports: []*runpb.ContainerPort{{ContainerPort: 8080}}},
	}}}}
	config.Kind = kind.Service
	tests := []struct{ name, live, want string }{
		{"the same names", "app=api:2 proxy=nginx:2", "app proxy"},
		{"the main container", "api-1=api:2", "app"},
		{"a sidecar with the same image name", "0=api:2 1=envoy:2", "app proxy"},
		{"an undeclared sidecar", "app=api:2 agent=otel:2", "app agent"},
	}
	for _, test := range tests {
		var images []rollout.Image
		for field := range strings.FieldsSeq(test.live) {
			container, reference, _ := strings.Cut(field, "=")
			images = append(images, rollout.Image{Container: container, Reference: reference})
		}
		var names []string
		for _, i := range named(images, config) {
			names = append(names, i.Container)
		}
		if got := strings.Join(names, " "); got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

func TestChooseAmong(t *testing.T) {
	a, b := "@sha256:"+strings.Repeat("a", 64), "@sha256:"+strings.Repeat("b", 64)
	tests := []struct {
		name   string
		images []string
		want   string // empty for a conflict
	}{
		{"the same image", []string{"api:1", "api:1"}, "api:1"},
		{"two spellings of a name", []string{"api:1", "docker.io/library/api:1"}, "api:1"},
		{"a tag and its digest", []string{"api:1", "api:1" + a}, "api:1" + a},
		{"two tags of one digest", []string{"api:1" + a, "api:2" + a}, "api:1" + a},
		{"two tags", []string{"api:1", "api:2"}, ""},
		{"two builds of one tag", []string{"api:main", "api:main" + a, "api:main" + b}, ""},
	}
	for _, test := range tests {
		var sources []source
		for i, reference := range test.images {
			sources = append(sources, source{addr.ID{Kind: kind.Service, Name: fmt.Sprint(i)}, rollout.Image{Reference: reference}})
		}
		if got := chooseAmong(sources); got.image != test.want || (got.conflict != "") != (test.want == "") {
			t.Errorf("%s: got %+v, want %q", test.name, got, test.want)
		}
	}
}
