package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/deploy/apply"
	"github.com/runcue/runcue/internal/deploy/canaries"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/diag"
)

const (
	heartbeat = 30 * time.Second
	redraw    = 200 * time.Millisecond
)

// Progress displays the progress of an apply. On a terminal it redraws a live view below the finished resources.
// Otherwise it writes a line for each event, and a periodic heartbeat so that CI does not treat the job as hung.
type Progress struct {
	w     io.Writer
	style Style
	stop  chan struct{}
	ended sync.WaitGroup

	mu       sync.Mutex
	start    time.Time
	total    int
	keyWidth int
	waiting  []*plan.Step  // in dependency order
	running  []runningStep // the oldest first
	failures int
	skips    int
	revokes  bool                      // whether revocations follow the rollouts
	waits    map[*plan.Step]apply.Wait // what blocks each waiting step, once it is scheduled
	// waveEnds is when the wait after the wave waveDone ends. It is zero between such waits.
	waveDone int
	waveEnds time.Time
	pending  strings.Builder // lines to print with the next frame
	drawn    int             // lines of the live view that are on the screen
}

type runningStep struct {
	step     *plan.Step
	since    time.Time
	activity string
	// hold is set while a canary waits at one traffic percentage.
	hold *canaries.Hold
}

// NewProgress starts showing the plan's progress. Call Stop at the end.
func NewProgress(w io.Writer, p *plan.Plan, style Style) *Progress {
	v := &Progress{w: w, style: style, stop: make(chan struct{}), start: time.Now(), waits: map[*plan.Step]apply.Wait{}}
	for _, step := range p.Steps {
		v.revokes = v.revokes || len(step.Access.Revoke) > 0
		if !step.IsIdle() && (step.Action != plan.None || !step.Spec.OnlyHistory) {
			v.waiting = append(v.waiting, step)
			v.keyWidth = max(v.keyWidth, len(shorten(step.Key)))
		}
	}
	v.total = len(v.waiting)
	interval := heartbeat
	if style.Terminal {
		interval = redraw
	}
	v.ended.Go(func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				v.tick()
			case <-v.stop:
				return
			}
		}
	})
	return v
}

// Stop stops the updates and erases the live view.
func (v *Progress) Stop() {
	close(v.stop)
	v.ended.Wait()
	v.draw(nil)
}

// Started implements apply.Observer.
func (v *Progress) Started(step *plan.Step) {
	v.mu.Lock()
	defer v.mu.Unlock()
	i := slices.Index(v.waiting, step)
	if i < 0 {
		return
	}
	v.waiting = slices.Delete(v.waiting, i, i+1)
	v.running = append(v.running, runningStep{step: step, since: time.Now(), activity: wordsFor(step.Action).doing})
	if !v.style.Terminal {
		v.log(fmt.Sprintf("%s: %s", Plain(step.Key), wordsFor(step.Action).doing))
	}
}

// Doing implements apply.Observer.
func (v *Progress) Doing(step *plan.Step, activity string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	i := v.indexOfRunning(step)
	if i < 0 || v.running[i].activity == activity {
		return
	}
	v.running[i].activity, v.running[i].hold = activity, nil
	if !v.style.Terminal {
		v.log(Plain(step.Key + ": " + activity))
	}
}

// Holding implements apply.Observer.
func (v *Progress) Holding(step *plan.Step, hold canaries.Hold) {
	v.Doing(step, fmt.Sprintf("holding at %d%%", hold.Percent))
	v.mu.Lock()
	defer v.mu.Unlock()
	if i := v.indexOfRunning(step); i >= 0 {
		v.running[i].hold = &hold
	}
}

// Waiting implements apply.Observer.
func (v *Progress) Waiting(step *plan.Step, wait apply.Wait) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.waits[step] = wait
	if i := v.indexOfRunning(step); i >= 0 {
		v.running = slices.Delete(v.running, i, i+1)
		v.waiting = slices.Insert(v.waiting, 0, step)
	}
}

