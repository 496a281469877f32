package simulation

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"sync"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"
)

// This file checks the progress of a release through the waves, against a log of when each resource was seen to change.

const (
	// lookLag is how late the log may see a write, if the command was killed during the call.
	lookLag = 2 * time.Second
	// reactionTime is how long runcue may take from a read to the write that depends on it, with all retries.
	reactionTime = 30 * time.Second
)

// A waveLog follows one release. Its maps are keyed by the names of resources.
type waveLog struct {
	mu sync.Mutex
	// effects holds what each resource was last seen to have.
	effects map[string][]string
	// changed holds when the release last gave a resource something new, and touched when another tool last wrote it.
	changed, touched map[string]time.Time

	// commands are those of the current episode, which began at start. begun holds when it first changed each wave.
	commands []command
	start    time.Time
	begun    map[int]time.Time
}

func (h *history) newWaveLog() *waveLog {
	l := &waveLog{effects: map[string][]string{}, changed: map[string]time.Time{}, touched: map[string]time.Time{}}
	for _, name := range h.roster {
		l.effects[name] = h.effectsOf(name)
	}
	return l
}

// followWaves runs an episode of the release. Its first command says what the configuration and the flags are.
func (h *history) followWaves(commands ...command) {
	if h.t.Failed() {
		return
	}
	l := h.progress.Load()
	l.commands, l.start, l.begun = commands, time.Now(), map[int]time.Time{}
	h.episode(commands...)
}

// effectsOf lists all that a release can change about a resource. It leaves out runcue's record, and whether a schedule is paused.
func (h *history) effectsOf(name string) []string {
	live := h.root(name)
	if live.GetUid() == "" {
		return nil
	}
	service := h.cloud.Service(resource(name))
	effects := append(h.members(name), fmt.Sprint(settings(h.template(name)), gatesOf(service), live.GetLabels()["team"]))
	if name == pool {
		effects = append(effects, "instances "+h.instances().count)
	}
	revisions := h.cloud.Revisions(resource(name))
	for _, r := range revisions {
		if percent := percentOf(service, r, revisions[len(revisions)-1]); percent > 0 {
			effects = append(effects, fmt.Sprint(path.Base(r.GetName()), " at ", percent))
		}
	}
	for _, e := range h.executionsByRuncue(name) {
		effects = append(effects, path.Base(e.GetName()))
	}
	for _, fullName := range h.cloud.ScheduleNames() {
		if s := h.cloud.Schedule(fullName); targetOf(fullName) == name {
			effects = append(effects, fmt.Sprint(path.Base(fullName), s.GetSchedule(), s.GetDescription(), s.GetHttpTarget()))
		}
	}
	for _, fullName := range h.cloud.SubscriptionNames() {
		if targetOf(fullName) == name {
			effects = append(effects, h.cloud.Subscription(fullName).String())
		}
	}
	return effects
}

func (h *history) hasTemplate(c config, name string) bool {
	return h.root(name).GetUid() != "" && maps.Equal(settings(h.template(name)), c[name].settings(name))
}

// hasRolledOut ignores a write in progress that has made no revision, since that may only touch runcue's record.
func (h *history) hasRolledOut(name string) bool {
	revisions := h.cloud.Revisions(resource(name))
	hasFailed := h.root(name).GetTerminalCondition().GetState() == runpb.Condition_CONDITION_FAILED
	return !hasFailed && (len(revisions) == 0 || isReady(revisions[len(revisions)-1]))
}

// isDone reports whether the resource runs the configuration, with all its traffic, its grants, its schedules and its subscriptions.
func (h *history) isDone(c config, name string) bool {
	s, granted := c[name], h.members(name)
	for fullName, declared := range s.schedulesOf(name) {
		if !declared.isCarriedOutBy(h.cloud.Schedule(fullName), name) {
			return false
		}
	}
	for fullName, declared := range s.subscriptionsOf(name) {
		if !declared.isCarriedOutBy(h.cloud.Subscription(fullName), name, false) {
			return false
		}
	}
	return h.hasTemplate(c, name) && h.hasRolledOut(name) && !h.awaitsPromotion(name) && (name != migration || h.hasRun(s, false)) &&
		!slices.ContainsFunc(c.members(name), func(member string) bool { return !slices.Contains(granted, member) })
}

// noteWaves brings the log up to date, and checks each change since the last look.
func (h *history) noteWaves() {
	l := h.progress.Load()
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	c := l.commands[0]
	for _, name := range c.config.names() {
		was, now := l.effects[name], h.effectsOf(name)
		gained := slices.DeleteFunc(slices.Clone(now), func(effect string) bool { return slices.Contains(was, effect) })
		l.effects[name] = now
		if len(gained) > 0 {
			l.changed[name] = time.Now()
		}
		if (len(gained) > 0 || len(now) < len(was)) && c.rollback == nil && !h.t.Failed() {
			h.checkWaveMayChange(l, name)
		}
	}
}

func (h *history) checkWaveMayChange(l *waveLog, name string) {
	c := l.commands[0]
	n := h.waveOf(c.config, name)
	_, hasBegun := l.begun[n]
	if hasBegun { // a wave that has begun may finish, whatever happens to the earlier ones
		return
	}
	l.begun[n] = time.Now()
	latest := l.start
	for _, earlier := range c.config.names() {
		k := h.waveOf(c.config, earlier)
		if k >= n {
			continue
		}
		if !h.allowsLaterWaves(l, earlier) {
			h.violated("a wave starts when the earlier ones are done", "%s has changed, and %s is not done", name, earlier)
		}
		changed, wait := l.changed[earlier], c.waitAfter(h.waves[k])
		if changed.IsZero() {
			continue
		}
		if passed := time.Since(changed); passed < wait-lookLag && !l.hasRollback() {
			h.violated("a wave starts after the wait", "%s has changed only %v after %s", name, passed, earlier)
		}
		latest = slices.MaxFunc([]time.Time{latest, changed.Add(wait), l.touched[earlier].Add(wait)}, time.Time.Compare)
	}
	if late := time.Since(latest); late > reactionTime+h.holdToFinish(l, n) && len(l.commands) == 1 {
		h.violated("a wave waits no longer than it must", "%s has changed %v late", name, late)
	}
}

// allowsLaterWaves reports whether the resource is done, or was rolled back so recently that runcue cannot have seen it.
func (h *history) allowsLaterWaves(l *waveLog, name string) bool {
	c := l.commands[0]
	if c.options.NoTraffic {
		return h.hasTemplate(c.config, name)
	}
	return h.isDone(c.config, name) || l.hasRollback() && time.Since(l.changed[name]) < reactionTime/3
}

func (l *waveLog) hasRollback() bool {
	return slices.ContainsFunc(l.commands, func(c command) bool { return c.rollback != nil })
}

// waitAfter returns how long the command is to wait after a wave that has changed.
func (c command) waitAfter(w wave) time.Duration {
	if c.options.SkipCanary || c.options.NoTraffic || c.promotion != nil && c.promotion.percent != nil {
		return 0
	}
	return w.wait
}

// holdToFinish returns how long a canary of the wave may stay at the step at which an earlier command has left it.
func (h *history) holdToFinish(l *waveLog, n int) time.Duration {
	c := l.commands[0].config
	for name, declared := range h.canaries {
		if _, present := c[name]; present && h.waveOf(c, name) == n && !l.changed[name].IsZero() {
			return declared.hold
		}
	}
	return 0
}
