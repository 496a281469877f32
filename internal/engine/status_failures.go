package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/apply"
	"github.com/runcue/runcue/internal/deploy/change"
	"github.com/runcue/runcue/internal/deploy/status"
	"github.com/runcue/runcue/internal/google/logging"
	"github.com/runcue/runcue/internal/parallel"
)

// statusFailuresWithLogs is the number of failures whose logs status reads. Each takes one to three of Logging's 60 calls a minute.
const statusFailuresWithLogs = 10

// A failureLog is a log that can explain a failure.
type failureLog struct {
	source logging.Source
	into   *status.Log
	// specs are the resource and the containers that wrote the log. They are searched for credentials.
	specs []kind.Root
}

// explainFailures adds the reason and the link to each failure in the statuses, and the last log lines if withLines is set.
// It leaves out what cannot be read.
func (c connection) explainFailures(ctx context.Context, from compiled, statuses []status.Status, withLines bool) {
	indexes := make([]int, len(statuses))
	for i := range indexes {
		indexes[i] = i
	}
	found, _ := parallel.ReadAll(ctx, indexes, func(ctx context.Context, i int) ([]failureLog, error) {
		s := &statuses[i]
		return slices.Concat(c.explainRollout(ctx, s), c.explainExecution(ctx, s), explainSchedules(s)), nil
	})
	var logs []failureLog
	var specs []kind.Root
	for i := range statuses {
		logs = append(logs, found[i]...)
	}
	if !withLines || len(logs) == 0 {
		return
	}
	logs = logs[:min(len(logs), statusFailuresWithLogs)]
	for _, log := range logs {
		specs = append(specs, log.specs...)
	}
	secrets := from.secretsWith(specs)
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	_ = parallel.Each(ctx, logs, func(ctx context.Context, log failureLog) error {
		lines, _ := c.logs.Tail(ctx, log.source, logLines) // on error, there is only the link
		log.into.Lines = change.HideIn(lines, secrets)
		return nil
	})
}

// explainRollout covers a rollout or a canary that failed.
func (c connection) explainRollout(ctx context.Context, s *status.Status) []failureLog {
	var name string
	switch {
	case s.State == readiness.RevisionFailed:
		name = traffic.Newest(s.Live)
	case s.State.Failed(): // no revision is at fault
	case s.Canary != nil && s.Canary.State == status.Failed:
		name = s.Canary.Revision
	default:
		return nil
	}
	s.Log.URL = apply.ResourceLogURL(s.ID)
	if name == "" {
		return nil
	}
	revision, _ := c.client.Revision(ctx, s.ID, name)
	s.Log.URL = cmp.Or(revision.GetLogUri(), s.Log.URL)
	since := cmp.Or(revision.GetCreateTime(), s.Live.GetUpdateTime()).AsTime()
	source := logging.Source{Resource: s.ID, Revision: name, Since: since}
	return []failureLog{{source, &s.Log, []kind.Root{s.Live, specWith(revision.GetContainers())}}}
}

// explainExecution covers a job's latest execution, whoever started it.
func (c connection) explainExecution(ctx context.Context, s *status.Status) []failureLog {
	job := kind.AsJob(s.Live)
	if readiness.OfLastExecution(job) != readiness.Failed {
		return nil
	}
	last := job.GetLatestCreatedExecution()
	name := addr.ShortName(last.GetName())
	failed := &status.FailedExecution{Reason: "execution " + name + " failed", Log: status.Log{URL: apply.ResourceLogURL(s.ID)}}
	execution, _ := c.client.Execution(ctx, s.ID, name)
	if execution != nil {
		failed.Reason, failed.Log.URL = readiness.ExecutionFailure(name, execution), cmp.Or(execution.GetLogUri(), failed.Log.URL)
	}
	s.FailedExecution = failed
	source := logging.Source{Resource: s.ID, Execution: name, Since: last.GetCreateTime().AsTime()}
	return []failureLog{{source, &failed.Log, []kind.Root{s.Live, specWith(execution.GetTemplate().GetContainers())}}}
}

func explainSchedules(s *status.Status) []failureLog {
	var logs []failureLog
	for i := range s.Schedules {
		if each := &s.Schedules[i]; each.Failure() != "" {
			each.Log.URL = each.LogURL()
			source := logging.Source{Resource: each.ID(), IsSchedule: true, Since: each.LastActive().Add(-time.Second)}
			logs = append(logs, failureLog{source, &each.Log, []kind.Root{s.Live}})
		}
	}
	return logs
}
