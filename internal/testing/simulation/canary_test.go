package simulation

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/deploy/apply"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/rollback"
)

// A canary is what a service declares of one. It stays the same throughout a history, and is absent without a hold.
type canary struct {
	steps []int32
	hold  time.Duration
	check bool
}

func (c canary) declared() bool { return c.hold > 0 }

func (c canary) cue() string {
	text := fmt.Sprintf("canary: {steps: %s, hold: %q", strings.ReplaceAll(fmt.Sprint(c.steps), " ", ", "), c.hold)
	if len(c.steps) > 0 {
		text += `, maxErrorPercent: 1, maxLatency: "800ms"`
	}
	if c.check {
		text += `, check: path: "/ready"`
	}
	return text + "}"
}

// drawCanaries gives one to service a, and to some of the others.
func (d *dice) drawCanaries() {
	d.canaries = map[string]canary{}
	hold := pick(d, 5*time.Second, 5*time.Second, 5*time.Minute)
	for _, name := range d.roster {
		if name == "a" || isService(name) && d.chance(0.6) {
			d.canaries[name] = canary{pick(d, []int32{10, 50}, []int32{10, 50}, []int32{20}, nil), hold, d.chance(0.5)}
		}
	}
}

func (d *dice) hasCanaries() bool { return len(d.canaries) > 0 }

// A promotion is the arguments of the command promote.
type promotion struct{ percent *int32 }

func (p *promotion) String() string {
	if p.percent == nil {
		return "by steps"
	}
	return fmt.Sprint("to ", *p.percent)
}

// newRelease returns an apply that gives a service with a canary, and perhaps others, a good or a bad image.
func (h *history) newRelease() (name string, apply command) {
	c := maps.Clone(pick(h.dice, h.current(), h.edit(h.current())))
	name = pick(h.dice, slices.DeleteFunc(c.services(), func(name string) bool { return !h.canaries[name].declared() })...)
	for _, other := range c.services() {
		if s := c[other]; other == name || h.chance(0.3) {
			s.image = h.fresh(pick(h.dice, "app:", "app:", "app:", "app:", "flaky:", "slow:", "unhealthy:", "crash:", "app:missing"))
			c[other] = s
		}
	}
	if h.chance(0.5) {
		s := c[name]
		pick(h.dice, h.serviceEdits(&s)...)()
		c[name] = s
	}
	return name, h.perhapsKilled(h.newApply(h.use(c.mended())))
}

// perhapsKilled may end the command at any call of a canary, which makes many more than a plain rollout.
func (h *history) perhapsKilled(c command) command {
	if h.chance(0.35) {
		c.cutAfter = 2 + h.Int32N(pick[int32](h.dice, 20, 80))
	}
	return c
}

func (h *history) newPromotion(percent *int32, only ...string) command {
	return command{name: h.fresh("promote "), config: h.current(), only: only, promotion: &promotion{percent}}
}

// momentOfCanary draws a time at which the service's canary starts, holds, or moves on.
func (h *history) momentOfCanary(name string) time.Duration {
	holds := time.Duration(h.IntN(len(h.canaries[name].steps) + 1))
	return holds*(h.canaries[name].hold+rollout) + pick[time.Duration](h.dice, 1, 2, 8)*h.moment()
}

// tryCanary releases an image, perhaps with no traffic, while someone else may act. Then people react to where it stands.
func (h *history) tryCanary() {
	name, release := h.newRelease()
	release.options.NoTraffic = h.chance(0.3)
	switch {
	case !h.racesAreSafe || h.chance(0.5):
		h.episode(release)
	case h.chance(0.5):
		second := h.newReaction(name)
		second.delay = h.momentOfCanary(name)
		h.episode(release, second)
	default:
		i, word, delay := h.IntN(len(writesDuringCanary)), h.fresh("outside"), h.momentOfCanary(name)
		if i >= harmlessWrites {
			h.overruled = name
		}
		h.during = func() {
			time.Sleep(delay)
			h.writeFromOutside(writesDuringCanary[i], name, word)
		}
		h.episode(release)
	}
	for reactions := 2; reactions > 0 && !h.t.Failed() && h.awaitsPromotion(name); reactions-- {
		if h.chance(0.15) {
			h.writeFromOutside(pick(h.dice, writesDuringCanary...), name, h.fresh("outside"))
			h.rest()
		}
		h.episode(h.newReaction(name))
	}
}

// newReaction returns what someone might run while the service has a canary.
func (h *history) newReaction(name string) command {
	again := h.newApply(h.current())
	switch h.IntN(13) {
	case 0, 1, 2:
		return h.perhapsKilled(h.newPromotion(nil))
	case 3, 4:
		return h.newPromotion(new(pick[int32](h.dice, 10, 30, 50, 100)), name)
	case 5:
		return h.newRollback(name, rollback.Options{})
	case 6:
		_, release := h.newRelease()
		release.options.SkipCanary = h.chance(0.3)
		return release
	case 7:
		return h.perhapsKilled(h.newUndo())
	case 8:
		again.only, again.options = []string{name}, plan.Options{Force: h.chance(0.5), AllowRejected: []string{name}}
	}
	return h.perhapsKilled(again)
}

var writesDuringCanary = append(slices.Clone(outsideWrites[:6]), outsideWrite{"splits the traffic of", (*history).splitTraffic})

// splitTraffic gives a canary that has a share another one.
func (h *history) splitTraffic(live *runpb.Service, _ string) {
	serving := h.serving(path.Base(live.GetName()))
	if len(serving) != 2 {
		return
	}
	h.served.mu.Lock()
	h.served.pausedByUser[path.Base(live.GetName())] = true
	h.served.mu.Unlock()
	live.Traffic = slices.DeleteFunc(live.Traffic, func(t *runpb.TrafficTarget) bool { return t.GetTag() == "" })
	for _, t := range live.Traffic {
		t.Percent = 0
	}
	for i, percent := range []int32{70, 30} {
		live.Traffic = append(live.Traffic, &runpb.TrafficTarget{Type: toRevision, Revision: path.Base(serving[i].GetName()), Percent: percent})
	}
	h.put(live)
}

// followAdvice applies, and does what the messages say, until nothing is blocked or held.
// Either keeps back the service's callers, so each service may take a round for both.
func (h *history) followAdvice(c config) {
	var allowed []string
	for range 2 * len(h.roster) {
		o := h.episode(command{name: h.fresh("apply "), config: h.use(c), options: plan.Options{AllowRejected: allowed}})[0]
		acted := false
		for _, r := range o.results {
			switch name, advice := r.Step.Key, r.Error+strings.Join(r.Step.Warnings, " "); {
			case strings.HasPrefix(r.Error, "blocked: image"), strings.HasPrefix(r.Error, "blocked: this template"):
				h.violated("a new image gets past a rejected one", "%s: %s", name, r.Error)
			case strings.HasPrefix(r.Error, "blocked"):
				allowed, acted = append(allowed, name), true
			case strings.Contains(advice, `"runcue promote `+name+`"`) && r.Outcome != apply.Skipped:
				h.episode(h.newPromotion(nil, name))
				acted = true
			}
		}
		if !acted || h.t.Failed() {
			return
		}
	}
}
