package status

import (
	"cmp"
	"fmt"
	"net/url"
	"time"

	"google.golang.org/genproto/googleapis/rpc/code"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/schedule"
)

// A Log is the link to the log of a failure, and its last lines. Either may be empty.
type Log struct {
	URL   string
	Lines []string
}

// A FailedExecution explains why a job's latest execution failed.
type FailedExecution struct {
	Reason string
	Log    Log
}

// Failure returns why the schedule cannot run, or why its last attempt failed. It returns "" if neither is the case.
func (s Schedule) Failure() string {
	last := s.Live.GetStatus()
	switch {
	case schedule.IsBroken(s.Live):
		return fmt.Sprintf("Cloud Scheduler reports the state %s; apply it again", s.Live.GetState())
	case last.GetCode() <= 0: // the code is -1 before the first attempt
		return ""
	}
	reason := code.Code(last.GetCode()).String()
	if last.GetMessage() != "" {
		reason += ": " + last.GetMessage()
	}
	if s.Live.GetLastAttemptTime() == nil {
		return "its last attempt ended with " + reason
	}
	return fmt.Sprintf("its attempt at %s UTC ended with %s", s.Live.GetLastAttemptTime().AsTime().Format(time.DateTime), reason)
}

// LastActive returns when the schedule last ran or, if it never did, when it was last changed.
func (s Schedule) LastActive() time.Time {
	return cmp.Or(s.Live.GetLastAttemptTime(), s.Live.GetUserUpdateTime()).AsTime()
}

// ID returns the address of the schedule's Cloud Scheduler job. Its name has the same form as that of a Cloud Run job.
func (s Schedule) ID() addr.ID {
	id, _ := addr.ParseID(s.Live.GetName())
	return id
}

// LogURL returns the link to the schedule's log in the console.
func (s Schedule) LogURL() string {
	id := s.ID()
	filter := fmt.Sprintf("resource.type=\"cloud_scheduler_job\"\nresource.labels.job_id=%q\nresource.labels.location=%q", id.Name, id.Region)
	return "https://console.cloud.google.com/logs/viewer?project=" + url.QueryEscape(id.Project) + "&advancedFilter=" + url.QueryEscape(filter)
}
