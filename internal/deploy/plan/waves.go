package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/runcue/runcue/internal/deploy/release"
	"github.com/runcue/runcue/internal/deploy/rollout"
)

// This file orders a release across regions. A gate stands between two waves: it waits for all of the
// earlier wave, and all of the later wave waits for it.

// A Wave is the part of a plan that is released together.
type Wave struct {
	Number int
	// Released holds the steps that the release changes. It also has a step for each resource that an unfinished release has changed
	// already. In a promotion, such a step is not among the plan's steps.
	Released []*Step
	// Ahead holds the keys of those resources.
	Ahead []string
	// Wait is how long the next wave waits once this one is done.
	// If an earlier command has done all of this wave, Wait is only what is left, and it counts from Since.
	Wait  time.Duration
	Since time.Time
	// Paused is a step that someone has paused before its promotion. The wave cannot be done, so no later one starts.
	Paused *Step
}

// planWaves groups the steps into waves, and links them. entries and exits hold the barriers of each resource's group.
func (p *planner) planWaves(entries, exits map[string]*Node) {
	if len(p.Fleet.Waves) == 0 {
		return
	}
	keysOf := make([][]string, len(p.Fleet.Waves)+2) // by number
	for _, key := range p.Selected {
		n := p.Graph.Placement(key).Wave
		keysOf[n] = append(keysOf[n], key)
	}
	var gate *Node
	for n, keys := range keysOf {
		if len(keys) == 0 {
			continue
		}
		later := slices.Concat(keysOf[n+1:]...)
		next := &Node{Ends: p.planWave(n, keys, later)}
		for _, key := range keys {
			if gate != nil && !slices.Contains(entries[key].After, gate) {
				entries[key].After = append(entries[key].After, gate)
			}
			next.After = append(next.After, exits[key])
		}
		p.result.Waves, gate = append(p.result.Waves, next.Ends), nil
		if slices.ContainsFunc(later, func(key string) bool { return p.steps[key] != nil && p.steps[key].Action != None }) {
			p.result.Deploys, gate = append(p.result.Deploys, next), next
		}
	}
	slices.SortStableFunc(p.result.Steps, func(a, b *Step) int { return cmp.Compare(a.Wave, b.Wave) })
}

// planWave returns the wave of the keys. later holds the keys of the waves after it.
func (p *planner) planWave(number int, keys, later []string) *Wave {
	w := &Wave{Number: number}
	reached := map[string]bool{}
	for _, key := range later {
		for _, id := range release.Served(p.Live.Get(p.Fleet.Resource(key).ID)) {
			reached[id] = true
		}
	}
	var changesNow bool
	for _, key := range keys {
		step := p.stepInWave(key)
		id, isAhead := release.AheadOfLaterWaves(step.Live)
		if isAhead = isAhead && !reached[id]; isAhead {
			w.Ahead = append(w.Ahead, key)
		}
		if isAhead || step.isPartOfRelease() || step.Rollout.IsStuck() {
			w.Released = append(w.Released, step)
		}
		switch {
		case step.Rollout.Action == rollout.StayPaused && !p.NoTraffic:
			w.Paused = cmp.Or(w.Paused, step)
		case step.isPutToUse(), isAhead && !step.IsIdle():
			changesNow = true
		case isAhead && release.SettledAt(step.Live).After(w.Since):
			w.Since = release.SettledAt(step.Live)
		}
	}
	if p.isAwaited(number, later) {
		w.setWait(p.Fleet.Waves[number-1].Wait, changesNow, p.Now)
	}
	return w
}

// stepInWave returns the resource's step, with its wave. It returns an idle step for a resource that a promotion leaves alone.
func (p *planner) stepInWave(key string) *Step {
	step, id := p.steps[key], p.Fleet.Resource(key).ID
	if step == nil {
		step = IdleStep(key, id, p.Live.Get(id))
	}
	placement := p.Graph.Placement(key)
	step.Wave = placement.Wave
	if placement.NeededBy != "" && step.isPartOfRelease() {
		step.Notes = append(step.Notes, fmt.Sprintf("moves into wave %d, because %s depends on it", placement.Wave, placement.NeededBy))
	}
	return step
}

// isAwaited reports whether a later wave has changes that must wait out the wave's time.
func (p *planner) isAwaited(number int, later []string) bool {
	return !p.skipsWaits && number <= len(p.Fleet.Waves) &&
		slices.ContainsFunc(later, func(key string) bool { return p.steps[key] != nil && p.steps[key].isPutToUse() })
}

func (w *Wave) setWait(declared time.Duration, changesNow bool, now time.Time) {
	switch {
	case changesNow:
		w.Wait, w.Since = declared, time.Time{}
	case !w.Since.IsZero():
		// Since comes from the server's clock, which may be ahead.
		w.Wait, w.Since = max(declared-max(now.Sub(w.Since), 0), 0), now
	}
}

// isPutToUse reports whether the step makes a change that takes effect. A revision that starts without traffic has no effect yet,
// and a retry of another tool's failed deploy is not this release's change.
func (s *Step) isPutToUse() bool {
	return s.isPartOfRelease() && s.Rollout.Action != rollout.StartPaused && s.blocksDependants()
}

// lastWaveOf returns the highest wave among the keys, or 0 if the fleet has no waves.
func (p *planner) lastWaveOf(keys []string) int {
	last := 0
	for _, key := range keys {
		last = max(last, p.Graph.Placement(key).Wave)
	}
	return last
}

// waveLines describes the declared waits that apply makes, for the digest. What is left of an earlier wait changes all the time.
func waveLines(waves []*Wave) []string {
	var lines []string
	for _, w := range waves {
		if w.Wait > 0 && w.Since.IsZero() {
			lines = append(lines, fmt.Sprintf("wave %d waits %v", w.Number, w.Wait))
		}
	}
	return lines
}
