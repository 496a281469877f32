package engine_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/grpc/codes"

	"github.com/runcue/runcue/internal/deploy/apply"
	"github.com/runcue/runcue/internal/emulator"
	"github.com/runcue/runcue/internal/engine"
	"github.com/runcue/runcue/internal/google/cloudrun"
	"github.com/runcue/runcue/internal/google/transport"
	"github.com/runcue/runcue/internal/testing/emulatortest"
)

// A simulation is an emulator behind an in-memory connection, so that it and
// Google's client can run on the simulated clock of a synctest bubble.
type simulation struct {
	*testing.T
	*emulator.Emulator
	request engine.Request
	options apply.Options
}

func simulate(t *testing.T, config emulator.Config) *simulation {
	e, listener := emulator.New(config), emulatortest.NewListener()
	go func() { _ = e.Serve(listener) }() // it returns nil at Close
	t.Cleanup(e.Close)
	s := &simulation{T: t, Emulator: e, options: apply.Options{Parallelism: 32, Timeout: 10 * time.Minute}}
	s.request.Target.Options = transport.Options{
		Endpoint: "grpc://127.0.0.1:1", WriteRate: cloudrun.DefaultWriteRate, JitterSeed: config.Seed + 1,
		Dialer: func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) },
	}
	return s
}

// configure writes a fleet, whose services have the image unless they declare another.
func (s *simulation) configure(image, services string) {
	text := fmt.Sprintf(`package p
fleet: "f", project: "acme-prod", projectNumber: "123456789012", region: "europe-west1"
services: [string]: template: containers: app: image: *%q | string
%s`, image, services)
	file := filepath.Join(s.TempDir(), "fleet.cue")
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		s.Fatal(err)
	}
	s.request.Config.Paths = []string{file}
}

// flat declares n services that do not refer to each other.
func flat(prefix string, n int, fields string) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, "services: %s%d: {%s}\n", prefix, i, fields)
	}
	return b.String()
}

// layered declares n services, each of which refers to the one that is width before it.
func layered(n, width int, fields string) string {
	text := flat("s", n, fields)
	for i := width; i < n; i++ {
		text += fmt.Sprintf("services: s%d: template: containers: app: env: NEXT: services.s%d.#url\n", i, i-width)
	}
	return text
}

func resource(name string) string {
	return "projects/acme-prod/locations/europe-west1/services/" + name
}

func (s *simulation) plan() *engine.Proposal {
	proposal, diags := engine.Plan(s.Context(), s.request)
	if diags.HasErrors() {
		s.Fatal(diags)
	}
	s.Cleanup(proposal.Close)
	return proposal
}

// apply plans and applies, checks that every service succeeded, and returns how long the apply took.
func (s *simulation) apply() time.Duration {
	s.Helper()
	proposal := s.plan()
	start := time.Now()
	for _, r := range proposal.Apply(s.Context(), s.options) {
		if !r.OK() {
			s.Errorf("%s: %s: %s", r.Step.Key, r.Outcome, r.Error)
		}
	}
	return time.Since(start)
}

// answered counts the calls that returned the code.
func (s *simulation) answered(code codes.Code) int {
	n := 0
	for _, call := range s.Calls() {
		if call.Status != nil && call.Status.Code() == code {
			n++
		}
	}
	return n
}

// watchOrder fails the test if a service is written before its dependency is ready with the image.
func (s *simulation) watchOrder(image string) {
	s.SetHook(func(_ context.Context, call emulator.Call) error {
		write, ok := call.Request.(interface{ GetService() *runpb.Service })
		if !ok || write.GetService().GetTemplate() == nil {
			return nil
		}
		for _, env := range write.GetService().GetTemplate().GetContainers()[0].GetEnv() {
			name, _, _ := strings.Cut(strings.TrimPrefix(env.GetValue(), "https://"), "-")
			callee := s.Service(resource(name))
			if callee.GetTerminalCondition().GetState() != runpb.Condition_CONDITION_SUCCEEDED ||
				callee.GetTemplate().GetContainers()[0].GetImage() != image || len(s.Policy(resource(name)).GetBindings()) == 0 {
				s.Errorf("%s was written before %s was ready", call.Resource, name)
			}
		}
		return nil
	})
}

func (s *simulation) wantRevisions(n int) {
	s.Helper()
	for _, name := range s.Names() {
		if got := len(s.Revisions(name)); got != n {
			s.Errorf("%s has %d revisions, want %d", name, got, n)
		}
	}
}
