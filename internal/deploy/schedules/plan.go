package schedules

import (
	"cmp"
	"fmt"
	"slices"

	"cloud.google.com/go/scheduler/apiv1/schedulerpb"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/iam"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/schedule"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/attach"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/google/cloudscheduler"
)

// Planner implements attach.Planner.
type Planner struct {
	// Client is used only by the operations.
	Client *cloudscheduler.Client
	// Live holds the Scheduler jobs that were looked for, with nil for one that does not exist.
	Live map[schedule.ID]*schedulerpb.Job
	// orphans holds the resources that have left the configuration, and have a schedule that was paused by hand.
	orphans []attach.Owner
}

// Field returns the constant Field.
func (Planner) Field() string { return Field }

// Declared returns the record IDs of the resource's schedules.
func (Planner) Declared(r *fleet.Resource) []string {
	var ids []string
	for _, s := range r.Schedules {
		ids = append(ids, RecordID(s.IDFor(r.ID)))
	}
	return ids
}

// Plan plans one schedule.
func (p Planner) Plan(owner attach.Owner, recordID string) (attach.Change, error) {
	o := operation{client: p.Client, id: parseID(owner.ID.Project, recordID), target: owner.Target()}
	recorded := owner.Recorded[Field][recordID]
	declared, isDeclared := findDeclared(owner, o.id)
	live, wasRead := p.Live[o.id]
	o.name = cmp.Or(declared.Name, recorded.Name)
	switch {
	case isDeclared && !owner.IsDeleted:
		o.wanted = declared
		return p.planWrite(owner, o, live)
	case !wasRead && !owner.IsDeleted: // another apply has just added it
		return attach.Change{Entry: recorded}, nil
	}
	c := planRemoval(o, live, recorded)
	if o.owns(live) && !schedule.IsPaused(live) && !owner.IsDeleted && p.createsPausedSchedule(owner) {
		c.Urgent = o.urgentPause(recorded) // this may be the new paused schedule under its former name
	}
	return c, nil
}

// createsPausedSchedule reports whether the owner declares a paused schedule that does not exist yet.
func (p Planner) createsPausedSchedule(owner attach.Owner) bool {
	return slices.ContainsFunc(declaredBy(owner), func(s schedule.Schedule) bool {
		return s.Paused != nil && *s.Paused && p.Live[s.IDFor(owner.ID)] == nil
	})
}

// urgentPause returns the change that only pauses the Scheduler job.
func (o operation) urgentPause(recorded record.Attachment) *attach.Change {
	o.goal, o.paused, o.pauseIsRecorded = paused, new(true), true
	diff := meaning.Difference{Path: fieldpath.Of(pausedField), After: meaning.BoolValue(true)}
	entry := withOptionals(entryWith(o.name, true), func(setting schedule.Optional) bool { return declares(recorded, setting) })
	return &attach.Change{Entry: entry, Diffs: attach.Under(Field, o.name, diff), Operation: o}
}

// entryWith returns the record of a schedule that declares paused.
func entryWith(name string, isPaused bool) record.Attachment {
	if isPaused {
		return record.Attachment{Name: name, Declares: []string{pausedField}}
	}
	return record.Attachment{Name: name, Declares: []string{notPaused}}
}

func findDeclared(owner attach.Owner, id schedule.ID) (schedule.Schedule, bool) {
	for _, s := range declaredBy(owner) {
		if s.IDFor(owner.ID) == id {
			return s, true
		}
	}
	return schedule.Schedule{}, false
}

// planRemoval plans the deletion of a Scheduler job. The change has an operation even if the
// job was not found, because another apply may be creating it.
func planRemoval(o operation, live *schedulerpb.Job, recorded record.Attachment) attach.Change {
	o.goal = deleted
	c := attach.Change{Pending: recorded, Operation: o}
	switch {
	case o.owns(live):
		c.LiveGrant = o.grantFor(live)
		c.Diffs = attach.Under(Field, o.name,
			meaning.Difference{Path: fieldpath.Of("cron"), Before: meaning.TextValue(live.GetSchedule())},
			meaning.Difference{Path: fieldpath.Of("id"), Before: o.shownID()},
		)
		if schedule.IsPaused(live) && !slices.Contains(recorded.Declares, pausedField) {
			c.Warnings = []string{fmt.Sprintf("the schedule %s was paused by hand, and is deleted", o.name)}
		}
	case live != nil:
		c.Warnings = []string{
			fmt.Sprintf("the Scheduler job %s no longer points at this %s, so it is not deleted", o.id.Name, o.target.Kind.Noun),
		}
	}
	return c
}

