package engine_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/deploy/apply"
	"github.com/runcue/runcue/internal/emulator"
	"github.com/runcue/runcue/internal/engine"
	"github.com/runcue/runcue/internal/google/transport"
)

const migrateJob = "projects/acme-prod/locations/europe-west1/jobs/migrate"

// tokenSwitches cover the undocumented API behaviours that running a job depends on.
var tokenSwitches = []emulator.Switches{
	emulator.ReusedTokenStored, emulator.DroppedTokenMovesEtag, emulator.FailedTokenFailsReady, emulator.BadImageExecutes,
	emulator.FailedJobSticks, emulator.DeletedNameTaken, emulator.UnstartedExecutionDropped, emulator.EmptyTokenOperation,
	emulator.HiddenToken, emulator.LateExecution, etagSwitches,
}

// A release is a change of the job's image, and of the service that depends on it. An image with "crash" fails its task.
type release struct{ from, to string }

var releases = []release{{"", "app:2"}, {"app:1", "app:2"}, {"app:1", "app:crash"}}

// A migration is a simulation in which a release is configured, and not applied yet.
type migration struct {
	*simulation
	release
	// earlier is how many executions there were before.
	earlier int
}

const etagSwitches = emulator.UnmaskedEtagIgnored | emulator.MaskedEtagIgnored

type releaseTest func(t *testing.T, switches emulator.Switches, r release)

// eachRelease runs the test with no emulator switches, with all of them, and with all except the etag switches.
// It then tests an update of the job with each set of switches in others.
func eachRelease(t *testing.T, others []emulator.Switches, test releaseTest) {
	run := func(name string, switches emulator.Switches, releases []release) {
		for _, r := range releases {
			t.Run(fmt.Sprint(name, "/", r), func(t *testing.T) {
				t.Parallel()
				test(t, switches, r)
			})
		}
	}
	run("none", 0, releases)
	run("all", emulator.AllSwitches, releases)
	run("all but etags", emulator.AllSwitches&^etagSwitches, releases)
	run("a failed run fails the job", emulator.FailedTokenFailsReady, releases[2:])
	for _, switches := range others {
		run(switches.String(), switches, releases[1:2])
	}
}

func newMigration(t *testing.T, switches emulator.Switches, r release, takes time.Duration) *migration {
	m := &migration{release: r, simulation: simulate(t, emulator.Config{
		Latency: 50 * time.Millisecond, Rollout: 400 * time.Millisecond, Switches: switches,
		ExecutionFor: func(string) time.Duration { return takes },
	})}
	if r.from != "" {
		m.configureJob("api:1", r.from)
		m.apply()
	}
	m.configureJob("api:2", r.to)
	m.earlier = m.ExecutionsStarted(migrateJob)
	m.intercept(func(emulator.Call) error { return nil })
	return m
}

func (m *migration) configureJob(serviceImage, jobImage string) {
	m.configure(serviceImage, fmt.Sprintf(`services: api: dependsOn: ["migrate"]
jobs: migrate: {runOn: "change", template: template: {timeout: "3600s", containers: app: image: %q}}`, jobImage))
}

// intercept sets a hook, which also fails the test if the service is written before the run has succeeded.
func (m *migration) intercept(hook func(emulator.Call) error) {
	m.SetHook(func(_ context.Context, call emulator.Call) error {
		if (call.Method == "CreateService" || call.Method == "UpdateService") && !m.hasSucceeded() {
			m.Error("the service was written before the run had succeeded")
		}
		return hook(call)
	})
}

func (m *migration) hasSucceeded() bool {
	last := m.Job(migrateJob).GetLatestCreatedExecution()
	return m.ExecutionsStarted(migrateJob) > m.earlier && last.GetCompletionStatus() == runpb.ExecutionReference_EXECUTION_SUCCEEDED
}

func (m *migration) fails() bool { return strings.Contains(m.to, "crash") }

