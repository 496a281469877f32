package simulation

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/rollback"
	"github.com/runcue/runcue/internal/emulator"
	"github.com/runcue/runcue/internal/google/transport"
)

var (
	histories = flag.Int("histories", 54, "how many histories to run")
	firstSeed = flag.Int("first-seed", 0, "the seed of the first history")
	failures  = flag.Int("failures", 1, "stop once this many histories have failed")
)

func TestHistories(t *testing.T) {
	const lanes = 8 // a subtest for each of many thousand histories would all wait in memory
	var failed atomic.Int64
	for lane := range lanes {
		t.Run(fmt.Sprint("lane ", lane), func(t *testing.T) {
			t.Parallel()
			for i := lane; i < *histories && failed.Load() < int64(*failures); i += lanes {
				seed := uint64(*firstSeed + i)
				inBubble := func(t *testing.T) { synctest.Test(t, func(t *testing.T) { runHistory(t, seed) }) }
				if !t.Run(fmt.Sprint("seed ", seed), inBubble) {
					failed.Add(1)
				}
			}
		})
	}
}

// A history is one world, with what the checks must remember of it.
type history struct {
	*world
	*dice
	// configs holds each version of the fleet so far, the current one last.
	configs []config
	// racesAreSafe is set if the server checks every etag. If it does not, two writers at once can lose a write.
	racesAreSafe    bool
	listsAllRegions bool

	// during is another tool's write that falls within the next episode, if any.
	during func()
	// afterPlan is another tool's write that falls between the next episode's plan and its apply, if any.
	afterPlan func()
	// overruled is the service, if any, whose template or traffic that write changes.
	overruled string

	served   servedLog
	idle     map[string][]string
	foreign  []belonging
	stranded []belonging
	// excluded holds the foreign grants that exclusiveInvokers has removed.
	excluded []belonging
	copies   []string

	shares        shareLog
	runs          runLog
	subscriptions subscriptionLog
	// progress is set while a release is followed through its waves.
	progress atomic.Pointer[waveLog]
	// pausedByHand holds the full names of those schedules, and strandedSchedules those that are excused for it.
	pausedByHand, strandedSchedules sync.Map
	// scaled is the pool's count as the last episode or the autoscaler has left it.
	scaled instances
}

func runHistory(t *testing.T, seed uint64) {
	d := &dice{Rand: rand.New(rand.NewPCG(seed, 1))}
	d.roster = pick(d, onlyServices, allKinds)
	if d.chance(0.25) {
		d.drawWaves()
	}
	d.hasSubscriptions, d.hasRoles, d.runsOnce = d.chance(0.4), d.chance(0.4), d.chance(0.3)
	if d.chance(0.4) {
		d.drawCanaries()
	}
	switches := emulator.Switches(d.Uint64()&d.Uint64()) & emulator.AllSwitches
	cloud := emulator.Config{Switches: switches, Seed: seed, FaultRate: pick(d, 0, 0, 0.1), IAMDelay: pick(d, 0, iamDelay)}
	h := &history{
		world: newWorld(t, cloud),
		dice:  d, configs: []config{d.newConfig()}, shares: shareLog{byRevision: map[string]share{}},
		served:          servedLog{revisions: map[string]*servedRevision{}, lastWhole: map[string]string{}, pausedByUser: map[string]bool{}},
		racesAreSafe:    switches&(emulator.UnmaskedEtagIgnored|emulator.MaskedEtagIgnored) == 0,
		listsAllRegions: switches&emulator.NoWildcardLocation == 0,
	}
	h.cloud.SetHook(func(_ context.Context, call emulator.Call) error {
		if !listsResources(call.Method) {
			h.noteTraffic(byRuncue)
			h.noteSubscriptions(byRuncue)
			h.checkNoRunningJobIsDeleted(call)
		}
		return nil
	})
	h.declareNumbers, h.preamble = d.chance(0.9), wavesCUE(d.waves)
	h.logf("%s", h.preamble)
	if d.chance(0.3) {
		h.cloud.Break(emulator.UnreachableRegion, "us-east1")
	}

	h.episode(h.newApply(h.current()))
	episodes := 3
	if len(d.waves) > 0 { // the releases in waves, further down, take the place of the others
		episodes = 1
	}
	for ; episodes > 0 && !t.Failed(); episodes-- {
		h.drawEpisode()()
	}
	h.sometimes(pick(d, h.widenWithUndeclaredPublicMember, h.removeScheduleWithEarlierGrant, h.pruneRunningJob))
	h.sometimes(h.undoRelease)
	if !t.Failed() {
		h.converge()
	}
	for releases := 2; releases > 0 && len(d.waves) > 0 && !t.Failed(); releases-- {
		h.releaseInWaves()
	}
	h.sometimes(h.preflight)
	h.sometimes(h.destroy)
	if t.Failed() || *histories == 1 {
		t.Logf("seed %d:\n%s", seed, strings.Join(h.story, "\n"))
	}
}

