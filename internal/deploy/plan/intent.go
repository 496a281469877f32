package plan

import (
	"cmp"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/run/apiv2/runpb"
	"cloud.google.com/go/scheduler/apiv1/schedulerpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/schedule"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/rollout"
)

// An intent is all that planning one resource depends on, but for the live
// resource itself. So a step can be planned again from a newer read.
type intent struct {
	*fleet.Resource
	opts         Options
	fleetName    string
	dependencies []string // keys, by URL or by dependsOn
	referredURL  string
	stage        stage
	// promotion is set for the promote command. If the configuration is uncertain, that moves only the traffic.
	promotion *Promotion
	uncertain bool
	// release identifies this apply. It is zero until all the steps have been planned once.
	release rollout.Release
	// witnesses is set if the resource stores the release although it does not change, since the release only deletes.
	witnesses bool
	callers   map[string][]*fleet.Resource // those that allowCallers admits, by the member that they run as
	// peers holds the members of the callers on the service's cycle.
	peers []string
	// usage gives who calls whom before the apply. Few plans need it, so it is made on demand.
	usage func() *Usage
	// revisions and digests are those of Live.
	revisions map[RevisionID]*runpb.Revision
	digests   map[string][]string
	// rolledBackImages gives the images that rollbacks have rejected anywhere in the fleet. Only a migration needs it.
	rolledBackImages func() []rejectedImage
	// execution is the one that the job's record named, if its outcome was not on record.
	execution     lookedUp
	schedulerJobs map[schedule.ID]*schedulerpb.Job
	held          map[string]string // member to why its grant must stay for now
	policy        *iampb.Policy
	// firstRecord is the record as it was when the plan was made.
	firstRecord record.Record
	// lapsed holds the recorded members that the policy lacked. One that is
	// recorded later may have been granted since, and must not be forgotten.
	lapsed []string
}

// plan makes the step that takes the live resource, which may be absent, to what is intended.
func (in *intent) plan(live kind.Root) (*Step, *refusal) {
	was, refused := claim(live, in.fleetName, in.opts.TakeOver)
	if refused != nil {
		return nil, refused
	}
	if refused := in.claimSchedules(live); refused != nil {
		return nil, refused
	}
	d := in.newDraft(live, was)
	switch {
	case !kind.Exists(live):
		d.create()
	case in.uncertain:
		d.promoteTrafficAlone()
	default:
		d.update()
	}
	if refused := cmp.Or(d.refusal, d.canaryRefusal(), d.checkChosenImages()); refused != nil {
		return nil, refused
	}
	d.step.credentials = in.opts.Credentials
	return d.step, nil
}

// planRest plans the second write of a step.
func (in *intent) planRest(live kind.Root) (*Step, *refusal) {
	rest := *in
	rest.stage = secondWrite
	rest.opts.Force = false
	return rest.plan(live)
}

// claim reads the record of a resource that is to be written, or says why it must not be.
func claim(live kind.Root, fleetName string, takeOver bool) (record.Record, *refusal) {
	if spread := kind.AsService(live).GetMultiRegionSettings(); len(spread.GetRegions()) > 0 || spread.GetMultiRegionId() != "" {
		return record.Record{}, refuse("multi-region",
			"the live service is part of a multi-region service, which runcue never writes; give this one another name")
	}
	if owner := fleetOf(live); owner != "" && owner != fleetName && !takeOver {
		return record.Record{}, refuse("other-fleet",
			"the live %s belongs to fleet %q; check the project and `fleet`, or pass --take-over", kind.Of(live).Noun, owner)
	}
	was, err := record.Read(live)
	if err != nil {
		return was, refuse("newer-record", "%v", err)
	}
	return was, nil
}

// fleetOf returns the fleet that a live resource's label names, or "".
func fleetOf(live kind.Root) string { return live.GetLabels()[meaning.FleetLabel] }

func scopeOf(a addr.Address, live kind.Root) meaning.Scope {
	if a.StandIn {
		a.Number = traffic.ProjectNumber(a.ID, live)
	}
	return meaning.Scope{Project: a.Project, Number: a.Number, Region: a.Region}
}
