package report

import (
	"slices"

	"github.com/runcue/runcue/internal/deploy/apply"
	"github.com/runcue/runcue/internal/deploy/plan"
)

// actionWords holds the symbol, color and wording that reports use for one action.
type actionWords struct {
	action  plan.Action
	mark    string
	paint   func(Style, string) string
	planned string // after a count, in the summary of a plan
	doing   string // while the step runs
	done    string // once it has changed something
}

// actions is in the order of a plan's summary.
var actions = []actionWords{
	{plan.Create, "+", Style.green, "to create", "creating", "done"},
	{plan.Update, "~", Style.yellow, "to update", "updating", "done"},
	{plan.Retry, "~", Style.yellow, "to retry", "retrying", "done"},
	{plan.Blocked, "!", Style.red, "blocked", "checking", "done"},
	{plan.Adopt, "=", Style.cyan, "to adopt", "adopting", "done"},
	{plan.Delete, "-", Style.red, "to delete", "deleting", "deleted"},
	{plan.None, " ", Style.dim, "unchanged", "waiting for a rollout in progress", "done"},
}

func wordsFor(action plan.Action) actionWords {
	return actions[slices.IndexFunc(actions, func(a actionWords) bool { return a.action == action })]
}

// outcomes lists every value that outcome returns, in the order of an apply's summary.
var outcomes = []string{"done", "deleted", "unchanged", "held", "skipped", "still rolling out", "failed"}

// outcome says how a step ended.
func outcome(r apply.Result) string {
	switch {
	case r.RollingOut:
		return "still rolling out"
	case r.Outcome == apply.Done, r.OK() && r.Step.Action == plan.Delete: // a delete is done even if someone else deleted the resource
		return wordsFor(r.Step.Action).done
	}
	return string(r.Outcome)
}

// problemLabel returns the word that is printed before the error of an unsuccessful step.
func problemLabel(r apply.Result) string {
	if r.RollingOut {
		return "unfinished"
	}
	return string(r.Outcome)
}
