package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/runcue/runcue/internal/config/graph"
	"github.com/runcue/runcue/internal/deploy/apply"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/stable"
	"github.com/runcue/runcue/internal/diag"
)

// waveLines returns a line for each wave of a plan that changes something.
func waveLines(p *plan.Plan) []string {
	if !p.Writes() {
		return nil
	}
	var lines []string
	isStopped := false
	for _, w := range p.Waves {
		text, stops := describeWave(w)
		switch {
		case isStopped && len(w.Released) > 0:
			text = "waits for an earlier wave"
		case isStopped || stops || w.Wait == 0:
		case w.WaitStart.IsZero():
			text += ", then a wait of " + shortDuration(w.Wait)
		default:
			text += ", with " + shortDuration(w.Wait) + " of its wait left"
		}
		if stops && !isStopped && w != p.Waves[len(p.Waves)-1] {
			text += ", so the later waves are skipped"
		}
		isStopped = isStopped || stops
		lines = append(lines, Plain(fmt.Sprintf("Wave %d: %s", w.Number, text)))
	}
	return lines
}

// describeWave says what happens in a wave, and reports whether the release stops there.
func describeWave(w *plan.Wave) (text string, stops bool) {
	changes := slices.DeleteFunc(slices.Clone(w.Released), func(s *plan.Step) bool { return s.Action == plan.None })
	stuck := slices.IndexFunc(w.Released, func(s *plan.Step) bool { return s.Rollout.IsStuck() })
	switch {
	case stuck >= 0 && w.Released[stuck].Action == plan.Blocked:
		return w.Released[stuck].Key + " is blocked", true
	case stuck >= 0:
		return w.Released[stuck].Key + " is held", true
	case len(changes) == 0 && w.Stop != nil:
		return "the release is not serving here", true
	case len(w.Released) == 0:
		return "nothing to release", false
	case slices.ContainsFunc(changes, func(s *plan.Step) bool { return s.Stop != nil }):
		return "waits for an earlier wave", false
	case len(changes) == 0:
		return "already released", false
	}
	return describeChanges(changes), false
}

// describeChanges counts the steps of a wave's own regions, and names those that have moved into the wave.
func describeChanges(steps []*plan.Step) string {
	var own []*plan.Step
	var moved, parts []string
	for _, step := range steps {
		if step.MovesEarlier {
			moved = append(moved, step.Key)
		} else {
			own = append(own, step)
		}
	}
	if len(own) > 0 {
		parts = append(parts, counted(len(own), "resource")+" in "+strings.Join(slices.Sorted(maps.Keys(byRegion(own))), ", "))
	}
	if len(moved) > 0 {
		parts = append(parts, diag.Abridge(moved, 3))
	}
	return strings.Join(parts, ", plus ")
}

// shortDuration rounds a duration up to whole seconds, and leaves out the units that are zero at its end.
func shortDuration(d time.Duration) string {
	text := (d + time.Second - 1).Truncate(time.Second).String()
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(text)
}

func byRegion(steps []*plan.Step) map[string][]*plan.Step {
	regions := map[string][]*plan.Step{}
	for _, step := range steps {
		regions[step.ID.Region] = append(regions[step.ID.Region], step)
	}
	return regions
}

// Regions writes how far a release that has stopped got in each region, and which images serve there. It writes nothing without waves.
func Regions(w io.Writer, p *plan.Plan, results []apply.Result, style Style) error {
	if len(p.Waves) < 2 || apply.Succeeded(results) {
		return nil
	}
	resultOf := map[*plan.Step]apply.Result{}
	for _, r := range results {
		resultOf[r.Step] = r
	}
	rows := [][]string{{"WAVE", "REGION", "RELEASE", "SERVING"}}
	for _, wave := range p.Waves {
		regions := byRegion(wave.Released)
		for _, region := range slices.Sorted(maps.Keys(regions)) {
			rows = append(rows, append([]string{strconv.Itoa(wave.Number), region}, regionCells(regions[region], resultOf)...))
		}
	}
	if len(rows) == 1 {
		return nil
	}
	_, err := fmt.Fprintf(w, "\n%s", style.wrap(aligned(rows)))
	return err
}

// regionCells says how many of a region's steps are done, and which main images their resources serve.
func regionCells(steps []*plan.Step, resultOf map[*plan.Step]apply.Result) []string {
	var done, skipped int
	var images []string
	for _, step := range steps {
		r, wasApplied := resultOf[step]
		if !wasApplied {
			r = apply.Result{Outcome: apply.Unchanged, Image: stable.MainImage(step.Live)}
		}
		if r.OK() {
			done++
		} else if r.Outcome == apply.Skipped {
			skipped++
		}
		if r.Image != "" && step.ID.Kind.HasRevisions() {
			images = append(images, shortImage(r.Image))
		} else if r.Image != "" {
			images = append(images, "job "+step.Key+" has "+shortImage(r.Image))
		}
	}
	progress := fmt.Sprintf("%d of %d done", done, len(steps))
	if skipped == len(steps) {
		progress = "not started"
	}
	return []string{progress, cmp.Or(diag.Abridge(slices.Compact(slices.Sorted(slices.Values(images))), 4), "-")}
}

// treeWaves returns a line for each wave that has one of the keys, for the text form of the graph.
func treeWaves(g *graph.Graph, keys []string) []string {
	members := map[int][]string{}
	for _, key := range keys {
		placement, label := g.Placement(key), key
		if placement.NeededBy != "" {
			label += " (from " + placement.Region + ", for " + placement.NeededBy + ")"
		}
		if placement.Wave > 0 {
			members[placement.Wave] = append(members[placement.Wave], label)
		}
	}
	var lines []string
	for _, n := range slices.Sorted(maps.Keys(members)) {
		lines = append(lines, Plain(waveTitle(g, n)+": "+strings.Join(members[n], ", ")))
	}
	return lines
}

// waveTitle names a wave and its wait.
func waveTitle(g *graph.Graph, number int) string {
	title := fmt.Sprint("Wave ", number)
	if waves := g.Waves(); number <= len(waves) && waves[number-1].Wait > 0 {
		title += ", then wait " + shortDuration(waves[number-1].Wait)
	}
	return title
}
