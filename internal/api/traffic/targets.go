package traffic

import (
	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/kind"
)

// The allocation type enums of instance splits and traffic targets use the same numbers, so they convert directly.

// TargetsOf returns a service's traffic, or a pool's instance splits in the same form.
func TargetsOf(r kind.Root) []*runpb.TrafficTarget {
	targets := kind.AsService(r).GetTraffic()
	for _, s := range kind.AsPool(r).GetInstanceSplits() {
		allocation := runpb.TrafficTargetAllocationType(s.GetType())
		targets = append(targets, &runpb.TrafficTarget{Type: allocation, Revision: s.GetRevision(), Percent: s.GetPercent()})
	}
	return targets
}

// SetTargets is the reverse of TargetsOf. It leaves a job as it is.
func SetTargets(r kind.Root, targets []*runpb.TrafficTarget) {
	switch r := r.(type) {
	case *runpb.Service:
		r.Traffic = targets
	case *runpb.WorkerPool:
		r.InstanceSplits = nil
		for _, t := range targets {
			r.InstanceSplits = append(r.InstanceSplits, AsSplit(t))
		}
	}
}

// AsSplit converts a traffic target to a worker pool's instance split.
func AsSplit(t *runpb.TrafficTarget) *runpb.InstanceSplit {
	return &runpb.InstanceSplit{Type: runpb.InstanceSplitAllocationType(t.GetType()), Revision: t.GetRevision(), Percent: t.GetPercent()}
}

func statusesOf(live kind.Root) []*runpb.TrafficTargetStatus {
	statuses := kind.AsService(live).GetTrafficStatuses()
	for _, s := range kind.AsPool(live).GetInstanceSplitStatuses() {
		allocation := runpb.TrafficTargetAllocationType(s.GetType())
		statuses = append(statuses, &runpb.TrafficTargetStatus{Type: allocation, Revision: s.GetRevision(), Percent: s.GetPercent()})
	}
	return statuses
}
