// Package plan works out what to write. It takes the compiled fleet and what was
// read of the live resources, and gives a step for each resource: what changes,
// the write that changes it, and which steps go first.
//
// All rules of ownership live here; docs/ownership.md states them for users. The
// package is pure. It does no I/O and reads no clock, so where it lacks a fact it
// says so in Plan.Unread, and is asked again.
//
// Make is the entry, and draft.go plans one resource.
package plan

import (
	"slices"
	"time"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/run/apiv2/runpb"
	"cloud.google.com/go/scheduler/apiv1/schedulerpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/schedule"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/config/graph"
	"github.com/runcue/runcue/internal/diag"
)

// Options are the user's choices that shape a plan.
type Options struct {
	Force         bool // a new revision although nothing changed
	TakeOver      bool // accept a resource that carries another fleet's label
	Prune         bool
	PruneRegions  []string  // regions to prune besides those of the configuration
	IgnoreDigests bool      // under pinImages, compare an image by its tag alone, since none has been looked up
	Credentials   []string  // values to hide wherever they occur
	SkipRun       []string  // keys of jobs that are left as they are if a run is due
	NoTraffic     bool      // hold each new revision of a serving service at 0%
	SkipCanary    bool      // give each new revision its traffic at once
	AllowRejected []string  // keys of resources whose matching rejections are lifted
	Now           time.Time // for the time of a rejection
	Version       string    // runcue's own, for clientVersion
}

// Live is what has been read.
type Live struct {
	// Resources may also hold an absent one, if it was looked for.
	Resources map[addr.ID]kind.Root
	Policies  map[addr.ID]*iampb.Policy // of the resources for which ManagesAccess holds
	// Revisions holds nil for one that was looked for and does not exist.
	Revisions map[RevisionID]*runpb.Revision
	// Histories holds all the revisions of the resources that a rollback may move.
	Histories map[addr.ID][]*runpb.Revision
	// Executions holds, for each job with an UnconfirmedRun, that execution, or nil if it does not exist.
	Executions map[addr.ID]*runpb.Execution
	// Schedules holds the Scheduler jobs that SchedulesToRead names, with nil for one that does not exist.
	Schedules map[schedule.ID]*schedulerpb.Job
	// Digests holds what the registry says of the images in Plan.Unresolved. It holds nil for one that could not be looked up.
	Digests map[string][]string
	// Unseen holds the locations that were searched for callers, and could not be listed.
	Unseen []addr.Location
}

// Get returns the resource with the ID, which is absent if none was read.
func (l Live) Get(id addr.ID) kind.Root {
	if live, read := l.Resources[id]; read {
		return live
	}
	return id.Kind.Absent()
}

// A RevisionID identifies a revision by its service or pool, and its short name.
type RevisionID struct {
	Owner addr.ID
	Name  string
}

// Input is all that a plan depends on.
type Input struct {
	Fleet    *fleet.Fleet
	Graph    *graph.Graph
	Selected []string // keys, sorted
	// FindLeftovers asks for the resources that have left the configuration.
	FindLeftovers bool
	Live          Live
	Options
}

// A Plan is the steps for the selected resources.
type Plan struct {
	// FleetName is the name of the fleet, if it has one.
	FleetName string
	// Locations are those of the configuration, for a plan that may have no step.
	Locations []addr.Location
	// Steps has each resource after those that it depends on, and deletions last.
	Steps []*Step
	// Deploys and Deletions hold the same steps, with what each waits for.
	Deploys, Deletions []*Node
	// Cohorts holds the steps whose canaries go together, since they are on one cycle.
	Cohorts [][]*Step
	// Leftovers carry the fleet's label, have left the configuration, and stay.
	Leftovers []Leftover
	// Left says what a rollback of a release does not undo, or what destroy finds not to be the fleet's.
	Left []string
	// GoesForward is set on the plans of apply and promote, which must stop if someone rolls a dependency back.
	GoesForward bool
	// Destroys is set on the plan of destroy, whose leftovers are what it cannot delete.
	Destroys bool
	// MassDeletion is set if half or more of the fleet's live resources would be deleted.
	MassDeletion bool
	Diagnostics  diag.List
	// Unread lists revisions that the plan depends on and that Input lacked.
	// The plan is final only when there are none.
	Unread []RevisionID
	// Unresolved lists images that only the registry can tell from rejected ones, and that Input lacked.
	Unresolved []string
	// RestsOnCallers is set if a revocation or a deletion depends on who holds a
	// URL. The plan is then final only once callers have been searched for: in all
	// regions of the fleet's projects, and in CallerLocations.
	RestsOnCallers  bool
	CallerLocations []addr.Location
	// Unseen holds the locations that such a search could not list.
	Unseen []addr.Location
}

// Writes reports whether applying the plan would write anything.
func (p *Plan) Writes() bool {
	return slices.ContainsFunc(p.Steps, func(s *Step) bool { return s.Action != None })
}