func (h *history) drawEpisode() func() {
	switch {
	case h.hasSubscriptions && h.chance(0.3):
		return h.changeSubscription
	case h.hasRoles && h.chance(0.15):
		return h.makeInvokersExclusive
	case h.hasCanaries() && h.chance(0.7):
		return h.tryCanary
	case h.hasCanaries() && h.chance(0.6):
		return h.incident
	case h.hasAllKinds():
		return pick(h.dice, h.change, h.change, h.release, h.race, h.race, h.operate, h.operate,
			pick(h.dice, h.incident, h.meddle), h.changeOverrides)
	}
	return pick(h.dice, h.change, h.change, h.change, h.race, h.incident, h.meddle)
}

// sometimes runs the episode in three of ten histories, unless a check has already failed.
func (h *history) sometimes(episode func()) {
	if !h.t.Failed() && h.chance(0.3) {
		episode()
	}
}

func (h *history) current() config { return h.configs[len(h.configs)-1] }

// next makes a new version of the fleet the current one: an edit, or else an earlier version.
func (h *history) next() config {
	if h.chance(0.25) {
		return h.use(pick(h.dice, h.configs...))
	}
	return h.use(h.edit(h.current()))
}

func (h *history) use(c config) config {
	h.configs = append(h.configs, c)
	return c
}

// with returns the current version with one resource replaced.
func (h *history) with(name string, s spec) config {
	c := maps.Clone(h.current())
	c[name] = s
	return c
}

func (h *history) newApply(c config) command {
	apply := command{name: h.fresh("apply "), config: c}
	switch h.IntN(10) {
	case 0:
		apply.only = []string{pick(h.dice, c.names()...)}
	case 1:
		apply.options.Force = true
	case 2, 3, 4, 5:
		apply.options.Prune = true
	}
	if _, present := c[migration]; present && h.chance(0.05) {
		apply.options.SkipRun = []string{migration}
	}
	if h.chance(0.25) {
		apply.cutAfter = 2 + h.Int32N(20*h.length())
	}
	return apply
}

func (h *history) change() { h.episode(h.newApply(h.next())) }

// race runs two applies at once, of which the second may undo the first.
func (h *history) race() {
	if !h.racesAreSafe {
		h.change()
		return
	}
	old := h.current()
	first := h.newApply(h.use(h.edit(old)))
	second := h.newApply(h.use(pick(h.dice, old, old, first.config, h.edit(first.config))))
	second.delay, second.pause = h.moment(), pick(h.dice, 0, h.moment())
	h.episode(first, second)
}

// moment draws a time within a typical apply.
func (h *history) moment() time.Duration {
	return time.Duration(h.Int64N(int64(2*rollout) * int64(h.length())))
}

// length says how many times longer an apply is than one of services alone.
func (h *history) length() int32 {
	if h.hasAllKinds() {
		return pick[int32](h.dice, 1, 2, 3)
	}
	return 1
}

// badMode starts each value of MODE that a scenario makes bad.
const badMode = "bad-mode"