// wantOutcome checks that there was exactly one execution, and that the results report its outcome.
func (m *migration) wantOutcome(results []apply.Result) {
	m.Helper()
	if n := m.ExecutionsStarted(migrateJob) - m.earlier; n != 1 {
		m.Errorf("%d executions, want 1", n)
	}
	switch job, service := results[0], results[1]; {
	case !m.fails() && !apply.Succeeded(results):
		m.Errorf("the job is %s (%s) and the service %s (%s)", job.Outcome, job.Error, service.Outcome, service.Error)
	case m.fails() && (!strings.Contains(job.Error, "exit code: 1") || job.LogURL == "" || service.Outcome != apply.Skipped):
		m.Errorf("the job is %s (%s, log %q) and the service %s", job.Outcome, job.Error, job.LogURL, service.Outcome)
	}
}

// wantNextPlan checks that the next plan is empty after a success, and runs the job again after a failure.
func (m *migration) wantNextPlan() {
	m.Helper()
	p := m.plan().Plan
	if due := p.Steps[0].Run != nil; due != m.fails() || p.Writes() != m.fails() {
		m.Errorf("the next plan has the job as %s, with the run %+v", p.Steps[0].Action, p.Steps[0].Run)
	}
}

// untilPassed runs the test for n = 1, 2 and so on, until it reports that there is no nth call.
func untilPassed(t *testing.T, test func(t *testing.T, n int32) (reached bool)) {
	for n, reached := int32(1), true; reached && !t.Failed(); n++ {
		synctest.Test(t, func(t *testing.T) { reached = test(t, n) })
		if t.Failed() || n == 1 && !reached {
			t.Errorf("at call %d", n)
		}
	}
}

func TestALostResponseRunsOnce(t *testing.T) {
	eachRelease(t, tokenSwitches, func(t *testing.T, switches emulator.Switches, r release) {
		untilPassed(t, func(t *testing.T, n int32) bool {
			m := newMigration(t, switches, r, time.Second)
			var writes atomic.Int32
			m.intercept(func(call emulator.Call) error {
				if (call.Method == "CreateJob" || call.Method == "UpdateJob") && writes.Add(1) == n {
					return emulator.FaultLostAnswer
				}
				return nil
			})
			m.wantOutcome(m.plan().Apply(t.Context(), m.options))
			m.wantNextPlan()
			return writes.Load() >= n
		})
	})
}

// applyUntil kills an apply once its nth call has been answered, and reports whether it got so far.
func (m *migration) applyUntil(n int32) (killed bool) {
	ctx, kill := context.WithCancel(m.Context())
	defer kill()
	var callsLeft atomic.Int32
	request := m.request
	request.Target.Trace = func(transport.Call) {
		if callsLeft.Add(-1) == 0 {
			kill()
		}
	}
	proposal, diags := engine.Plan(ctx, request)
	if diags.HasErrors() {
		m.Fatal(diags)
	}
	defer proposal.Close()
	callsLeft.Store(n)
	proposal.Apply(ctx, m.options)
	return ctx.Err() != nil
}

func TestAKilledApplyRunsOnce(t *testing.T) {
	eachRelease(t, tokenSwitches, func(t *testing.T, switches emulator.Switches, r release) {
		untilPassed(t, func(t *testing.T, n int32) bool {
			m := newMigration(t, switches, r, 600*time.Millisecond)
			killed := m.applyUntil(n)
			next := m.plan()
			if m.fails() && next.Plan.Steps[0].Run.LastFailure != "" { // a failed run is retried
				if last := m.Job(migrateJob).GetLatestCreatedExecution(); last.GetCompletionStatus() != runpb.ExecutionReference_EXECUTION_FAILED {
					t.Errorf("the plan takes %v for failed", last)
				}
				m.earlier++
			}
			m.wantOutcome(next.Apply(t.Context(), m.options))
			m.wantNextPlan()
			return killed
		})
	})
}

func TestThreeAppliesRunOnce(t *testing.T) {
	eachRelease(t, tokenSwitches, func(t *testing.T, switches emulator.Switches, r release) {
		// The shortest gaps put one apply's write between another's read and write. With the longest, the last starts after the run.
		for _, gap := range []time.Duration{0, 20, 70, 250, 480, 1500} {
			synctest.Test(t, func(t *testing.T) {
				m := newMigration(t, switches, r, time.Second)
				results := m.applyAtOnce(0, gap*time.Millisecond, 2*gap*time.Millisecond)
				for _, r := range results {
					m.wantOutcome(r)
				}
				m.wantNextPlan()
				if t.Failed() {
					t.Logf("%d ms apart", gap)
				}
			})
		}
	})
}

