package simulation

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"net"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/runcue/runcue/internal/deploy/apply"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/rollback"
	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/emulator"
	"github.com/runcue/runcue/internal/engine"
	"github.com/runcue/runcue/internal/google/transport"
	"github.com/runcue/runcue/internal/testing/emulatortest"
)

const (
	latency = 20 * time.Millisecond
	rollout = 300 * time.Millisecond
	// execution is how long a job runs.
	execution = 400 * time.Millisecond
	// iamDelay is longer than the rest between two episodes, so a command can start before the last one's revocations are enforced.
	iamDelay = 3 * time.Second
)

// A world is the emulator of one history, and what has happened to it.
type world struct {
	t        *testing.T
	cloud    *emulator.Emulator
	listener *emulatortest.Listener
	start    time.Time
	seed     uint64
	iamDelay time.Duration
	// hasFaults says whether calls fail at random.
	hasFaults bool
	// declareNumbers says whether the CUE has projectNumber.
	declareNumbers bool
	// preamble holds the top-level CUE fields that stay the same throughout the history.
	preamble string
	// afterCall is run whenever one of runcue's calls has ended.
	afterCall func(command, transport.Call)

	mu    sync.Mutex
	story []string
}

func newWorld(t *testing.T, config emulator.Config) *world {
	config.Latency, config.Rollout, config.ProjectNumbers = latency, rollout, projectNumbers
	config.ExecutionFor = func(string) time.Duration { return execution }
	w := &world{t: t, cloud: emulator.New(config), listener: emulatortest.NewListener(), start: time.Now()}
	w.seed, w.iamDelay, w.hasFaults = config.Seed, config.IAMDelay, config.FaultRate > 0
	go func() { _ = w.cloud.Serve(w.listener) }() // it returns nil at Close
	t.Cleanup(w.cloud.Close)
	w.cloud.Break(emulator.CrashingImage, "crash")
	w.logf("switches %q, fault rate %v, IAM delay %v", config.Switches, config.FaultRate, config.IAMDelay)
	return w
}

func (w *world) logf(format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.story = append(w.story, fmt.Sprintf("%7.3fs ", time.Since(w.start).Seconds())+fmt.Sprintf(format, args...))
}

// violated fails the history, and marks the place in its story.
func (w *world) violated(invariant, format string, args ...any) {
	w.logf("VIOLATED %s: %s", invariant, fmt.Sprintf(format, args...))
	w.t.Fail()
}

// rest waits until every call that was cut off has landed, and every rollout and execution has ended.
func (w *world) rest() { time.Sleep(2*rollout + execution) }

// A command is one run of runcue.
type command struct {
	name      string
	config    config
	only      []string
	options   plan.Options
	rollback  *rollback.Options
	promotion *promotion
	destroy   bool
	// delay is the time before it starts, and pause that between its plan and its apply.
	delay, pause time.Duration
	// cutAfter is the number of the call at which it is killed, or 0.
	cutAfter int32
	// cutAt is how long after its start it is killed, or 0.
	cutAt time.Duration
}

// An outcome is what a command planned, and what it reported.
type outcome struct {
	command
	plan    *plan.Plan // nil if it was refused
	results []apply.Result
	cut     bool
}

func (o outcome) succeeded() bool { return o.plan != nil && apply.Succeeded(o.results) }

func (w *world) request(c command, afterCall func(transport.Call)) engine.Request {
	file := filepath.Join(w.t.TempDir(), "fleet.cue")
	if err := os.WriteFile(file, []byte(c.config.cue(w.declareNumbers)+w.preamble), 0o600); err != nil {
		w.t.Error(err)
	}
	r := engine.Request{Options: c.options}
	r.IAMDelay = w.iamDelay
	r.Config.Paths, r.Selection.Only = []string{file}, c.only
	r.Target.Options = transport.Options{
		Endpoint: "grpc://127.0.0.1:1", Trace: afterCall, JitterSeed: w.jitterSeed(c),
		Dialer: func(ctx context.Context, _ string) (net.Conn, error) { return w.listener.DialContext(ctx) },
	}
	return r
}

// jitterSeed differs between commands, so that two that race do not retry in step.
func (w *world) jitterSeed(c command) uint64 {
	hash := fnv.New64a()
	fmt.Fprint(hash, w.seed, c.name)
	return hash.Sum64()
}

func (c command) propose(ctx context.Context, request engine.Request) (*engine.Proposal, diag.List) {
	switch {
	case c.rollback != nil:
		return engine.Rollback(ctx, request, *c.rollback)
	case c.promotion != nil:
		return engine.Promote(ctx, request, c.promotion.percent)
	case c.destroy:
		return engine.Destroy(ctx, request)
	}
	return engine.Plan(ctx, request)
}

// listsResources reports whether the method lists Cloud Run resources. The checks skip these calls, which
// change nothing, because a search of all regions makes hundreds of them.
func listsResources(method string) bool {
	return method == "ListServices" || method == "ListJobs" || method == "ListWorkerPools"
}

// onlyReads reports whether the method reads or polls.
func onlyReads(method string) bool {
	return strings.HasPrefix(method, "Get") || strings.HasPrefix(method, "List") || method == "WaitOperation"
}

// run plans the command and carries it out. It calls planned between the two.
func (w *world) run(c command, planned func(*plan.Plan)) outcome {
	time.Sleep(c.delay)
	w.logf("%s starts: only %v, %+v, rollback %+v, promotion %v\n%s", c.name, c.only, c.options, c.rollback, c.promotion, c.config.cue(false))
	ctx, kill := context.WithCancelCause(w.t.Context())
	defer kill(nil)
	watchdog := time.AfterFunc(24*time.Hour, func() {
		w.violated("every command ends", "%s hangs", c.name)
		kill(errors.New("hung"))
	})
	defer watchdog.Stop()
	cut := func() {
		w.logf("%s is killed", c.name)
		kill(errors.New("killed"))
	}
	if c.cutAt > 0 {
		defer time.AfterFunc(c.cutAt, cut).Stop()
	}
	var calls atomic.Int32
	request := w.request(c, func(call transport.Call) {
		if !onlyReads(call.Method) {
			w.logf("%s: %s %s: %s", c.name, call.Method, path.Base(call.Resource), call.Status)
		}
		if !listsResources(call.Method) {
			w.afterCall(c, call)
		}
		if calls.Add(1) == c.cutAfter {
			cut()
		}
	})

	proposal, diags := c.propose(ctx, request)
	o := outcome{command: c}
	if diags.HasErrors() {
		w.logf("%s is refused: %v", c.name, diags)
	} else {
		defer proposal.Close()
		o.plan = proposal.Plan
		planned(o.plan)
		time.Sleep(c.pause)
		o.results = proposal.Apply(ctx, apply.Options{Parallelism: 4, Timeout: time.Minute})
	}
	for _, r := range o.results {
		w.logf("%s: %s %s: %s %s %q", c.name, r.Step.Action, r.Step.Key, r.Outcome, r.Error, append(r.Step.Warnings, r.Warnings...))
	}
	o.cut = ctx.Err() != nil
	return o
}