// incident deploys a fault, rolls it back, and tries fixes, some of which fail and are reverted.
func (h *history) incident() {
	name := pick(h.dice, h.current().services()...)
	bad := h.current()[name]
	if h.chance(0.5) {
		bad.image = h.fresh("app:")
	}
	bad.mode = h.fresh(badMode)
	h.episode(command{name: h.fresh("apply "), config: h.use(h.with(name, bad))})
	if h.chance(0.25) {
		h.writeFromOutside(outsideWrites[3], name, h.fresh("outside"))
		h.rest()
	}
	h.episode(h.newRollback(name, rollback.Options{}))
	for tries := 3; tries > 0 && !h.t.Failed(); tries-- {
		switch {
		case h.chance(0.25):
			h.episode(h.newRollback(name, rollback.Options{Release: h.chance(0.5)}))
		case h.current()[name].image != bad.image && h.chance(0.7):
			h.episode(h.newApply(h.use(h.with(name, bad))))
		default:
			h.episode(h.newApply(h.use(h.with(name, h.editCode(bad)))))
		}
	}
}

func (h *history) newRollback(name string, r rollback.Options) command {
	c := command{name: h.fresh("rollback "), config: h.current(), only: []string{name}, rollback: &r}
	if h.chance(0.1) {
		c.cutAfter = 2 + h.Int32N(6)
	}
	return c
}

// meddle has another tool write, before an apply and perhaps during it.
func (h *history) meddle() {
	h.writeFromOutside(pick(h.dice, outsideWrites...), pick(h.dice, h.current().services()...), h.fresh("outside"))
	h.rest()
	if h.racesAreSafe {
		write, name, word := pick(h.dice, outsideWrites[:harmlessWrites]...), pick(h.dice, h.current().services()...), h.fresh("outside")
		h.during = func() { h.writeFromOutside(write, name, word) }
	}
	h.change()
}

// episode runs the commands at once, and checks every invariant.
func (h *history) episode(commands ...command) []outcome {
	before, allowed := h.snapshot(), h.allowedAccess(commands)
	meanwhile := allowed
	if len(commands) > 1 {
		meanwhile = crossed(allowed)
	}
	h.idle = h.idleRevisions()
	h.noteCommands(commands)
	h.subscriptions.expect(len(commands) > 1)
	h.afterCall = func(c command, call transport.Call) {
		h.checkAccess(meanwhile)
		h.checkCall(c, call, before, len(commands) > 1)
	}
	alone := len(commands) == 1 && h.during == nil
	undisturbed := alone && h.afterPlan == nil

	var running sync.WaitGroup
	if write, delay := h.during, h.moment(); write != nil {
		running.Go(func() {
			time.Sleep(delay)
			write()
		})
	}
	outcomes := make([]outcome, len(commands))
	for i, c := range commands {
		running.Go(func() {
			outcomes[i] = h.run(c, func(p *plan.Plan) {
				if alone && c.rollback == nil && c.promotion == nil {
					h.checkUnchanged(c, p)
				}
				h.subscriptions.noteWarnings(c, p)
				if h.afterPlan != nil {
					h.afterPlan()
				}
			})
		})
	}
	running.Wait()
	h.during, h.afterPlan = nil, nil
	h.rest()

	h.checkAccess(meanwhile)
	h.noteTraffic(byRuncue)
	h.noteSubscriptions(byRuncue)
	h.noteWaves()
	if alone {
		h.checkLoneCommand(outcomes[0], before)
	}
	h.checkAtRest(outcomes, before)
	if undisturbed {
		h.checkSubscriptionsAndInvokers(outcomes[0])
	}
	h.overruled = ""
	return outcomes
}

// checkCall looks at a call that the command has just made. overlap is set if the episode has another command.
func (h *history) checkCall(c command, call transport.Call, before snapshot, overlap bool) {
	h.checkRunComesFirst(c, call, before, overlap)
	h.noteInheritedPause(c.config, call)
	h.forgetDeletedSchedules()
	if !onlyReads(call.Method) {
		h.noteSubscriptions(byRuncue)
	}
	h.noteWaves() // also after a read, because a rollout may finish after the last write
	if overlap {
		return
	}
	h.checkNoScheduleIsStranded(nil)
	if !onlyReads(call.Method) {
		h.checkNoSubscriptionIsStranded(nil)
		h.checkNoSenderIsLockedOut(c, before)
	}
	if c.rollback == nil { // a rollback restores the grants that its target needs
		h.checkCanariesOpenNothing(c.config, before)
		h.checkNewPausedSchedulesCannotFire(c.config, before)
	}
}

