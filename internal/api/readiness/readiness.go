// Package readiness reads from a live resource how its last write went, and from an execution how that did.
package readiness

import (
	"cmp"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/traffic"
)

// A State is how far a resource has got with its last write.
type State int

// The states.
const (
	Missing     State = iota
	Reconciling       // the write is still rolling out
	Ready
	// RevisionFailed means that the newest revision never became ready, whether or not traffic was meant for it.
	RevisionFailed
	// WriteFailed means any other failure, as of traffic to a revision that does not exist.
	WriteFailed
)

// Failed reports whether the resource is at rest, and does not run what its spec says.
func (s State) Failed() bool { return s == RevisionFailed || s == WriteFailed }

// Of returns the state of a live resource. The observed generation is of no use
// for that, since it catches up after a failure too.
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
	// The two names also differ while a good revision has no traffic, so they count only if the condition says nothing.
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

// TrafficSince returns a time since which a live service's traffic has been as it is.
func TrafficSince(live kind.Root) time.Time {
	written, arrived := live.GetUpdateTime().AsTime(), live.GetTerminalCondition().GetLastTransitionTime().AsTime()
	if arrived.After(written) {
		return arrived
	}
	return written
}