func (p Planner) planWrite(owner attach.Owner, o operation, live *schedulerpb.Job) (attach.Change, error) {
	if err := o.checkOwned(live); err != nil {
		return attach.Change{}, diag.RefuseField(fieldpath.Path{Field, o.name}, "schedule-taken", "%v", err)
	}
	if o.isPlaceholder(live) {
		live = nil
	}
	c, o := p.planPause(owner, o, live)
	c, o = planOptionals(owner, c, o)
	wanted := o.wanted.Job(o.target, live, o.reset...)
	c.Grant, c.LiveGrant = o.grantFor(wanted), o.grantFor(live)
	c.AwaitsGrant = live != nil && c.Grant != c.LiveGrant

	diffs := schedule.Diff(live, wanted, o.target)
	if live == nil {
		diffs = append(diffs, meaning.Difference{Path: fieldpath.Of("id"), After: o.shownID()})
	}
	if isPaused := schedule.IsPaused(live); o.paused != nil && *o.paused != isPaused {
		pause := meaning.Difference{Path: fieldpath.Of(pausedField), Before: trueOrAbsent(isPaused), After: trueOrAbsent(!isPaused)}
		diffs = append(diffs, pause)
		if live != nil && !isPaused {
			c.Urgent = o.urgentPause(owner.Recorded[Field][RecordID(o.id)])
		}
	}
	if c.Diffs = attach.Under(Field, o.name, diffs...); len(diffs) > 0 || c.Pending.Name != "" {
		c.Operation = o
	}
	return c, nil
}

// grantFor returns the grant that lets the Scheduler job call its target, or "" if the job is nil or sends no token.
func (o operation) grantFor(job *schedulerpb.Job) string {
	switch account := schedule.Read(job, o.target).ServiceAccount; {
	case account == "":
		return ""
	case o.target.Kind == kind.Job && schedule.SendsOverrides(job):
		return iam.Grant(iam.OverridesRole, iam.AccountMember(account))
	default:
		return iam.AccountMember(account)
	}
}

// planPause returns the change with its record entries, and the operation with the state that the Scheduler job is to have.
func (p Planner) planPause(owner attach.Owner, o operation, live *schedulerpb.Job) (attach.Change, operation) {
	c := attach.Change{Entry: record.Attachment{Name: o.name}}
	withPause := entryWith(o.name, true)
	switch wasDeclared := DeclaresPause(owner.Recorded, o.id); {
	case o.wanted.Paused != nil:
		c.Entry, o.paused, o.pauseIsRecorded = entryWith(o.name, *o.wanted.Paused), o.wanted.Paused, true
		if wasDeclared && !*o.wanted.Paused { // the pause stays recorded until it has been lifted
			c.Pending = withPause
		}
	case wasDeclared && DeclaresPause(owner.AsRead, o.id):
		// It is resumed even if it was read as enabled, because another apply may be pausing it.
		c.Pending, c.DropsDeclaration, o.paused, o.pauseIsRecorded = withPause, true, new(false), true
	case wasDeclared: // another apply has just declared it
		c.Entry = withPause
	case schedule.IsPaused(live):
		c.Warnings = []string{fmt.Sprintf("the schedule %s was paused by hand, and stays paused; declare paused: false to resume it", o.name)}
	case live == nil:
		if former := p.pausedPredecessor(owner, o); former != "" {
			o.paused = new(true)
			c.Warnings = []string{fmt.Sprintf(
				"the schedule %s replaces %s, which was paused by hand, so it starts paused; declare paused: false to resume it", o.name, former)}
		}
	}
	return c, o
}

func trueOrAbsent(b bool) meaning.Value {
	if b {
		return meaning.BoolValue(true)
	}
	return meaning.Value{}
}

// shownID returns the Scheduler job's ID, with its region if that is not the target's.
func (o operation) shownID() meaning.Value {
	if o.id.Region != o.target.Region {
		return meaning.TextValue(RecordID(o.id))
	}
	return meaning.TextValue(o.id.Name)
}
