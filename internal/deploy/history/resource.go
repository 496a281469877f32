package history

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/deploy/migration"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/rollout"
)

// A Resource is what history needs to know about one live resource.
type Resource struct {
	Key, FullName string
	State         rollout.State
	Live          rollout.Live
	CreateTime    time.Time
	// Failure is the server's reason if the resource's latest rollout has failed.
	Failure string
	// FailedRun names the latest run of a migration, if that has failed.
	FailedRun string
	// Runs holds a migration's recorded runs.
	Runs migration.State
}

// ResourceOf reads a live resource and its record.
func ResourceOf(key, fullName string, live kind.Root, stored record.Record) Resource {
	r := Resource{Key: key, FullName: fullName, State: stored.Rollout, Live: rollout.LiveOf(live), CreateTime: live.GetCreateTime().AsTime()}
	r.Runs = stored.Runs()
	if r.Live.Status.Failed() {
		r.Failure = readiness.Reason(live)
	}
	if job, isJob := live.(*runpb.Job); isJob && readiness.OfLastExecution(job) == readiness.Failed {
		if run := stored.Runs(); !run.Succeeded && run.Execution == path.Base(job.GetLatestCreatedExecution().GetName()) {
			r.FailedRun = run.Execution
		}
	}
	return r
}

// deploys returns the resource's part of each release, and the deploys of other tools since the oldest release. The newest is first.
func (r Resource) deploys() []Event {
	var events []Event
	var previous time.Time
	for i, entry := range slices.Backward(r.State.History) {
		e := Event{
			Type: Release, ID: entry.ID, Note: entry.Note, By: accounts(entry.StartedBy, entry.By),
			Changes: []Change{r.changeOf(i)}, command: commandOf(Release, entry.ID),
		}
		if entry.ID == "" {
			if len(events) == 0 || r.isRollbackTarget(entry.Revision) {
				continue // it is older than the history
			}
			e.Type, e.command = OtherDeploy, commandOf(OtherDeploy, r.FullName+" "+strconv.Itoa(i))
		}
		e.Time, e.TimeIsEstimate = r.timeOf(entry, previous)
		events, previous = append(events, e), e.Time
	}
	slices.Reverse(events)
	return events
}

// timeOf returns the time of an entry. If another tool's write has hidden it, it returns the earliest possible time.
func (r Resource) timeOf(e rollout.Entry, previous time.Time) (t time.Time, isEstimate bool) {
	switch {
	case !e.Time.IsZero():
		return e.Time, false
	case e.Created:
		return r.CreateTime, false
	}
	bounds := []time.Time{previous, e.After, r.CreateTime}
	for _, rollback := range r.State.Rollbacks {
		if rollback.Generation <= e.Generation {
			bounds = append(bounds, rollback.Time)
		}
	}
	return latest(bounds...).Add(time.Nanosecond), true
}

func (r Resource) isRollbackTarget(revision string) bool {
	return revision != "" && slices.ContainsFunc(r.State.Rollbacks, func(e rollout.RollbackEntry) bool { return e.To == revision })
}

// changeOf describes the history entry with the given index.
func (r Resource) changeOf(index int) Change {
	e := r.State.History[index]
	c := Change{
		Key: r.Key, FullName: r.FullName, IsJob: r.Live.IsJob, Version: Version{e.Revision, e.Images},
		Outcome: cmp.Or(e.Outcome, Updated), Reason: e.Reason, Percent: r.Live.Serving[e.Revision], Created: e.Created, Access: e.Access,
	}
	isNewestTemplate := index == slices.IndexFunc(r.State.History, rollout.Entry.HasTemplate)
	byCanary := func(j rollout.Rejection) bool { return j.Cause == rollout.ByCanary && j.Revision == e.Revision }
	switch rejection := slices.IndexFunc(r.State.Rejected, byCanary); {
	case e.Outcome == rollout.FailedCanary && rejection >= 0:
		c.Reason = r.State.Rejected[rejection].Reason
	case e.Outcome == rollout.Failed && isNewestTemplate && e.Revision == r.Live.Newest:
		c.Reason = r.Failure
	case e.Outcome == rollout.Served && isNewestTemplate && r.FailedRun != "":
		c.Outcome, c.Reason = FailedRun, "execution "+r.FailedRun+" failed"
	case e.Outcome == rollout.Served && !isNewestTemplate && r.Runs.HasOnlyFailedWith(e.Images):
		c.Outcome = FailedRun
	}
	return c
}

// rollbacks returns the resource's part of each rollback, newest first.
func (r Resource) rollbacks() []Event {
	var events []Event
	for _, entry := range r.State.Rollbacks {
		c := Change{Key: r.Key, FullName: r.FullName, IsJob: r.Live.IsJob, From: r.versionOf(entry.From), To: r.versionOf(entry.To)}
		e := Event{Type: Rollback, Time: entry.Time, By: accounts(entry.By), Changes: []Change{c}}
		if entry.Ends {
			e.Type = EndOfRollback
		}
		if e.Time.IsZero() {
			e.Time, e.TimeIsEstimate = entry.Started, true
		}
		e.command = commandOf(e.Type, entry.Started.Format(time.RFC3339Nano))
		events = append(events, e)
	}
	return events
}

// versionOf describes the source or the target of a rollback, which is a revision or a job's main image.
func (r Resource) versionOf(name string) Version {
	switch {
	case name == "":
		return Version{}
	case r.Live.IsJob:
		return Version{Images: []rollout.Image{{Reference: name}}}
	}
	return Version{name, r.State.ImagesAsSent(name, r.Live)}
}
