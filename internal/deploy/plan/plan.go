// Package plan works out what to write. It takes the compiled fleet and a snapshot of the live resources, and
// returns a step for each resource: what changes, the write that changes it, and which steps go first.
//
// The rules live in smaller packages, each of which takes values and returns a value: merge, release, access, attach,
// migration and prune. resource.go combines them for one resource, and planner.go for the fleet.
//
// The package does no I/O and reads no clock. If it needs something that has not been read, it says so in Plan.Missing.
package plan

import (
	"errors"
	"slices"
	"time"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/config/graph"
	"github.com/runcue/runcue/internal/deploy/attach"
	"github.com/runcue/runcue/internal/deploy/prune"
	"github.com/runcue/runcue/internal/deploy/release"
	"github.com/runcue/runcue/internal/deploy/rollout"
	"github.com/runcue/runcue/internal/deploy/snapshot"
	"github.com/runcue/runcue/internal/diag"
)

// Options are the user's choices that shape a plan.
type Options struct {
	Force         bool          // create a new revision although nothing changed
	TakeOver      bool          // accept a resource that belongs to another fleet or product
	Prune         bool          // delete the resources that have left the configuration
	PruneRegions  []string      // regions to prune besides those of the configuration
	IgnoreDigests bool          // under pinImages, compare images by their tags, because none has been looked up
	SkipRun       []string      // keys of migrations that are left as they are if a run is due
	NoTraffic     bool          // pause each new revision of a serving service at 0%
	SkipCanary    bool          // give each new revision its traffic at once, and do not wait between waves
	AllowRejected []string      // keys of resources whose matching rejections are lifted
	IAMDelay      time.Duration // how long a change to an IAM policy may take to reach Cloud Run
	Note          rollout.Note  // the commit and the message to store with the release
	Now           time.Time
	Version       string // runcue's own, for clientVersion
}

// Input holds everything that a plan depends on.
type Input struct {
	Fleet    *fleet.Fleet
	Graph    *graph.Graph
	Selected []string // keys, sorted
	// FindOrphans asks for the resources that have left the configuration.
	FindOrphans bool
	// OmittedFiles holds the files of the CUE package that the user did not name.
	OmittedFiles []string
	Live         snapshot.Snapshot
	// Attachments holds a planner for each type of attachment.
	Attachments []attach.Planner
	Options
}

// A Plan is the steps for the selected resources.
type Plan struct {
	// FleetName is empty if the fleet has no name.
	FleetName string
	// Locations holds the configuration's locations. It is set only by the commands whose plan may have no steps.
	Locations []addr.Location
	// Steps has each resource after those that it depends on, and the deletions last.
	Steps []*Step
	// Deploys and Deletions hold the same steps, with what each waits for.
	Deploys, Deletions []*Node
	// RolloutGroups holds the steps whose canaries advance together, because they are on one cycle.
	RolloutGroups [][]*Step
	// Waves holds the waves that have a selected resource, in order. It is empty if the fleet declares none.
	Waves []*Wave
	// Orphans holds the resources that have the fleet's label, are no longer wanted, and are not deleted.
	Orphans []prune.Orphan
	// Omissions describes what the command leaves out, such as the parts of a release that cannot be undone.
	Omissions []string
	// Undoes is the release that rollback --last undoes. Its ID is empty for any other plan.
	Undoes rollout.Release
	// Caution says why a person must review the plan, so that --yes is not enough. It is usually empty.
	Caution string
	// IsForward is set for apply and promote, which must stop if someone rolls a dependency back.
	IsForward bool
	// Destroys is set for destroy.
	Destroys    bool
	IAMDelay    time.Duration
	Diagnostics diag.List

	// Missing lists the data that the plan needs but that has not been read. The plan is final only when Missing is empty.
	Missing snapshot.Missing
	// DependsOnCallers is set if a revocation or a deletion depends on who refers to a URL. The plan is then
	// final only once callers have been searched for in all regions of the fleet's projects, and in CallerLocations.
	DependsOnCallers bool
	CallerLocations  []addr.Location
	// Unlisted holds the locations that this search could not list.
	Unlisted []addr.Location
}

// Writes reports whether applying the plan would write anything.
func (p *Plan) Writes() bool {
	return slices.ContainsFunc(p.Steps, func(s *Step) bool { return s.Action != None })
}

// Refuse adds err to the diagnostics as the reason why the resource cannot be planned.
func (p *Plan) Refuse(r *fleet.Resource, err error) {
	refusal, _ := errors.AsType[diag.Refusal](err)
	p.Diagnostics.Errorf(refusal.Rule, r.Source.Locate(refusal.Field), r.Key, "%v", err)
}

// Owned returns the configured resources, without those that another fleet has taken over.
func (in Input) Owned() []*fleet.Resource {
	return slices.DeleteFunc(slices.Clone(in.Fleet.Resources), func(r *fleet.Resource) bool {
		owner := snapshot.FleetOf(in.Live.Get(r.ID))
		return owner != "" && owner != in.Fleet.Name && !in.TakeOver
	})
}

// Orphans returns the fleet's live resources that have left the configuration, if the input asks for them.
func (in Input) Orphans() []addr.ID {
	if !in.FindOrphans {
		return nil
	}
	ids, _ := prune.Orphans(prune.Input{Fleet: in.Fleet, Live: in.Live})
	return ids
}

// LastRelease returns the fleet's last release. It looks at orphans too, because otherwise an older checkout
// of the configuration, which lacks the newer resources, would find an older release.
func (in Input) LastRelease() rollout.Entry {
	ids := in.Orphans()
	for _, r := range in.Owned() {
		ids = append(ids, r.ID)
	}
	return release.Last(in.Live, ids)
}
