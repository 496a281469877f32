package importer

import (
	"cmp"
	"maps"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"cloud.google.com/go/scheduler/apiv1/schedulerpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/invoke"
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
			_, host := cutTag(strings.ToLower(called.Host))
			index[host] = append(index[host], schedulerJob{id, job})
			if name, runs := strings.CutSuffix(path.Base(called.Path), ":run"); runs {
				index[name] = append(index[name], schedulerJob{id, job})
			}
		}
	}
	return index
}

func (s *resource) target() invoke.Target {
	t := invoke.TargetOf(addr.Address{ID: s.ID, Number: s.number, NumberIsPlaceholder: s.number == ""}, s.spec)
	t.URLs = s.urls()
	return t
}

// callersIn returns the Scheduler jobs that point at the resource, sorted by ID.
func (s *resource) callersIn(index map[string][]schedulerJob) []schedulerJob {
	target := s.target()
	found := map[string]schedulerJob{}
	for _, callee := range append([]string{s.Name, target.Host()}, s.urls()...) {
		for _, c := range index[strings.TrimPrefix(callee, "https://")] {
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
	taken := map[string]bool{"": true}
	for _, recorded := range s.declared.Attachments[schedules.Field] {
		taken[recorded.Name] = true
	}
	for _, c := range s.callersIn(index) {
		name := s.declared.Attachments[schedules.Field][schedules.RecordID(c.id)].Name
		if name == "" {
			name = cmp.Or(strings.TrimPrefix(c.id.Name, s.Name+"-"), c.id.Name)
			name = unique(name, func(name string) bool { return taken[name] })
		}
		declared := s.scheduleFor(c, name)
		if why := s.whyUnfit(declared, c.job); why != "" {
			diags.Warnf(RuleSkipped, s.pos, s.key, "skipped the Scheduler job %s in %s: %s", c.id.Name, c.id.Region, why)
			continue
		}
		taken[name] = true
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
		name := s.declared.Attachments[schedules.Field][schedules.RecordID(id)].Name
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
	target := s.target()
	declared := schedule.Read(c.job, target)
	declared.Name = name
	declared = s.identify(declared, c.id)
	if target.Account != "" && strings.EqualFold(declared.ServiceAccount, target.CallerAccount("")) {
		declared.ServiceAccount = ""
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
	putText(n, "timeZone", s.TimeZone)
	putText(n, "id", s.ID)
	putText(n, "region", s.Region)
	putText(n, "serviceAccount", s.ServiceAccount)
	if s.Paused != nil {
		n.Put(document.Bare(strconv.FormatBool(*s.Paused)), "paused")
	}
	putText(n, "path", s.Path)
	putText(n, "method", s.Method)
	if len(s.Headers) > 0 {
		headers := &document.Node{Kind: document.Map, Name: "headers"}
		for _, name := range slices.Sorted(maps.Keys(s.Headers)) {
			headers.Put(document.Text(s.Headers[name]), name)
		}
		n.Put(headers, "headers")
	}
	putText(n, "body", s.Body)
	putDuration(n, s.AttemptDeadline, "attemptDeadline")
	putCount(n, s.RetryConfig.RetryCount, "retryConfig", "retryCount")
	putDuration(n, s.RetryConfig.MaxRetryDuration, "retryConfig", "maxRetryDuration")
	putDuration(n, s.RetryConfig.MinBackoffDuration, "retryConfig", "minBackoffDuration")
	putDuration(n, s.RetryConfig.MaxBackoffDuration, "retryConfig", "maxBackoffDuration")
	putCount(n, s.RetryConfig.MaxDoublings, "retryConfig", "maxDoublings")
	return n
}

func putText(n *document.Node, key, text string) {
	if text != "" {
		n.Put(&document.Node{Kind: document.String, Text: text, Name: key}, key)
	}
}

func putCount(n *document.Node, count int32, path ...string) {
	if count != 0 {
		n.Put(document.Bare(strconv.Itoa(int(count))), path...)
	}
}

func putDuration(n *document.Node, length time.Duration, path ...string) {
	if length != 0 {
		value := document.Text(strconv.FormatFloat(length.Seconds(), 'f', -1, 64) + "s")
		shortenDuration(value)
		n.Put(value, path...)
	}
}