// WaitingAfter implements apply.Observer.
func (v *Progress) WaitingAfter(wave *plan.Wave, until time.Time) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.waveDone, v.waveEnds = wave.Number, until; !until.IsZero() && !v.style.Terminal {
		v.log(v.waveWait())
	}
}

func (v *Progress) waveWait() string {
	return fmt.Sprintf("wave %d is done, and the next starts in %s", v.waveDone, shortDuration(max(time.Until(v.waveEnds), 0)))
}

// Throttled implements apply.Observer.
func (v *Progress) Throttled(l addr.Location) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.log(Plain(fmt.Sprintf("waiting for the quota of %s in %s", l.Project, l.Region)))
}

// Finished implements apply.Observer.
func (v *Progress) Finished(r apply.Result) {
	v.mu.Lock()
	defer v.mu.Unlock()
	finishedBefore := v.finished()
	v.waiting = slices.DeleteFunc(v.waiting, func(s *plan.Step) bool { return s == r.Step })
	v.running = slices.DeleteFunc(v.running, func(o runningStep) bool { return o.step == r.Step })
	key := Plain(r.Step.Key)
	switch {
	case r.Outcome == apply.Skipped:
		v.skips++
		if !v.style.Terminal { // on a terminal, the summary follows on the same screen
			v.log(fmt.Sprintf("%s: skipped: %s", key, Plain(r.Error)))
		}
	case r.Outcome == apply.Held && !r.OK():
		v.log(v.style.yellow(fmt.Sprintf("%s: held: %s", key, Plain(r.Error))))
	case !r.OK():
		v.failures++
		v.log(v.style.red(fmt.Sprintf("%s: %s: %s", key, problemLabel(r), Plain(r.Error))))
	case v.finished() > finishedBefore: // idle steps are not tracked, and print nothing
		v.log(fmt.Sprintf("%s: %s in %s", key, v.style.green(outcome(r)), seconds(r.Took)))
	}
}

func seconds(d time.Duration) string {
	if d >= time.Minute {
		return d.Round(time.Second).String()
	}
	return fmt.Sprintf("%.1fs", d.Seconds())
}

// log writes a permanent line. On a terminal the line is buffered until the next frame.
// Otherwise a busy apply would keep the live view erased most of the time.
func (v *Progress) log(line string) {
	v.pending.WriteString(line + "\n")
	if !v.style.Terminal {
		v.draw(nil)
	}
}

// draw erases the live view, and prints the buffered lines and the new view. It uses a single write.
func (v *Progress) draw(view []string) {
	var frame strings.Builder
	if v.drawn > 0 {
		fmt.Fprintf(&frame, "\x1b[%dA\r\x1b[J", v.drawn)
	}
	frame.WriteString(v.pending.String())
	for _, line := range view {
		frame.WriteString(line + "\n")
	}
	fmt.Fprint(v.w, frame.String())
	v.pending.Reset()
	v.drawn = len(view)
}

func (v *Progress) tick() {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.style.Terminal {
		v.draw(v.view())
		return
	}
	var names []string
	for _, o := range v.running {
		state := seconds(time.Since(o.since))
		if o.hold != nil {
			state = holdText(*o.hold)
		}
		names = append(names, fmt.Sprintf("%s (%s)", Plain(o.step.Key), state))
	}
	line := "still applying: " + v.counts()
	if len(names) > 0 {
		line += "; rolling out: " + diag.Abridge(names, 5)
	}
	if !v.waveEnds.IsZero() {
		line += "; " + v.waveWait()
	}
	v.log(line)
}

func (v *Progress) indexOfRunning(step *plan.Step) int {
	return slices.IndexFunc(v.running, func(o runningStep) bool { return o.step == step })
}

func (v *Progress) finished() int { return v.total - len(v.waiting) - len(v.running) }

func (v *Progress) counts() string {
	text := fmt.Sprintf("%d/%d finished", v.finished(), v.total)
	if v.failures > 0 {
		text += fmt.Sprintf(", %d failed", v.failures)
	}
	if v.skips > 0 {
		text += fmt.Sprintf(", %d skipped", v.skips)
	}
	return text + ", " + seconds(time.Since(v.start))
}
