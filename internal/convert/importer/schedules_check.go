package importer

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"cloud.google.com/go/scheduler/apiv1/schedulerpb"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/schedule"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/convert/document"
	"github.com/runcue/runcue/internal/deploy/schedules"
	"github.com/runcue/runcue/internal/diag"
)

// This file reports the differences between an imported schedule and the Scheduler job that it came from.

// whyUnfit returns the reason why the schedule cannot replace the Scheduler job, or "" if it can.
func (s *resource) whyUnfit(declared schedule.Schedule, job *schedulerpb.Job) string {
	switch request := job.GetHttpTarget(); {
	case !utf8.ValidString(declared.Body):
		return "its body is not UTF-8, and a schedule's body must be"
	case request.GetAuthorizationHeader() == nil && hasHeader(request, "Authorization"):
		return "it sends its own Authorization header, which a schedule would replace with Google's token"
	case request.GetAuthorizationHeader() == nil && s.target().Account == "":
		return "it sends no token, and the " + s.Kind.Noun + " has no account of its own for a schedule to call as"
	}
	return s.vetError("schedule", fleet.Own{Schedules: []schedule.Schedule{declared}})
}

func hasHeader(request *schedulerpb.HttpTarget, canonical string) bool {
	for name := range request.GetHeaders() {
		if http.CanonicalHeaderKey(name) == canonical {
			return true
		}
	}
	return false
}

// explainSchedule reports the Scheduler job's settings that the schedule does not express.
func (s *resource) explainSchedule(declared schedule.Schedule, job *schedulerpb.Job, diags *diag.List) {
	target := s.target()
	// An apply resets the overrides if they are recorded as declared and the schedule no longer declares them.
	recorded := s.declared.Attachments[schedules.Field][schedules.RecordID(declared.IDFor(s.ID))]
	var reset []schedule.Optional
	if slices.Contains(recorded.Declares, string(schedule.Overrides)) {
		reset = append(reset, schedule.Overrides)
	}
	wanted := declared.Job(target, job, reset...)
	if changes := describeChanges(schedule.Diff(job, wanted, target)); changes != "" {
		diags.Warnf(document.RuleChanged, s.pos, s.key,
			"the schedule %s cannot express everything that its Scheduler job does, so after an apply it will %s",
			declared.Name, changes)
	}
	if kept := inexpressibleOverrides(declared, wanted.GetHttpTarget().GetBody()); s.Kind == kind.Job && len(kept) > 0 {
		diags.Notef(document.RuleDropped, s.pos, s.key,
			"the schedule %s sends overrides that the CUE cannot express, which runcue keeps on the live Scheduler job: %s",
			declared.Name, strings.Join(kept, ", "))
	}
	if schedule.IsPaused(job) && declared.Paused == nil {
		diags.Notef(document.RuleDropped, s.pos, s.key,
			"the schedule %s is paused, and stays so; declare paused: true to enforce that, or false to resume it", declared.Name)
	}
}

// inexpressibleOverrides returns the names of the overrides in a request's body that the schedule does not declare.
func inexpressibleOverrides(declared schedule.Schedule, body []byte) []string {
	var request struct{ Overrides map[string]json.RawMessage }
	_ = json.Unmarshal(body, &request) // an empty body is common, and Cloud Run refuses a malformed one
	return slices.DeleteFunc(slices.Sorted(maps.Keys(request.Overrides)), func(name string) bool {
		isForContainers := diag.Fold(name) == diag.Fold("containerOverrides")
		return isForContainers && declared.Declares(schedule.Overrides)
	})
}
