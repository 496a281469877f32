package simulation

import (
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"
)

// This file checks the migration of a history in which it has runOn: "create".

// noteSuccess needs the lock of the run log.
func (h *history) noteSuccess() {
	succeeded := func(e *runpb.Execution) bool { return e.GetCompletionTime() != nil && e.GetSucceededCount() > 0 }
	uid := h.root(migration).GetUid()
	if !slices.Contains(h.runs.succeeded, uid) && slices.ContainsFunc(h.cloud.Executions(resource(migration)), succeeded) {
		h.runs.succeeded = append(h.runs.succeeded, uid)
	}
}

// hasSucceededOnce reports whether the job has had a successful execution. If applies overlap, one may have pruned the job since.
func (h *history) hasSucceededOnce(overlap bool) bool {
	h.runs.mu.Lock()
	defer h.runs.mu.Unlock()
	return overlap && len(h.runs.succeeded) > 0 || slices.Contains(h.runs.succeeded, h.root(migration).GetUid())
}

// checkOneTimeRuns makes sure that no run of the episode came after a success that runcue had seen, or could still read.
func (h *history) checkOneTimeRuns(runs []run, before snapshot) {
	for i := before.runs; i < len(runs); i++ {
		isKnownSuccess := func(earlier run) bool {
			return earlier.jobUID == runs[i].jobUID && earlier.state == runpb.Condition_CONDITION_SUCCEEDED && !earlier.lost
		}
		if runs[i].jobUID == before.seenToSucceed || slices.ContainsFunc(runs[:i], isKnownSuccess) {
			h.violated("a one-time job does not run after its success", "%s has run", runs[i].name)
		}
	}
}