// applyAtOnce makes a plan for each delay, and then applies each after its delay.
func (m *migration) applyAtOnce(delays ...time.Duration) [][]apply.Result {
	var proposals []*engine.Proposal
	for range delays {
		proposals = append(proposals, m.plan())
	}
	results := make([][]apply.Result, len(delays))
	var all sync.WaitGroup
	for i, delay := range delays {
		all.Go(func() {
			time.Sleep(delay)
			results[i] = proposals[i].Apply(m.Context(), m.options)
		})
	}
	all.Wait()
	return results
}

// A request can be delayed, so that a write arrives long after the read that it is based on.
func TestALateWriteRunsNothingTwice(t *testing.T) {
	eachRelease(t, []emulator.Switches{etagSwitches}, func(t *testing.T, switches emulator.Switches, r release) {
		for _, late := range []time.Duration{600, 3000} {
			untilPassed(t, func(t *testing.T, n int32) bool {
				m := newMigration(t, switches, r, time.Second)
				var writes atomic.Int32
				m.intercept(func(call emulator.Call) error {
					if (call.Method == "CreateJob" || call.Method == "UpdateJob") && writes.Add(1) == n {
						time.Sleep(late * time.Millisecond)
					}
					return nil
				})
				for _, results := range m.applyAtOnce(0, 10*time.Millisecond, 20*time.Millisecond) {
					m.wantOutcome(results)
				}
				m.wantNextPlan()
				if t.Failed() {
					t.Logf("%d ms late", late)
				}
				return writes.Load() >= n
			})
		}
	})
}

func TestTimeoutDoesNotCutARunShort(t *testing.T) {
	for _, switches := range []emulator.Switches{0, emulator.AllSwitches} {
		synctest.Test(t, func(t *testing.T) {
			m := newMigration(t, switches, releases[0], 20*time.Minute)
			m.options.Timeout = time.Minute
			for _, results := range m.applyAtOnce(0, 5*time.Minute) {
				m.wantOutcome(results)
			}
		})
	}
}

func TestARunThatNeverEndsIsGivenUp(t *testing.T) {
	const limit = time.Hour + 10*time.Minute // the task's timeout, and time to start
	for _, switches := range []emulator.Switches{0, emulator.AllSwitches} {
		synctest.Test(t, func(t *testing.T) {
			m := newMigration(t, switches, releases[0], 1000*time.Hour)
			for range 2 { // the second apply waits for the same execution
				start := time.Now()
				results := m.plan().Apply(t.Context(), m.options)
				if took := time.Since(start); took < limit || took > limit+time.Minute {
					t.Errorf("gave up after %v, want %v", took, limit)
				}
				outcomes := []apply.Outcome{results[0].Outcome, results[1].Outcome}
				if !slices.Equal(outcomes, []apply.Outcome{apply.Failed, apply.Skipped}) || !strings.Contains(results[0].Error, "has not ended after") {
					t.Errorf("%v: %s", outcomes, results[0].Error)
				}
			}
			if n := m.ExecutionsStarted(migrateJob); n != 1 {
				t.Errorf("%d executions, want 1", n)
			}
		})
	}
}

func TestAppliesOfDifferentChangesNeverRunAtOnce(t *testing.T) {
	for delay := time.Duration(0); delay < 1500*time.Millisecond; delay += 45 * time.Millisecond {
		synctest.Test(t, func(t *testing.T) {
			m := newMigration(t, 0, release{"app:1", "app:2"}, 5*time.Second)
			m.SetHook(nil)
			first := m.plan()
			var applying sync.WaitGroup
			applying.Go(func() { first.Apply(t.Context(), m.options) })
			time.Sleep(delay)
			m.configureJob("api:3", "app:3")
			m.plan().Apply(t.Context(), m.options)
			applying.Wait()
			time.Sleep(time.Minute)

			executions := m.Executions(migrateJob)
			if len(executions) == m.earlier {
				t.Errorf("with a delay of %v, neither apply has run the job", delay)
			}
			for i := 1; i < len(executions); i++ {
				if executions[i].GetCreateTime().AsTime().Before(executions[i-1].GetCompletionTime().AsTime()) {
					t.Errorf("with a delay of %v, %s started during %s", delay, executions[i].GetName(), executions[i-1].GetName())
				}
			}
		})
	}
}
