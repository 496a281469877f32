//go:build exhaustive

package conformance

import (
	"context"
	"log"
	"net"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/runcue/runcue/internal/emulator"
	"github.com/runcue/runcue/internal/google/transport"
	"github.com/runcue/runcue/internal/testing/emulatortest"
)

const (
	scratchProject = "acme-scratch"
	scratchNumber  = "987654321098"
)

var scratchSite = site{project: scratchProject, region: "us-central1", prefix: "runcue-abc123"}

// A rehearsal is a run of the questions against an emulator in memory, on a simulated clock.
type rehearsal struct {
	*conformanceRun
	cloud  *emulator.Emulator
	output strings.Builder
}

// rehearse prepares a rehearsal, and calls test with it inside a synctest bubble.
func rehearse(t *testing.T, config emulator.Config, test func(*testing.T, *rehearsal)) {
	synctest.Test(t, func(t *testing.T) {
		config.ProjectNumbers = map[string]string{scratchProject: scratchNumber}
		config.RequireIDTokens = true
		if config.Rollout == 0 {
			config.Rollout = 200 * time.Millisecond // Rollouts end before the second poll, to limit the number of calls.
		}
		r := &rehearsal{cloud: emulator.New(config)}
		defer r.cloud.Close()
		r.cloud.Break(emulator.UnreachableRegion, "me-central2") // real projects always have some unreachable regions
		r.cloud.Break(emulator.MissingTopic, "")                 // and only the topics that someone has created
		listener := emulatortest.NewListener()
		go func() { _ = r.cloud.Serve(listener) }() // It ends when the emulator is closed.
		dial := func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) }
		r.conformanceRun = &conformanceRun{
			site:      scratchSite,
			options:   transport.Options{Endpoint: "grpc://127.0.0.1:1", Dialer: dial},
			questions: questions,
			checks:    checks,
			log:       log.New(&r.output, "", 0),
		}
		test(t, r)
	})
}

// finish performs the run, which must pass its preflight checks.
func (r *rehearsal) finish(ctx context.Context, t *testing.T) *report {
	t.Helper()
	result, err := r.conduct(ctx)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// wantOnly checks that the emulator holds these resources, and no other.
func wantOnly(t *testing.T, cloud *emulator.Emulator, want ...string) {
	t.Helper()
	got := slices.Concat(cloud.Names(), cloud.JobNames(), cloud.PoolNames(), cloud.ScheduleNames(),
		cloud.SubscriptionNames(), cloud.TopicNames())
	if !slices.Equal(got, want) {
		t.Errorf("the project holds %v, want %v", got, want)
	}
}

// realTimes returns timings close to those recorded from Cloud Run, where an execution takes 90 seconds to start.
func realTimes() emulator.Config {
	return emulator.Config{
		Latency: 300 * time.Millisecond, ReadQuota: 3000, WriteQuota: 180,
		RolloutFor: func(name string) time.Duration {
			if strings.Contains(name, "/jobs/") {
				return 90 * time.Second
			}
			return 15 * time.Second
		},
		ExecutionFor: func(string) time.Duration { return 10 * time.Second },
	}
}

// findingOf returns the answer about a switch that was asked.
func findingOf(result *report, about emulator.Switches) finding {
	return result.findings[slices.IndexFunc(result.findings, func(f finding) bool { return f.about == about })]
}

// wantText checks that a text holds each of the parts.
func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}
