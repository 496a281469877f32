package plan

import (
	"fmt"

	"cloud.google.com/go/scheduler/apiv1/schedulerpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/schedule"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/access"
	"github.com/runcue/runcue/internal/deploy/record"
)

// A ScheduleStep brings one Scheduler job to what its target declares.
type ScheduleStep struct {
	ID     schedule.ID
	Name   string // in the configuration
	target schedule.Target
	aim    scheduleAim
	wanted schedule.Schedule // as the configuration has it, if it does
}

// A scheduleAim is what a step makes of its Scheduler job.
type scheduleAim int

const (
	asWanted scheduleAim = iota
	resumed              // and otherwise left as it is
	deleted
)

// A ScheduleWrite is the calls that a schedule step needs.
type ScheduleWrite struct {
	// Verb is empty if the job's fields are as wanted.
	Verb kind.Verb
	Job  *schedulerpb.Job
	// State is ENABLED or PAUSED if the job must then be put in that state.
	State schedulerpb.Job_State
}

// Plan returns the calls to make, given the Scheduler job as it is now, or nil if there is none.
func (s ScheduleStep) Plan(live *schedulerpb.Job) (ScheduleWrite, error) {
	isOurs := s.target.IsCalledBy(live)
	switch {
	case s.aim == deleted && isOurs:
		return ScheduleWrite{Verb: kind.Delete}, nil
	case s.aim == resumed && isOurs && schedule.IsPaused(live):
		return ScheduleWrite{State: schedulerpb.Job_ENABLED}, nil
	case s.aim != asWanted:
		return ScheduleWrite{}, nil
	case live != nil && !isOurs:
		return ScheduleWrite{}, fmt.Errorf("the Scheduler job %s in %s exists and does not point at this %s; "+
			"give the schedule another id, or delete that job", s.ID.Name, s.ID.Region, s.target.Kind.Noun)
	}
	w := ScheduleWrite{Job: s.wanted.Job(s.target, live)}
	switch {
	case live == nil:
		w.Verb = kind.Create
	case len(schedule.Diff(live, w.Job, s.target)) > 0:
		w.Verb = kind.Update
	}
	switch paused := s.wanted.Paused; {
	case paused == nil || *paused == schedule.IsPaused(live):
	case *paused:
		w.State = schedulerpb.Job_PAUSED
	default:
		w.State = schedulerpb.Job_ENABLED
	}
	return w, nil
}

// Undo returns steps that take back what the given ones stand for and the resource, which may be absent,
// does not have on record: a schedule is deleted, and a pause is lifted.
func Undo(steps []ScheduleStep, live kind.Root) []ScheduleStep {
	r, err := record.Read(live)
	if err != nil {
		return nil
	}
	var undoing []ScheduleStep
	for _, s := range steps {
		switch recorded := r.Schedule(s.ID); {
		case recorded.Name == "":
			s.aim = deleted
		case s.wanted.Paused != nil && !recorded.DeclaresPause:
			s.aim = resumed
		default:
			continue
		}
		undoing = append(undoing, s)
	}
	return undoing
}

// Deletes reports whether the step is for a schedule that is no longer wanted.
func (s ScheduleStep) Deletes() bool { return s.aim == deleted }

// UndoesPause reports whether the step lifts a pause that the configuration asks for.
func (s ScheduleStep) UndoesPause() bool { return s.aim == resumed && *s.wanted.Paused }

// SchedulesToRead returns the Scheduler jobs that a resource declares or has on record.
func SchedulesToRead(id addr.ID, declared []schedule.Schedule, live kind.Root) []schedule.ID {
	ids := record.Of(live).ScheduleIDs(id.Project)
	for _, s := range declared {
		ids = append(ids, s.IDFor(id))
	}
	return ids
}

func schedulePath(name string) fieldpath.Path { return fieldpath.Path{"schedules", name} }

func (in *intent) scheduleStep(s schedule.Schedule, live kind.Root) ScheduleStep {
	return ScheduleStep{ID: s.IDFor(in.ID), Name: s.Name, target: in.Target(live), wanted: s}
}

// claimSchedules refuses a resource whose schedule would replace someone else's Scheduler job.
func (in *intent) claimSchedules(live kind.Root) *refusal {
	for _, s := range in.Schedules {
		step := in.scheduleStep(s, live)
		if _, err := step.Plan(in.schedulerJobs[step.ID]); err != nil {
			return &refusal{rule: "schedule-taken", message: err.Error(), at: schedulePath(s.Name)}
		}
	}
	return nil
}

// schedulers returns the members that the schedules call as. Until a promotion, those are the schedules that are live.
func (d *draft) schedulers() []string {
	if d.awaitsPromotion() {
		return d.was.Schedulers
	}
	var members []string
	for _, s := range d.Schedules {
		members = append(members, access.AccountMember(d.Target(d.live).AccountOf(s)))
	}
	return members
}