// checkSubscriptionsAndInvokers looks at the services and jobs that an undisturbed apply has called fine.
func (h *history) checkSubscriptionsAndInvokers(o outcome) {
	if o.rollback != nil || o.promotion != nil || o.destroy {
		return
	}
	for _, r := range o.results {
		name := r.Step.Key
		isLeftAlone := slices.Contains(o.options.SkipRun, name) // --skip-run leaves the whole job as it is
		if r.OK() && r.Step.Action != plan.Delete && !h.awaitsPromotion(name) && !isLeftAlone {
			h.checkSubscriptionsAsConfigured(o.command, name)
			h.checkInvokersAreExclusive(o.config, name)
		}
	}
}

// checkLoneCommand checks what holds only if no one else has written meanwhile.
func (h *history) checkLoneCommand(o outcome, before snapshot) {
	h.checkBadCanariesGoBack(o, before)
	h.noteFaults(o, before)
	switch {
	case o.rollback != nil && !o.rollback.Last:
		h.checkRollbackWorks(o)
	case o.rollback == nil && o.promotion == nil && !o.destroy:
		h.checkDeployedVersionsServe(o)
	}
}

func (h *history) checkAtRest(outcomes []outcome, before snapshot) {
	o := outcomes[0]
	for _, each := range outcomes {
		h.checkMessagesNameAWayOut(each)
	}
	h.checkRevisions(outcomes, before)
	h.checkDeletions(outcomes, before)
	h.noteExcludedInvokers(outcomes)
	h.checkNothingForeignIsLost()
	h.checkNoSubscriptionIsStranded(outcomes)
	h.checkNoMemberIsStranded(outcomes)
	h.checkRuns(outcomes, before)
	h.checkNoScheduleIsStranded(outcomes)
	h.checkNoPauseIsStranded(outcomes)
	h.checkPausesAreKept()
	h.checkCountIsKept(outcomes)
	if len(outcomes) > 1 || o.rollback != nil || o.destroy {
		return
	}
	h.checkFailuresOpenNothing(o, before)
	h.checkCanariesOpenNothing(o.config, before)
	h.checkCallersKeepAccess(before)
	h.checkSendersKeepAccess(before)
	for _, r := range o.results {
		if r.OK() && o.promotion == nil && r.Step.Action != plan.Delete && r.Step.Key != h.overruled &&
			!slices.Contains(o.options.SkipRun, r.Step.Key) {
			h.checkAsConfigured(o.config, r.Step.Key)
			if !o.options.SkipCanary {
				h.checkHoldIsChecked(r.Step.Key)
			}
		}
	}
}

// killedInRace reports the one case in which something may be stranded: an apply
// is killed between two calls, at the very moment when another is undoing its work.
func killedInRace(outcomes []outcome) bool {
	return len(outcomes) > 1 && slices.ContainsFunc(outcomes, func(o outcome) bool { return o.cut })
}

func (h *history) checkNoMemberIsStranded(outcomes []outcome) {
	for _, name := range h.roster {
		for _, member := range h.strandedMembers(name) {
			if !killedInRace(outcomes) {
				h.violated("every grant is on record", "%s admits %s", name, member)
			}
			h.stranded = append(h.stranded, belonging{service: name, name: member})
		}
	}
}

// withGoodImages returns the current version with a new image that works for each resource.
// It also gives a new ID to each subscription that needs one.
func (h *history) withGoodImages() config {
	c := maps.Clone(h.current())
	for _, name := range c.names() {
		s := c[name]
		s.image = h.fresh("app:")
		c[name] = h.withUsableSubscriptions(name, s)
	}
	return c
}

// converge makes sure that, whatever has happened, one apply of good images succeeds and leaves nothing to do.
func (h *history) converge() {
	c := h.withGoodImages()
	h.followAdvice(c)
	last := command{name: "the last apply", config: c, options: plan.Options{Prune: true}}
	if outcomes := h.episode(last); !outcomes[0].succeeded() {
		h.violated("applying again completes the work", "the last apply has failed")
		return
	}
	last.name = "the last plan"
	h.run(last, func(p *plan.Plan) {
		if p.Writes() {
			h.violated("applying again completes the work", "the next plan is not empty")
		}
	})
	h.checkSchedulesFire(c)
}
