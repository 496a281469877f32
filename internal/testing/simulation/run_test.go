package simulation

import (
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/emulator"
	"github.com/runcue/runcue/internal/google/transport"
)

// A run is an execution of the migration that runcue has started, as it was last seen.
type run struct {
	name, jobUID string
	settings     map[string]string
	state        runpb.Condition_State
	// confirmed is set once an apply has called it fine, and lost if it was deleted before that.
	confirmed, lost bool
}

func (r run) succeededWith(s spec) bool {
	return r.state == runpb.Condition_CONDITION_SUCCEEDED && maps.Equal(r.settings, s.settings(migration))
}

// A runLog holds all runs, oldest first, also those that have been deleted since.
type runLog struct {
	mu  sync.Mutex
	all []run
	// succeeded holds the uid of each job that has had a successful execution, whoever started it.
	succeeded []string
	// seenToSucceed is the uid that the job had when an apply last called it fine.
	seenToSucceed string
}

func (l *runLog) amendLast(edit func(*run)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.all) > 0 {
		edit(&l.all[len(l.all)-1])
	}
}

func (w *world) executionsByRuncue(job string) []*runpb.Execution {
	byOthers := func(e *runpb.Execution) bool { return !strings.HasPrefix(e.GetCreator(), "deployer@") }
	return slices.DeleteFunc(w.cloud.Executions(resource(job)), byOthers)
}

// noteRuns brings the log up to date, and returns a copy of it.
func (h *history) noteRuns() []run {
	h.runs.mu.Lock()
	defer h.runs.mu.Unlock()
	if h.runsOnce {
		h.noteSuccess()
	}
	for _, e := range h.executionsByRuncue(migration) {
		i := slices.IndexFunc(h.runs.all, func(r run) bool { return r.name == path.Base(e.GetName()) })
		if i < 0 {
			i = len(h.runs.all)
			r := run{name: path.Base(e.GetName()), jobUID: h.root(migration).GetUid(), settings: settings(e.GetTemplate())}
			r.settings["image"], _, _ = strings.Cut(r.settings["image"], "@")
			h.logf("execution %s appears, with %v", r.name, r.settings)
			h.runs.all = append(h.runs.all, r)
			h.checkRunsAlone(e)
		}
		completed := slices.IndexFunc(e.GetConditions(), func(c *runpb.Condition) bool { return c.GetType() == "Completed" })
		h.runs.all[i].state = e.GetConditions()[completed].GetState()
	}
	return slices.Clone(h.runs.all)
}

func (h *history) lastRun() run {
	runs := h.noteRuns()
	if len(runs) == 0 {
		return run{}
	}
	return runs[len(runs)-1]
}

// hasRun reports whether the spec needs no run: the last run was its success, or it goes back to an image
// that ran before. If applies overlap, any success will do.
func (h *history) hasRun(s spec, overlap bool) bool {
	runs, want := h.noteRuns(), s.settings(migration)
	if s.runsOnce {
		return h.hasSucceededOnce(overlap)
	}
	if overlap && slices.ContainsFunc(runs, func(r run) bool { return r.succeededWith(s) }) {
		return true
	}
	if len(runs) == 0 || maps.Equal(runs[len(runs)-1].settings, want) {
		return h.lastRun().succeededWith(s)
	}
	likeLast := maps.Clone(runs[len(runs)-1].settings)
	likeLast["image"] = want["image"]
	for i, r := range runs {
		isBehind := slices.ContainsFunc(runs[i:], func(later run) bool { return later.state == runpb.Condition_CONDITION_SUCCEEDED })
		if isBehind && r.settings["image"] == want["image"] && (maps.Equal(r.settings, want) || maps.Equal(likeLast, want)) {
			return true
		}
	}
	return false
}

// checkRunsAlone makes sure that no execution was running when runcue started this one. One
// that was started just before is excused, since no check can see what starts after it.
func (h *history) checkRunsAlone(started *runpb.Execution) {
	at := started.GetCreateTime().AsTime()
	for _, other := range h.cloud.Executions(resource(migration)) {
		wasVisible := other.GetCreateTime().AsTime().Before(at.Add(-4 * latency))
		if wasVisible && (other.GetCompletionTime() == nil || other.GetCompletionTime().AsTime().After(at)) {
			h.violated("a run overlaps no other", "%s starts during %s", path.Base(started.GetName()), path.Base(other.GetName()))
		}
	}
}