// planSchedules adds the changes in Scheduler. Like a member, a schedule enters the record
// before it is made, and leaves it only after it is deleted. The deletions come last, so that a new ID leaves no gap.
func (d *draft) planSchedules() {
	if d.awaitsPromotion() {
		d.withholdSchedules()
		return
	}
	d.pendingSchedules = map[schedule.ID]record.Schedule{}
	for _, s := range d.Schedules {
		d.planSchedule(s)
	}
	for _, id := range d.was.ScheduleIDs(d.Project) {
		live, read := d.schedulerJobs[id]
		switch recorded := d.was.Schedule(id); {
		case d.now.Schedule(id).Name != "":
		case !read: // another apply has just added it
			d.now.AddSchedule(id, recorded)
		default:
			d.pendingSchedules[id] = recorded
			d.step.deleteSchedule(ScheduleStep{ID: id, Name: recorded.Name, target: d.Target(d.live), aim: deleted}, live)
		}
	}
}

func (d *draft) planSchedule(s schedule.Schedule) {
	step := d.scheduleStep(s, d.live)
	live := d.schedulerJobs[step.ID]
	step.wanted.Paused = d.planPause(step.ID, s)
	write, _ := step.Plan(live) // it has been claimed already
	_, endsPause := d.pendingSchedules[step.ID]
	if write.Verb == "" && write.State == schedulerpb.Job_STATE_UNSPECIFIED && !endsPause {
		return
	}
	diffs := schedule.Diff(live, write.Job, step.target)
	if live == nil {
		diffs = append(diffs, meaning.Difference{Path: fieldpath.Of("id"), After: step.shownID()})
	}
	if write.State != schedulerpb.Job_STATE_UNSPECIFIED {
		paused := schedule.IsPaused(live)
		diffs = append(diffs, meaning.Difference{Path: fieldpath.Of("paused"), Before: trueOrAbsent(paused), After: trueOrAbsent(!paused)})
	}
	d.step.addSchedule(step, diffs)
}

// planPause puts the schedule on record, and returns whether it is to be paused, or nil if that stays as it is.
// A pause that is no longer declared is lifted even if the job was read as enabled, since another apply may be pausing it.
func (d *draft) planPause(id schedule.ID, s schedule.Schedule) *bool {
	d.now.AddSchedule(id, record.Schedule{Name: s.Name, DeclaresPause: s.Paused != nil})
	withPause := record.Schedule{Name: s.Name, DeclaresPause: true}
	wasDeclared := d.was.Schedule(id).DeclaresPause
	switch {
	case s.Paused != nil:
	case wasDeclared && d.firstRecord.Schedule(id).DeclaresPause:
		d.pendingSchedules[id] = withPause
		return new(false)
	case wasDeclared: // another apply has just declared it
		d.now.AddSchedule(id, withPause)
	case schedule.IsPaused(d.schedulerJobs[id]):
		d.step.warnf("the schedule %s was paused by hand, and stays paused; declare paused: false to resume it", s.Name)
	}
	return s.Paused
}

func trueOrAbsent(b bool) meaning.Value {
	if b {
		return meaning.BoolValue(true)
	}
	return meaning.Value{}
}

// shownID gives the Scheduler job's ID, with its region if that is not the target's.
func (s ScheduleStep) shownID() meaning.Value {
	if s.ID.Region != s.target.Region {
		return meaning.TextValue(s.ID.Region + "/" + s.ID.Name)
	}
	return meaning.TextValue(s.ID.Name)
}

func (s *Step) addSchedule(step ScheduleStep, diffs []meaning.Difference) {
	for i := range diffs {
		diffs[i].Path = schedulePath(step.Name).Child(diffs[i].Path...)
	}
	s.Schedules = append(s.Schedules, step)
	s.Changes = append(s.Changes, describe(s.ID.Kind, diffs)...)
}

// deleteSchedule takes the Scheduler job as it was read. If there was none, apply looks again.
func (s *Step) deleteSchedule(step ScheduleStep, live *schedulerpb.Job) {
	var diffs []meaning.Difference
	switch {
	case step.target.IsCalledBy(live):
		diffs = []meaning.Difference{
			{Path: fieldpath.Of("cron"), Before: meaning.TextValue(live.GetSchedule())},
			{Path: fieldpath.Of("id"), Before: step.shownID()},
		}
	case live != nil:
		s.warnf("the Scheduler job %s no longer points at this %s, so it is not deleted", step.ID.Name, s.ID.Kind.Noun)
	}
	s.addSchedule(step, diffs)
}

// deleteSchedules adds to a deletion those of the resource's schedules.
func (s *Step) deleteSchedules(read map[schedule.ID]*schedulerpb.Job) {
	was := record.Of(s.Live)
	address := addr.Address{ID: s.ID, Number: traffic.ProjectNumber(s.ID, s.Live)}
	target := schedule.Target{Address: address, URLs: kind.AsService(s.Live).GetUrls()}
	for _, id := range was.ScheduleIDs(s.ID.Project) {
		s.deleteSchedule(ScheduleStep{ID: id, Name: was.Schedule(id).Name, target: target, aim: deleted}, read[id])
	}
}
