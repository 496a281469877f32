package emulator_test

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/emulator"
)

func TestAReplacedPolicyIsEnforcedUntilTheDelayHasPassed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const name = "projects/acme/locations/europe-west1/services/web"
		cloud := emulator.New(emulator.Config{IAMDelay: 2 * time.Minute})
		defer cloud.Close()
		template := &runpb.RevisionTemplate{Containers: []*runpb.Container{{Image: "web:1"}}}
		if err := cloud.Put(&runpb.Service{Name: name, Template: template}); err != nil {
			t.Fatal(err)
		}
		for _, step := range []struct {
			wait time.Duration
			put  string
			want []string
		}{
			{0, "user:a@example.com", []string{"", "user:a@example.com"}},
			{time.Minute, "user:b@example.com", []string{"", "user:a@example.com", "user:b@example.com"}},
			{time.Minute, "", []string{"user:a@example.com", "user:b@example.com"}},
			{time.Minute, "", []string{"user:b@example.com"}},
		} {
			time.Sleep(step.wait)
			if step.put != "" {
				binding := &iampb.Binding{Role: "roles/run.invoker", Members: []string{step.put}}
				if err := cloud.PutPolicy(name, &iampb.Policy{Bindings: []*iampb.Binding{binding}}); err != nil {
					t.Fatal(err)
				}
			}
			if got := firstMembers(cloud.EnforcedPolicies(name)); !slices.Equal(got, step.want) {
				t.Errorf("got %q, want %q", got, step.want)
			}
		}
	})
}

// firstMembers returns the first member of each policy, or "" for an empty policy.
func firstMembers(policies []*iampb.Policy) []string {
	members := make([]string, len(policies))
	for i, policy := range policies {
		if bindings := policy.GetBindings(); len(bindings) > 0 {
			members[i] = bindings[0].GetMembers()[0]
		}
	}
	return members
}