// waitsForMigration reports whether the resource depends on it, directly or through what it calls.
func (c config) waitsForMigration(name string) bool {
	return name != migration && slices.ContainsFunc(c.names(), func(other string) bool {
		return c[other].needsMigration && (other == name || c.reaches(name, other))
	})
}

// checkRunComesFirst looks at a call that the command has just made.
func (h *history) checkRunComesFirst(c command, call transport.Call, before snapshot, overlap bool) {
	h.noteRuns()
	name := path.Base(call.Resource)
	writes := strings.HasPrefix(call.Method, "Create") || strings.HasPrefix(call.Method, "Update")
	if !writes || c.rollback != nil || c.promotion != nil || len(c.options.SkipRun) > 0 || !c.config.waitsForMigration(name) {
		return
	}
	// A pause goes before everything, and is recorded in a write that leaves the template alone.
	pauses := c.config[name].schedules[0].paused == "true" || c.config[name].schedules[1].paused == "true"
	if pauses && strings.HasPrefix(call.Method, "Update") && h.root(name).GetUid() != "" &&
		(overlap || maps.Equal(before.templates[name], settings(h.template(name)))) {
		return
	}
	if !h.hasRun(c.config[migration], overlap) {
		h.violated("the migration comes first", "%s has written %s, and the last run is %+v", c.name, name, h.lastRun())
	}
}

// checkRuns makes sure that no run of the episode was one too many, and that no apply has called a migration fine without one.
func (h *history) checkRuns(outcomes []outcome, before snapshot) {
	const invariant = "a change runs once"
	runs := h.noteRuns()
	if made := len(runs) - before.runs; made > len(outcomes) || len(h.executionsByRuncue(plainJob)) > 0 {
		h.violated(invariant, "%d commands have made %d runs, or have run %s", len(outcomes), made, plainJob)
	}
	if h.runsOnce {
		h.checkOneTimeRuns(runs, before)
	}
	for i := max(before.runs, 1); i < len(runs); i++ {
		for j, earlier := range runs[:i] {
			sameChange := earlier.jobUID == runs[i].jobUID && maps.Equal(earlier.settings, runs[i].settings)
			mayBeUnknown := earlier.lost || j < i-1 && !earlier.confirmed
			if sameChange && earlier.state != runpb.Condition_CONDITION_FAILED && !mayBeUnknown {
				h.violated(invariant, "%s repeats %s", runs[i].name, earlier.name)
			}
		}
	}
	h.checkFineMigrations(outcomes)
}

func (h *history) checkFineMigrations(outcomes []outcome) {
	for _, o := range outcomes {
		switch {
		case !o.callsMigrationFine():
		case !h.hasRun(o.config[migration], len(outcomes) > 1):
			h.violated("fine means fine", "%s calls %s fine, and the last run is %+v", o.name, migration, h.lastRun())
		case len(outcomes) == 1:
			h.runs.amendLast(func(r *run) { r.confirmed = true })
			h.runs.seenToSucceed = h.root(migration).GetUid()
		}
	}
}

func (o outcome) callsMigrationFine() bool {
	_, configured := o.config[migration]
	for _, r := range o.results {
		if r.Step.Key == migration {
			return configured && !o.destroy && o.rollback == nil && r.OK() && len(o.options.SkipRun) == 0
		}
	}
	return false
}

// release changes the migration and service a together. Its first apply may fail for a passing
// reason, or be killed. Where two applies at once are safe, the second may start while the run is under way.
func (h *history) release() {
	c := maps.Clone(h.current())
	a := c["a"]
	a.image, a.needsMigration = h.fresh("app:"), true
	if _, present := c[migration]; !present {
		c[migration] = h.newSpec(migration)
	}
	c["a"], c[migration] = a, h.editCode(c[migration])
	first, second := h.newApply(h.use(c)), h.newApply(c)
	if h.chance(0.5) {
		first.cutAfter = 8 + h.Int32N(20)
	}
	if h.racesAreSafe && h.chance(0.5) {
		second.delay = h.moment()
		h.episode(first, second)
		return
	}
	if image := c[migration].imageOf(migration); h.chance(0.3) {
		h.logf("the tasks of %s fail for a while", image)
		h.cloud.Break(emulator.CrashingImage, image)
	}
	h.episode(first)
	h.cloud.Heal(emulator.CrashingImage, c[migration].imageOf(migration))
	h.episode(second)
}
