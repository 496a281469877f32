package plan

import (
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/fleet"
	"github.com/runcue/runcue/internal/meaning"
)

// A State is a live service's readiness.
type State string

// The states, spelt as the JSON report spells them.
const (
	Ready       State = "ready"
	Reconciling State = "reconciling"
	Broken      State = "failed"
	Missing     State = "missing"
)

// A Status is how one service is doing.
type Status struct {
	Key   string
	ID    fleet.ID
	State State
	Live  *runpb.Service // nil if it is missing
	// Image is that of the revision with the most traffic, which after a rollback
	// or a failed deploy is not the template's.
	Image string
	// IdleImage is the template's image, if its revision has no share of the traffic.
	IdleImage string
	Pin       string // the revision that a rollback pinned
	// Drift holds the paths that an apply would change.
	Drift []string
	// Refused is set if no apply would touch the service, so that Drift says nothing.
	Refused bool
}

// Healthy reports whether the service exists, and its last rollout has not failed.
func (s Status) Healthy() bool { return s.State == Ready || s.State == Reconciling }

// olderServing returns the revision with the most traffic, unless the template describes it.
func olderServing(id fleet.ID, live *runpb.Service) (RevisionID, bool) {
	if !meaning.Serves(live) {
		return RevisionID{}, false
	}
	name := meaning.Serving(live).Targets()[0].GetRevision()
	return RevisionID{id, name}, meaning.Reconciling(live) || name != meaning.ShortName(live.GetLatestCreatedRevision())
}

// OlderServing returns the revisions that Statuses needs.
func OlderServing(in Input) []RevisionID {
	var ids []RevisionID
	for _, key := range in.Selected {
		id := in.Fleet.Service(key).ID
		if revision, older := olderServing(id, in.Live.Services[id]); older {
			ids = append(ids, revision)
		}
	}
	return ids
}

// Statuses describes the selected services, given their plan without --prune.
func Statuses(in Input, p *Plan) []Status {
	statuses := make([]Status, len(in.Selected))
	for i, key := range in.Selected {
		id := in.Fleet.Service(key).ID
		live := in.Live.Services[id]
		was := recordOf(live)
		s := Status{Key: key, ID: id, State: Ready, Live: live, Refused: true}
		switch {
		case live == nil:
			s.State = Missing
		case meaning.Reconciling(live):
			s.State = Reconciling
		case meaning.Broken(live):
			s.State = Broken
		}
		if meaning.Serving(live).Split[was.Pin] > 0 {
			s.Pin = was.Pin
		}
		template := live.GetTemplate()
		if revision, older := olderServing(id, live); older {
			template = &runpb.RevisionTemplate{Containers: in.Live.Revisions[revision].GetContainers()}
		}
		s.Image = meaning.Ingress(template).GetImage()
		if meaning.Serves(live) && meaning.Serving(live).Split[meaning.ShortName(live.GetLatestCreatedRevision())] == 0 {
			s.IdleImage = meaning.Ingress(live.GetTemplate()).GetImage()
		}
		statuses[i] = s
	}
	for _, step := range p.Steps {
		i, _ := slices.BinarySearch(in.Selected, step.Key)
		statuses[i].Refused = false
		if step.Action == Update {
			for _, c := range step.Changes {
				statuses[i].Drift = append(statuses[i].Drift, c.Path)
			}
		}
	}
	return statuses
}
