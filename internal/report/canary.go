package report

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/runcue/runcue/internal/deploy/analysis"
	"github.com/runcue/runcue/internal/deploy/canaries"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/rollout"
	"github.com/runcue/runcue/internal/deploy/status"
)

// canarySummary describes the canary of a step, as in "canary: check /ready, then 100%".
func canarySummary(step *plan.Step) string {
	c := step.Rollout
	var parts []string
	if c.CheckPath != "" {
		parts = append(parts, "check "+c.CheckPath)
	}
	for _, percent := range c.Steps {
		parts = append(parts, fmt.Sprintf("%d%% for %v", percent, c.Hold))
	}
	end := fmt.Sprintf("pause at %d%%", c.Percent)
	if c.Promotes() {
		end = "100%"
	}
	return "canary: " + strings.Join(append(parts, end), ", then ")
}

// stepsOf returns the traffic percentages that a step's canary will go through, excluding the final 100.
func stepsOf(step *plan.Step) []int32 {
	switch {
	case !step.Rollout.Moves():
		return nil
	case step.Rollout.Action == rollout.SetPercent && !step.Rollout.Promotes():
		return []int32{step.Rollout.Percent}
	}
	return step.Rollout.Steps
}

// holdText describes the current canary step briefly enough for the live view, as in "10%, 4m12s left: 120 req, 0.8% 5xx".
func holdText(h canaries.Hold) string {
	text := fmt.Sprintf("%d%%, %s", h.Percent, timeLeft(h.End))
	if h.Metrics != nil {
		text += ": " + strings.NewReplacer(" requests", " req", " errors", " 5xx").Replace(h.Metrics.String())
	}
	return text
}

func timeLeft(end time.Time) string {
	if left := time.Until(end).Round(time.Second); left > 0 {
		return fmt.Sprintf("%v left", left)
	}
	return "awaiting analysis"
}

// canaryNote returns the line that the status command prints about a canary.
func canaryNote(key string, c *status.Canary) string {
	revision := cmp.Or(c.Revision, "its new revision")
	var text string
	switch {
	case c.State == status.Failed:
		return fmt.Sprintf("%s has a failed canary, %s: %s", key, revision, c.Reason)
	case c.State == status.Held:
		text = fmt.Sprintf("%s is held with %d%% on %s", key, c.Share, revision)
	case c.Share == 0:
		text = fmt.Sprintf("%s has a canary, %s, at 0%%", key, revision)
	default:
		text = fmt.Sprintf("%s has a canary, %s, at %d%%, %s", key, revision, c.Share, timeLeft(c.End()))
	}
	if c.Metrics != nil {
		text += fmt.Sprintf(": %v; %s has %v", c.Metrics.Canary, c.Stable, c.Metrics.Stable)
	}
	return text
}

// The fields of these objects are public: add to them, but never rename or remove one.
type (
	canaryJSON struct {
		Revision      string             `json:"revision"`
		Percent       int32              `json:"percent"`
		State         status.CanaryState `json:"state"`
		Stable        string             `json:"stable"`
		Reason        string             `json:"reason,omitempty"`
		HoldEnd       time.Time          `json:"holdEnd,omitzero"`
		Metrics       *metricsJSON       `json:"figures,omitempty"`
		StableMetrics *metricsJSON       `json:"stableFigures,omitempty"`
	}
	metricsJSON struct {
		Requests int64 `json:"requests"`
		Errors   int64 `json:"errors"`
		P99      int64 `json:"p99Milliseconds,omitempty"`
	}
)

func canaryOf(s status.Status) *canaryJSON {
	c := s.Canary
	if c == nil {
		return nil
	}
	j := &canaryJSON{Revision: c.Revision, Percent: c.Share, State: c.State, Stable: c.Stable, Reason: c.Reason}
	if c.State == status.Running && c.Share > 0 {
		j.HoldEnd = c.End()
	}
	if c.Metrics != nil {
		j.Metrics, j.StableMetrics = metricsOf(c.Metrics.Canary), metricsOf(c.Metrics.Stable)
	}
	return j
}

func metricsOf(f analysis.Metrics) *metricsJSON {
	return &metricsJSON{f.Requests, f.Errors, f.P99.Milliseconds()}
}
