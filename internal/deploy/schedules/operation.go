package schedules

import (
	"context"
	"fmt"

	"cloud.google.com/go/scheduler/apiv1/schedulerpb"
	"google.golang.org/grpc/codes"

	"github.com/runcue/runcue/internal/api/invoke"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/schedule"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/google/cloudscheduler"
	"github.com/runcue/runcue/internal/google/transport"
)

// An operation brings one Scheduler job to its goal. It implements attach.Operation.
type operation struct {
	client *cloudscheduler.Client
	id     schedule.ID
	// name is the schedule's key in the configuration.
	name   string
	target invoke.Target
	goal   goal
	wanted schedule.Schedule
	// reset lists the optional settings that are no longer declared.
	reset []schedule.Optional
	// paused is the wanted state of the Scheduler job. If it is nil, the job stays paused or enabled as it is.
	paused *bool
	// pauseIsRecorded is set if paused comes from a setting that the record tracks, so that Reconcile may undo it.
	// It is false if a renamed schedule inherits a manual pause.
	pauseIsRecorded bool
}

// A goal is the state that an operation brings its Scheduler job to.
type goal int

const (
	asDeclared goal = iota
	paused          // and otherwise left as it is
	resumed         // and otherwise left as it is
	deleted
)

func (o operation) Apply(ctx context.Context) error {
	err := o.attempt(ctx)
	if transport.Is(err, codes.AlreadyExists, codes.NotFound) { // an answer was lost, or someone else wrote first
		err = o.attempt(ctx)
	}
	if err != nil {
		return fmt.Errorf("schedule %s: %w", o.name, err)
	}
	return nil
}

func (o operation) attempt(ctx context.Context) error {
	live, err := o.client.Get(ctx, o.id)
	switch {
	case err != nil:
		return err
	case o.goal == asDeclared:
		return o.write(ctx, live)
	case !o.owns(live):
		return nil
	case o.goal == deleted:
		return o.client.Write(ctx, kind.Delete, o.id, nil)
	}
	return o.setPaused(ctx, live, o.goal == paused)
}

// write makes the Scheduler job as declared. A pause comes before the other changes, and a resume after them.
func (o operation) write(ctx context.Context, live *schedulerpb.Job) error {
	if err := o.checkOwned(live); err != nil {
		return err
	}
	pauses := o.paused != nil && *o.paused
	if live == nil && !pauses {
		return o.client.Write(ctx, kind.Create, o.id, o.wanted.Job(o.target, nil))
	}
	if live == nil {
		live = o.placeholder()
		if err := o.client.Write(ctx, kind.Create, o.id, live); err != nil {
			return err
		}
	}
	if pauses {
		if err := o.setPaused(ctx, live, true); err != nil {
			return err
		}
	}
	wanted, isPlaceholder := o.wanted.Job(o.target, live, o.reset...), o.isPlaceholder(live)
	if isPlaceholder {
		wanted = o.wanted.Job(o.target, nil)
	}
	if isPlaceholder || len(schedule.Diff(live, wanted, o.target)) > 0 {
		if err := o.client.Write(ctx, kind.Update, o.id, wanted); err != nil {
			return err
		}
	}
	if !pauses && (o.paused != nil || isPlaceholder) {
		return o.setPaused(ctx, live, false)
	}
	return nil
}

func (o operation) setPaused(ctx context.Context, live *schedulerpb.Job, pause bool) error {
	switch {
	case schedule.IsPaused(live) == pause:
		return nil
	case pause:
		return o.client.Pause(ctx, o.id)
	}
	return o.client.Resume(ctx, o.id)
}

// placeholder returns a Scheduler job that cannot reach its target. Scheduler enables every
// new job, so a paused schedule is created in this form, and gets its real time and URL after the pause.
func (o operation) placeholder() *schedulerpb.Job {
	job := o.wanted.Job(o.target, nil)
	job.Schedule = "0 0 29 2 *" // the rarest time that Scheduler accepts
	target := &schedulerpb.HttpTarget{Uri: o.placeholderURI(), HttpMethod: schedulerpb.HttpMethod_GET}
	job.Target = &schedulerpb.Job_HttpTarget{HttpTarget: target}
	return job
}

// placeholderURI is in the domain .invalid, which is reserved and never resolves.
func (o operation) placeholderURI() string {
	return "https://runcue.invalid/" + o.target.Region + "/" + o.target.Kind.Collection + "/" + o.target.Name
}

func (o operation) isPlaceholder(live *schedulerpb.Job) bool {
	return live.GetHttpTarget().GetUri() == o.placeholderURI()
}

// owns reports whether the Scheduler job, which may be nil, belongs to the operation's target.
func (o operation) owns(live *schedulerpb.Job) bool {
	return schedule.Calls(live, o.target) || o.isPlaceholder(live)
}

func (o operation) checkOwned(live *schedulerpb.Job) error {
	if live == nil || o.owns(live) {
		return nil
	}
	return fmt.Errorf("the Scheduler job %s in %s exists and does not point at this %s; give the schedule another id, or delete that job",
		o.id.Name, o.id.Region, o.target.Kind.Noun)
}

func (o operation) Reconcile(ctx context.Context, recorded record.Attachments) (conflict string, err error) {
	undo := o
	switch {
	case recorded[Field][RecordID(o.id)].Name == "":
		undo.goal = deleted
		if o.goal != deleted {
			conflict = fmt.Sprintf("another apply dropped the schedule %s while it was being made, so it was deleted", o.name)
		}
	case o.pauseIsRecorded && !DeclaresPause(recorded, o.id):
		undo.goal = resumed
		if *o.paused {
			conflict = fmt.Sprintf("another apply dropped the pause of the schedule %s while it was being paused, so it was resumed", o.name)
		}
	default:
		return "", nil
	}
	return conflict, undo.Apply(ctx)
}
