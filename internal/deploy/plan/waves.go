package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/deploy/access"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/release"
	"github.com/runcue/runcue/internal/deploy/rollout"
)

// This file orders a release across regions. A gate stands between two waves: it waits for all of the
// earlier wave, and all of the later wave waits for it.

// A Wave is the part of a plan that is released together.
type Wave struct {
	Number int
	// Released holds a step for each resource that the release changes, or that an earlier command has changed for it.
	// In a promotion, a step of the second kind is not among the plan's steps.
	Released []*Step
	// Unfinished holds the keys of the resources that have a release which has reached no later wave.
	Unfinished []string
	// Wait is how long the next wave waits once this one is done.
	// If an earlier command has done all of this wave, Wait is only what is left, and WaitStart is the time of the plan.
	Wait      time.Duration
	WaitStart time.Time
	// Stop is set if the wave is not going to run the release.
	Stop *Stop
}

// A Stop is the reason why changes must not take effect in the waves after one.
type Stop struct {
	Reason string
	// IsPause is set if nothing is wrong, and a revision only waits for its promotion.
	IsPause bool
}

// planWaves groups the steps into waves, and links them. entries and exits hold the barriers of each resource's group.
func (p *planner) planWaves(entries, exits map[string]*Node) {
	if len(p.Fleet.Waves) == 0 {
		return
	}
	stepsOf := make([][]*Step, len(p.Fleet.Waves)+2) // by number
	for _, key := range p.Selected {
		step := p.stepInWave(key)
		stepsOf[step.Wave] = append(stepsOf[step.Wave], step)
	}
	continued := p.continuedReleases(stepsOf)
	var gate *Node
	var stop *Stop
	for n, steps := range stepsOf {
		if len(steps) == 0 {
			continue
		}
		later := slices.Concat(stepsOf[n+1:]...)
		next := &Node{GateAfter: p.planWave(steps, later, continued)}
		for _, step := range steps {
			step.enterWave(entries[step.Key], gate, stop)
			next.After = append(next.After, exits[step.Key])
		}
		if stop = cmp.Or(stop, next.GateAfter.Stop); stop != nil {
			next.GateAfter.Wait = 0
		}
		p.result.Waves, gate = append(p.result.Waves, next.GateAfter), nil
		if slices.ContainsFunc(later, func(s *Step) bool { return s.Action != None }) {
			p.result.Deploys, gate = append(p.result.Deploys, next), next
		}
	}
	slices.SortStableFunc(p.result.Steps, func(a, b *Step) int { return cmp.Compare(a.Wave, b.Wave) })
}

// stepInWave returns the resource's step, with its wave. It returns an idle step for a resource that a promotion leaves alone.
func (p *planner) stepInWave(key string) *Step {
	step, id := p.steps[key], p.Fleet.Resource(key).ID
	if step == nil {
		step = IdleStep(key, id, p.Live.Get(id))
	}
	placement := p.Graph.Placement(key)
	step.Wave, step.MovesEarlier = placement.Wave, placement.NeededBy != ""
	if placement.NeededBy != "" && step.isPartOfRelease() {
		step.Notes = append(step.Notes, fmt.Sprintf("moves into wave %d, because %s depends on it", placement.Wave, placement.NeededBy))
	}
	return step
}

// enterWave puts the step's entry barrier behind the gate, and applies the stop of an earlier wave. Either may be nil.
func (s *Step) enterWave(entry, gate *Node, stop *Stop) {
	if gate != nil && !slices.Contains(entry.After, gate) {
		entry.After = append(entry.After, gate)
	}
	if stop != nil && s.takesEffect() {
		s.Stop = stop
		s.Warnf("it is skipped, because %s", stop.Reason)
	}
}

// continuedReleases returns the IDs of the releases whose templates this plan deploys or promotes.
func (p *planner) continuedReleases(stepsOf [][]*Step) map[string]bool {
	ids := map[string]bool{}
	for _, step := range slices.Concat(stepsOf...) {
		switch in := p.intents[step.Key]; {
		case in == nil || !step.deploys():
		case in.promotion != nil:
			ids[record.Of(step.Live).Rollout.Deployed().ID] = true
		default:
			ids[in.release.ID] = true
		}
	}
	delete(ids, "")
	return ids
}

