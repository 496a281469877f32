// Package schedules is the attachment type for Cloud Scheduler jobs. Package attach holds the life cycle around it.
package schedules

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"cloud.google.com/go/scheduler/apiv1/schedulerpb"
	"golang.org/x/sync/errgroup"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/schedule"
	"github.com/runcue/runcue/internal/deploy/attach"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/google/cloudscheduler"
)

// Field is the CUE field that declares schedules.
const Field = "schedules"

// A schedule's record lists pausedField while the configuration declares paused: true, and notPaused while it declares paused: false.
const pausedField, notPaused = "paused", "notPaused"

// RecordID returns the ID under which a Scheduler job is recorded. Its project is always that of its owner.
func RecordID(id schedule.ID) string { return id.Region + "/" + id.Name }

func parseID(project, recordID string) schedule.ID {
	region, name, _ := strings.Cut(recordID, "/")
	return schedule.ID{Location: addr.Location{Project: project, Region: region}, Name: name}
}

// RecordedIDs returns the Scheduler jobs that a resource in the project has recorded, sorted.
func RecordedIDs(project string, recorded record.Attachments) []schedule.ID {
	var ids []schedule.ID
	for _, id := range slices.Sorted(maps.Keys(recorded[Field])) {
		ids = append(ids, parseID(project, id))
	}
	return ids
}

// DeclaresPausedField reports whether the record says that paused was declared for the Scheduler job, with either value.
func DeclaresPausedField(recorded record.Attachments, id schedule.ID) bool {
	return DeclaresPause(recorded, id) || slices.Contains(recorded[Field][RecordID(id)].Declares, notPaused)
}

// DeclaresPause reports whether the record says that paused: true was declared for the Scheduler job.
func DeclaresPause(recorded record.Attachments, id schedule.ID) bool {
	return slices.Contains(recorded[Field][RecordID(id)].Declares, pausedField)
}

// Type implements attach.Type.
type Type struct{ Client *cloudscheduler.Client }

// Read lists each location in which an owner declares or has recorded a schedule.
func (t Type) Read(ctx context.Context, owners []attach.Owner) (attach.Planner, error) {
	if !slices.ContainsFunc(owners, func(o attach.Owner) bool { return len(declaredBy(o)) > 0 }) {
		// An orphan that is not pruned matters only as the predecessor of a declared schedule, and no schedule is declared.
		owners = slices.DeleteFunc(slices.Clone(owners), func(o attach.Owner) bool { return o.Config == nil && !o.Prune })
	}
	byLocation := map[addr.Location][]schedule.ID{}
	for _, owner := range owners {
		ids := RecordedIDs(owner.ID.Project, owner.Recorded)
		for _, s := range declaredBy(owner) {
			ids = append(ids, s.IDFor(owner.ID))
		}
		for _, id := range ids {
			byLocation[id.Location] = append(byLocation[id.Location], id)
		}
	}
	p := Planner{Client: t.Client, Live: map[schedule.ID]*schedulerpb.Job{}}
	var mu sync.Mutex
	g, ctx := errgroup.WithContext(ctx)
	for location, ids := range byLocation {
		g.Go(func() error {
			jobs, err := t.Client.List(ctx, location)
			if errors.Is(err, cloudscheduler.ErrNoRegion) {
				err = explainMissingRegion(owners, location, err)
			}
			mu.Lock()
			defer mu.Unlock()
			for _, id := range ids {
				p.Live[id] = jobs[id]
			}
			return err
		})
	}
	if err := g.Wait(); err != nil {
		return nil, err
	}
	for _, owner := range owners {
		if owner.Config == nil && len(p.removedAndPausedByHand(owner)) > 0 {
			p.orphans = append(p.orphans, owner)
		}
	}
	return p, nil
}

func declaredBy(owner attach.Owner) []schedule.Schedule {
	if owner.Config == nil {
		return nil
	}
	return owner.Config.Schedules
}

// explainMissingRegion handles a region that has no Cloud Scheduler. It returns an error that points at the first schedule declared there.
// It returns nil if only owners that are being deleted declare schedules there, because those schedules cannot exist.
func explainMissingRegion(owners []attach.Owner, l addr.Location, err error) error {
	for _, owner := range owners {
		for _, s := range declaredBy(owner) {
			switch r := owner.Config; {
			case s.IDFor(owner.ID).Location != l:
			case owner.IsDeleted:
				err = nil
			default:
				return diag.PositionedError{Diagnostic: diag.Diagnostic{
					Severity: diag.Error, Rule: "schedule-region", Service: r.Key, Pos: r.Source.Locate(fieldpath.Path{Field, s.Name, "region"}),
					Message: fmt.Sprintf("%s has no Cloud Scheduler; set `region` on the schedule %s to one that "+
						`"gcloud scheduler locations list" shows, which need not be the %s's`, l.Region, s.Name, r.Kind.Noun),
				}}
			}
		}
	}
	return err
}
