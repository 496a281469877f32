// Package readiness determines whether a live resource's last rollout succeeded, and whether a job's execution did.
package readiness

import (
	"cmp"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/traffic"
)

// A State is the state of the rollout of a resource's last write.
type State int

// The states.
const (
	Missing     State = iota
	Reconciling       // the write is still rolling out
	Ready
	// RevisionFailed means that the newest revision never became ready, whether or not traffic was meant for it.
	RevisionFailed
	// WriteFailed means any other failure, such as routing traffic to a revision that does not exist.
	WriteFailed
)

// Failed reports whether the rollout has ended without reaching the state in the spec.
func (s State) Failed() bool { return s == RevisionFailed || s == WriteFailed }

// Of returns the state of a live resource. It ignores observedGeneration, which also catches up after a failure.
func Of(live kind.Root) State {
	terminal := live.GetTerminalCondition().GetState()
	revision := find(live.GetConditions(), "ConfigurationsReady").GetState()
	switch {
	case !kind.Exists(live):
		return Missing
	case live.GetReconciling(), terminal == runpb.Condition_CONDITION_PENDING, terminal == runpb.Condition_CONDITION_RECONCILING:
		return Reconciling
	case revision == runpb.Condition_CONDITION_FAILED:
		return RevisionFailed
	case terminal == runpb.Condition_CONDITION_SUCCEEDED:
		return Ready
	// The latest created and latest ready revisions also differ while a healthy revision has no traffic.
	// So compare them only if the condition does not report success.
	case revision != runpb.Condition_CONDITION_SUCCEEDED && traffic.Newest(live) != traffic.LatestReady(live):
		return RevisionFailed
	}
	return WriteFailed
}

// OfRevision returns Missing, Reconciling, Ready or RevisionFailed.
func OfRevision(revision *runpb.Revision) State {
	switch state := find(revision.GetConditions(), "Ready").GetState(); {
	case revision == nil:
		return Missing
	case state == runpb.Condition_CONDITION_SUCCEEDED:
		return Ready
	case state == runpb.Condition_CONDITION_FAILED:
		return RevisionFailed
	}
	return Reconciling
}

// find returns the condition of that type, or nil.
func find(conditions []*runpb.Condition, name string) *runpb.Condition {
	for _, c := range conditions {
		if c.GetType() == name {
			return c
		}
	}
	return nil
}

// Usable reports whether others can depend on a live resource. A service or a pool is
// usable while any revision serves, even after its last rollout has failed.
func Usable(live kind.Root) bool {
	if kind.Of(live).HasRevisions() {
		return traffic.Serves(live)
	}
	return Of(live) == Ready
}

const noReason = "the server gives no reason"

// Reason returns the server's explanation of a failure.
func Reason(live kind.Root) string {
	reason := live.GetTerminalCondition().GetMessage()
	for _, c := range live.GetConditions() {
		if c.GetState() == runpb.Condition_CONDITION_FAILED {
			reason = cmp.Or(reason, c.GetMessage())
		}
	}
	return cmp.Or(reason, noReason)
}

// TrafficSince returns a time after which a live service's traffic has not changed.
func TrafficSince(live kind.Root) time.Time {
	written, arrived := live.GetUpdateTime().AsTime(), live.GetTerminalCondition().GetLastTransitionTime().AsTime()
	if arrived.After(written) {
		return arrived
	}
	return written
}