// planWave returns the wave of the steps. later holds the steps of the waves after it.
func (p *planner) planWave(steps, later []*Step, continued map[string]bool) *Wave {
	w := &Wave{Number: steps[0].Wave}
	var reached release.Reach
	for _, step := range later {
		reached.Add(step.Live)
	}
	var changesNow bool
	var doneAt time.Time
	for _, step := range steps {
		stored := record.Of(step.Live)
		last, isUnfinished := stored.Rollout.LastRelease(), release.IsUnfinished(stored.Rollout, reached)
		if isUnfinished && last.HasLaterWave {
			w.Unfinished = append(w.Unfinished, step.Key)
		}
		hasRelease := last.HasLaterWave && (isUnfinished || continued[last.ID])
		if hasRelease || isUnfinished || step.isPartOfRelease() || step.Rollout.IsStuck() {
			w.Released = append(w.Released, step)
		}
		w.Stop = cmp.Or(w.Stop, p.stopBy(step, hasRelease))
		changesNow = changesNow || step.takesEffect() || isUnfinished && readiness.Of(step.Live) == readiness.Reconciling
		if done := p.doneAt(step, stored); isUnfinished && done.After(doneAt) {
			doneAt = done
		}
	}
	switch {
	case p.skipsWaits || w.Number > len(p.Fleet.Waves) || !slices.ContainsFunc(later, (*Step).takesEffect):
	case changesNow:
		w.Wait = p.Fleet.Waves[w.Number-1].Wait
	case !doneAt.IsZero():
		elapsed := max(p.Now.Sub(doneAt), 0) // doneAt comes from the server's clock, which may be ahead
		w.Wait, w.WaitStart = max(p.Fleet.Waves[w.Number-1].Wait-elapsed, 0), p.Now
	}
	return w
}

// doneAt estimates when an earlier command finished releasing the resource. That is normally when its last write settled.
// If the release granted access, its schedules and subscriptions were written later, after the IAM delay.
func (p *planner) doneAt(step *Step, stored record.Record) time.Time {
	settled := release.SettledAt(step.Live)
	if last := stored.Rollout.LastRelease(); len(stored.Attachments) > 0 && (last.Access || last.Created) {
		return settled.Add(p.IAMDelay)
	}
	return settled
}

// stopBy returns the reason why the step's resource keeps the later waves from taking effect, or nil.
// hasRelease is set if an earlier command has given the resource a release that the later waves are about to get.
func (p *planner) stopBy(step *Step, hasRelease bool) *Stop {
	who := fmt.Sprintf("%s in wave %d", step.Key, step.Wave)
	if a := step.Rollout.Action; a == rollout.StayPaused || a == rollout.StartPaused {
		return &Stop{Reason: who + ` is paused; run "runcue promote", and then apply again`, IsPause: true}
	}
	// A step that deploys or fails decides for itself whether the later waves start.
	if !hasRelease || step.WritesTemplate || step.Rollout.Action != rollout.Done {
		return nil
	}
	r := p.Fleet.Resource(step.Key)
	if how := release.WhyNotInUse(step.Live, r.DeclaresTraffic() || r.TrafficIsUnmanaged()); how != "" {
		return &Stop{Reason: who + " " + how + `; deploy a fix, run "runcue rollback --last", or select the later waves with --only`}
	}
	return nil
}

// takesEffect reports whether the step makes a change of the release that users can notice. That excludes a revision that starts
// without traffic, the retry of another tool's failed deploy, and revocations that wait for the end of the apply.
func (s *Step) takesEffect() bool {
	late := len(s.Access.Revocations(access.AfterCallers))
	onlyRevokesLate := late > 0 && late == len(s.Changes) && !s.deploys()
	return s.isPartOfRelease() && s.Rollout.Action != rollout.StartPaused && s.blocksDependants() && !onlyRevokesLate
}

// deploys reports whether the step writes a template, runs one, or gives one traffic.
func (s *Step) deploys() bool { return s.WritesTemplate || s.Run != nil || s.Rollout.Moves() }

// lastWaveOf returns the highest wave among the keys, or 0 if the fleet has no waves.
func (p *planner) lastWaveOf(keys []string) int {
	last := 0
	for _, key := range keys {
		last = max(last, p.Graph.Placement(key).Wave)
	}
	return last
}

// waveLines describes the waits, for the digest. It leaves out what is left of an earlier wait, which changes all the time.
func waveLines(waves []*Wave) []string {
	var lines []string
	for _, w := range waves {
		if w.Wait > 0 && w.WaitStart.IsZero() {
			lines = append(lines, fmt.Sprintf("wave %d waits %v", w.Number, w.Wait))
		}
	}
	return lines
}
