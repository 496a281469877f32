package readiness

import (
	"testing"

	"cloud.google.com/go/run/apiv2/runpb"
)

func TestOf(t *testing.T) {
	const (
		unknown   = runpb.Condition_STATE_UNSPECIFIED
		pending   = runpb.Condition_CONDITION_PENDING
		succeeded = runpb.Condition_CONDITION_SUCCEEDED
		failed    = runpb.Condition_CONDITION_FAILED
	)
	service := func(terminal, revision runpb.Condition_State, latestReady string) *runpb.Service {
		return &runpb.Service{
			TerminalCondition:     &runpb.Condition{State: terminal},
			Conditions:            []*runpb.Condition{{Type: "ConfigurationsReady", State: revision}},
			LatestCreatedRevision: "new", LatestReadyRevision: latestReady,
		}
	}
	for name, c := range map[string]struct {
		live *runpb.Service
		want State
	}{
		"no service":                              {nil, Missing},
		"a rollout after a failure":               {service(pending, failed, "old"), Reconciling},
		"a good revision without traffic":         {service(succeeded, succeeded, "old"), Ready},
		"a bad revision without traffic":          {service(succeeded, failed, "old"), RevisionFailed},
		"a bad revision that only its name tells": {service(failed, unknown, "old"), RevisionFailed},
		"bad traffic beside a good revision":      {service(failed, succeeded, "old"), WriteFailed},
		"no condition at all":                     {&runpb.Service{}, WriteFailed},
	} {
		if got := Of(c.live); got != c.want {
			t.Errorf("%s: got state %d, want %d", name, got, c.want)
		}
	}
}
