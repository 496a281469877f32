//go:build unix

package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"sync/atomic"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/emulator"
)

// A tool is one of the programs that are compared.
type tool string

const (
	runcue tool = "runcue"
	cue    tool = "cue"
	tofu   tool = "OpenTofu"
)

// A bench holds what the rows share, so that nothing is deployed twice.
type bench struct {
	options
	// notFound responds to every request with 404. The tools use it as their metadata server and as their proxy.
	notFound *httptest.Server
	sites    []*site
	deployed map[sizedTool]*site
}

type sizedTool struct {
	tool     tool
	services int
}

func newBench(opts options) *bench {
	return &bench{
		options:  opts,
		notFound: httptest.NewServer(http.NotFoundHandler()),
		deployed: map[sizedTool]*site{},
	}
}

func (b *bench) close() {
	b.notFound.Close()
	for _, s := range b.sites {
		s.emulator.Close()
	}
}

// A site is a directory with a fleet's configuration for one tool, and the emulator that it deploys to.
type site struct {
	bench      *bench
	tool       tool
	fleet      fleet
	style      style
	dir        string
	emulator   *emulator.Emulator
	address    string
	firstApply cost
	// rollouts holds the rollout time of each service, by name.
	rollouts atomic.Pointer[map[string]time.Duration]
}

func (b *bench) newSite(ctx context.Context, t tool, f fleet) (*site, error) {
	return b.newStyledSite(ctx, t, f, style{})
}

func (b *bench) newStyledSite(ctx context.Context, t tool, f fleet, st style) (s *site, err error) {
	s = &site{bench: b, tool: t, style: st, emulator: emulator.New(emulator.Config{
		Latency:    latency,
		RolloutFor: func(name string) time.Duration { return (*s.rollouts.Load())[path.Base(name)] },
	})}
	b.sites = append(b.sites, s)
	if err := s.start(); err != nil {
		return nil, err
	}
	if err := s.describe(f); err != nil {
		return nil, err
	}
	switch t {
	case cue:
		// "runcue init" adds the schema and the definition of #url, which are built into runcue but not into cue.
		_, err = measure(ctx, s.dir, s.environment(), []string{filepath.Join(s.bench.workDir, string(runcue)), "init"}, 0)
	case tofu:
		_, err = s.run(ctx, "init")
	}
	return s, err
}

// start starts the site's emulator, and makes its directory.
func (s *site) start() (err error) {
	if s.address, err = s.emulator.Start(); err == nil {
		s.dir, err = os.MkdirTemp(s.bench.workDir, "fleet-")
	}
	return err
}

// describe writes the fleet's configuration to the directory, and sets the emulator's rollout times.
func (s *site) describe(f fleet) error {
	s.fleet = f
	rollouts := map[string]time.Duration{}
	for _, member := range f {
		rollouts[member.name] = member.rollout
	}
	s.rollouts.Store(&rollouts)
	files := f.cueFiles(s.style)
	if s.tool == tofu {
		files = f.tofuFiles(s.address)
		files["tofurc"] = fmt.Sprintf("provider_installation {\n  filesystem_mirror {\n    path = %q\n  }\n}\n", s.bench.mirror)
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// environment returns the tools' environment. It includes none of the user's credentials or settings.
func (s *site) environment() []string {
	return []string{
		"PATH=" + os.Getenv("PATH"),
		"HOME=" + s.bench.workDir,
		"RUNCUE_ENDPOINT=grpc://" + s.address,
		"TF_CLI_CONFIG_FILE=" + filepath.Join(s.dir, "tofurc"),
		"CHECKPOINT_DISABLE=1",
		"GCE_METADATA_HOST=" + s.bench.notFound.Listener.Addr().String(),
		"HTTP_PROXY=" + s.bench.notFound.URL,
		"HTTPS_PROXY=" + s.bench.notFound.URL,
		"NO_PROXY=127.0.0.1",
	}
}

// run measures the site's tool with the arguments, and counts its requests.
func (s *site) run(ctx context.Context, args ...string) (cost, error) {
	return s.runExpecting(ctx, 0, args...)
}

// runExpecting is like run, for a command that must exit with exitCode.
func (s *site) runExpecting(ctx context.Context, exitCode int, args ...string) (cost, error) {
	program := filepath.Join(s.bench.workDir, string(s.tool))
	if s.tool == tofu {
		program = s.bench.tofu
	}
	s.emulator.ResetCalls()
	c, err := measure(ctx, s.dir, s.environment(), append([]string{program}, args...), exitCode)
	c.calls = map[string]int{}
	for _, call := range s.emulator.Calls() {
		c.calls[call.Method]++
	}
	return c, err
}

// A step holds each tool's arguments for the same task.
type step map[tool][]string

func vetStep() step { return step{runcue: {"vet"}, cue: {"vet", "-c"}, tofu: {"validate"}} }

// planStep returns plan commands that fail if the plan has changes.
func planStep() step {
	return step{runcue: {"plan", "--detailed-exitcode"}, tofu: {"plan", "-detailed-exitcode", fmt.Sprint("-parallelism=", parallelism)}}
}

// applyStep returns apply commands that do the same work. OpenTofu has no preflight, so that has a row of its own.
func applyStep() step {
	return step{
		runcue: {"apply", "--yes", "--write-rate=0", "--skip-preflight", fmt.Sprint("--parallelism=", parallelism)},
		tofu:   {"apply", "-auto-approve", fmt.Sprint("-parallelism=", parallelism)},
	}
}

// apply deploys the site's fleet, and checks that all of it is then live.
func (s *site) apply(ctx context.Context) (cost, error) {
	c, err := s.run(ctx, applyStep()[s.tool]...)
	if err != nil {
		return c, err
	}
	for _, member := range s.fleet {
		live := s.emulator.Service(fmt.Sprintf("projects/%s/locations/%s/services/%s", project, cmp.Or(member.region, region), member.name))
		ready := live.GetTerminalCondition().GetState() == runpb.Condition_CONDITION_SUCCEEDED
		if !ready || live.GetTemplate().GetContainers()[0].GetImage() != member.image() {
			return c, fmt.Errorf("after %s, %s does not serve %s", s.tool, member.name, member.image())
		}
	}
	if live := len(s.emulator.Names()); live != len(s.fleet) {
		return c, fmt.Errorf("after %s, there are %d services and not %d", s.tool, live, len(s.fleet))
	}
	return c, nil
}

// deployment returns a site where the tool has deployed the reference fleet of n services.
func (b *bench) deployment(ctx context.Context, t tool, n int) (*site, error) {
	if s := b.deployed[sizedTool{t, n}]; s != nil {
		return s, nil
	}
	s, err := b.newSite(ctx, t, newFleet(n))
	if err != nil {
		return nil, err
	}
	b.deployed[sizedTool{t, n}] = s
	s.firstApply, err = s.apply(ctx)
	return s, err
}

// repeat measures a step that writes nothing. OpenTofu is slow, and runs once.
func (s *site) repeat(ctx context.Context, do step) (cost, error) {
	runs := s.bench.runs
	if s.tool == tofu {
		runs = 1
	}
	return median(runs, func() (cost, error) { return s.run(ctx, do[s.tool]...) })
}
