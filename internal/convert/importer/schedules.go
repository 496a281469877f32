package importer

import (
	"cmp"
	"maps"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"cloud.google.com/go/scheduler/apiv1/schedulerpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/schedule"
	"github.com/runcue/runcue/internal/convert/document"
	"github.com/runcue/runcue/internal/deploy/schedules"
	"github.com/runcue/runcue/internal/diag"
)

// SchedulerJobs holds the Cloud Scheduler jobs of each location that could be listed.
type SchedulerJobs map[addr.Location]map[schedule.ID]*schedulerpb.Job

// A schedulerJob is a Cloud Scheduler job with its ID.
type schedulerJob struct {
	id  schedule.ID
	job *schedulerpb.Job
}

// byCallee indexes the Scheduler jobs by the host that they call, and by the name of the Cloud Run job that they may run.
// This avoids comparing every resource with every Scheduler job.
func (all SchedulerJobs) byCallee() map[string][]schedulerJob {
	index := map[string][]schedulerJob{}
	for _, jobs := range all {
		for id, job := range jobs {
			called, err := url.Parse(job.GetHttpTarget().GetUri())
			if err != nil {
				continue
			}
			host := untaggedHost(called)
			index[host] = append(index[host], schedulerJob{id, job})
			if name, runs := strings.CutSuffix(path.Base(called.Path), ":run"); runs {
				index[name] = append(index[name], schedulerJob{id, job})
			}
		}
	}
	return index
}

// callersIn returns the Scheduler jobs that point at the resource, sorted by ID.
func (s *resource) callersIn(index map[string][]schedulerJob) []schedulerJob {
	target := s.target()
	found := map[string]schedulerJob{}
	for _, callee := range append(s.hosts(), s.Name) {
		for _, c := range index[callee] {
			if schedule.Calls(c.job, target) {
				found[c.id.FullName()] = c
			}
		}
	}
	return slices.SortedFunc(maps.Values(found), func(a, b schedulerJob) int {
		return cmp.Or(cmp.Compare(a.id.Name, b.id.Name), cmp.Compare(a.id.Region, b.id.Region))
	})
}

// addSchedules declares the Scheduler jobs that point at the resource.
func (s *resource) addSchedules(index map[string][]schedulerJob, diags *diag.List) {
	if !s.Kind.HasOwn("schedules") {
		return
	}
	for _, c := range s.callersIn(index) {
		name := s.attachmentName(schedules.Field, schedules.RecordID(c.id), c.id.Name)
		declared := s.scheduleFor(c, name)
		if why := s.whyUnfit(declared, c.job); why != "" {
			diags.Warnf(RuleSkipped, s.pos, s.key, "skipped the Scheduler job %s in %s: %s", c.id.Name, c.id.Region, why)
			continue
		}
		s.explainSchedule(declared, c.job, diags)
		s.schedules = append(s.schedules, declared)
		s.own.Put(scheduleNode(declared), "schedules", name)
	}
}

// addMissedSchedules declares each recorded schedule that was not imported, unless its Scheduler job is known to be gone.
// An apply would delete a schedule that the CUE omits. The declaration is incomplete, so nothing deploys until the user has decided.
func (s *resource) addMissedSchedules(scheduler SchedulerJobs, diags *diag.List) {
	for _, id := range schedules.RecordedIDs(s.Project, s.declared.Attachments) {
		jobs, listed := scheduler[id.Location]
		imported := slices.ContainsFunc(s.schedules, func(declared schedule.Schedule) bool { return declared.IDFor(s.ID) == id })
		if imported || listed && !schedule.Calls(jobs[id], s.target()) {
			continue
		}
		name := s.attachmentName(schedules.Field, schedules.RecordID(id), id.Name)
		incomplete := scheduleNode(s.identify(schedule.Schedule{Name: name}, id))
		incomplete.Put(document.Bare("string"), "cron")
		s.own.Put(incomplete, "schedules", name)
		diags.Warnf(document.RuleDropped, s.pos, s.key,
			"the schedule %s could not be imported, so it is left incomplete; fill it in from the Scheduler job %s in %s, "+
				"or remove it to delete that job", name, id.Name, id.Region)
	}
}

// identify returns the schedule with its id and region set where the Scheduler job's differ from the defaults.
func (s *resource) identify(declared schedule.Schedule, id schedule.ID) schedule.Schedule {
	standard := declared.IDFor(s.ID)
	if id.Name != standard.Name {
		declared.ID = id.Name
	}
	if id.Region != standard.Region {
		declared.Region = id.Region
	}
	return declared
}

// scheduleFor returns the schedule that a user would declare for the Scheduler job.
func (s *resource) scheduleFor(c schedulerJob, name string) schedule.Schedule {
	declared := schedule.Read(c.job, s.target())
	declared.Name = name
	declared = s.identify(declared, c.id)
	declared.ServiceAccount = s.unlessOwnAccount(declared.ServiceAccount)
	if declared.Declares(schedule.Overrides) && s.whyUnfit(declared, c.job) != "" {
		declared.Args, declared.Env = nil, nil // vet may refuse only these, and the Scheduler job keeps them
	}
	declared.Paused = nil
	if schedules.DeclaresPausedField(s.declared.Attachments, c.id) {
		declared.Paused = new(schedule.IsPaused(c.job))
	}
	return declared
}

// scheduleNode writes the fields that are not at their defaults.
func scheduleNode(s schedule.Schedule) *document.Node {
	n := document.NewMap()
	putText(n, "cron", s.Cron)
	putText(n, "description", s.Description)
	putText(n, "timeZone", s.TimeZone)
	putText(n, "id", s.ID)
	putText(n, "region", s.Region)
	putText(n, "serviceAccount", s.ServiceAccount)
	if s.Paused != nil {
		n.Put(document.Bare(strconv.FormatBool(*s.Paused)), "paused")
	}
	putText(n, "path", s.Path)
	putText(n, "method", s.Method)
	putTextMap(n, "headers", s.Headers)
	putText(n, "body", s.Body)
	if s.Args != nil { // an empty list clears the container's arguments
		args := document.ListOf()
		for _, arg := range s.Args {
			args.Items = append(args.Items, namedText("args", arg))
		}
		n.Put(args, "args")
	}
	putTextMap(n, "env", s.Env)
	putDuration(n, s.AttemptDeadline, "attemptDeadline")
	putCount(n, s.RetryConfig.RetryCount, "retryConfig", "retryCount")
	putDuration(n, s.RetryConfig.MaxRetryDuration, "retryConfig", "maxRetryDuration")
	putDuration(n, s.RetryConfig.MinBackoffDuration, "retryConfig", "minBackoffDuration")
	putDuration(n, s.RetryConfig.MaxBackoffDuration, "retryConfig", "maxBackoffDuration")
	putCount(n, s.RetryConfig.MaxDoublings, "retryConfig", "maxDoublings")
	return n
}

func putTextMap(n *document.Node, key string, texts map[string]string) {
	if len(texts) == 0 {
		return
	}
	entries := &document.Node{Kind: document.Map, Name: key}
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		entries.Put(namedText(name, texts[name]), name)
	}
	n.Put(entries, key)
}
