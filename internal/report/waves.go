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
	for _, w := range p.Waves {
		changes := slices.DeleteFunc(slices.Clone(w.Released), func(s *plan.Step) bool { return s.Action == plan.None })
		text := counted(len(changes), "resource") + " in " + strings.Join(slices.Sorted(maps.Keys(byRegion(changes))), ", ")
		switch {
		case len(w.Released) == 0 && w.Stop == nil:
			text = "nothing to release"
		case len(changes) == 0 && w.Stop != nil, slices.ContainsFunc(w.Released, func(s *plan.Step) bool { return s.Rollout.IsStuck() }):
			text = "it does not run the release, so the later waves do not get it"
		case slices.ContainsFunc(changes, func(s *plan.Step) bool { return s.Stop != nil }):
			text = "it waits for an earlier wave"
		case len(changes) == 0:
			text = "already released"
		}
		switch {
		case w.Wait > 0 && w.WaitStart.IsZero():
			text += ", then a wait of " + shortDuration(w.Wait)
		case w.Wait > 0:
			text += ", with " + shortDuration(w.Wait) + " of its wait left"
		}
		lines = append(lines, Plain(fmt.Sprintf("Wave %d: %s", w.Number, text)))
	}
	return lines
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
		if r.Image != "" {
			images = append(images, shortImage(r.Image))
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
