package importer

import (
	"cmp"
	"net/http"
	"strings"
	"unicode/utf8"

	"cloud.google.com/go/scheduler/apiv1/schedulerpb"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/schedule"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/config/graph"
	"github.com/runcue/runcue/internal/config/rules"
	"github.com/runcue/runcue/internal/convert/document"
	"github.com/runcue/runcue/internal/diag"
)

// This file reports the differences between an imported schedule and the Scheduler job that it came from.
// No message quotes the job's request, which may contain a credential.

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
	alone := &fleet.Fleet{Source: nowhere{}, Resources: []*fleet.Resource{{
		Key: s.key, Address: s.target().Address, Written: s.spec, Own: fleet.Own{Schedules: []schedule.Schedule{declared}}, Source: nowhere{},
	}}}
	for _, d := range rules.Check(alone, graph.Build(alone)) {
		if d.Severity == diag.Error && strings.HasPrefix(d.Rule, "schedule-") {
			return d.Message
		}
	}
	return ""
}

// nowhere is a fleet.Locator for a resource that has no source file.
type nowhere struct{}

func (nowhere) Locate(fieldpath.Path) diag.Pos { return diag.Pos{} }

func hasHeader(request *schedulerpb.HttpTarget, canonical string) bool {
	for name := range request.GetHeaders() {
		if http.CanonicalHeaderKey(name) == canonical {
			return true
		}
	}
	return false
}

// scheduleChanges maps a field in which schedule.Diff finds a difference to a description of what an apply will change.
var scheduleChanges = map[string]string{
	"url":            "call the service's deterministic URL, in place of a legacy or a tagged one",
	"audience":       "name the deterministic URL as its token's audience",
	"serviceAccount": "send a token, which it does not now",
	"token":          "send the kind of token that its target takes",
	"scope":          "give its token the default scope",
	"method":         "send POST",
	"state":          "be enabled again",
}

// explainSchedule reports the Scheduler job's settings that the schedule does not express.
func (s *resource) explainSchedule(declared schedule.Schedule, job *schedulerpb.Job, diags *diag.List) {
	target := s.target()
	var changes []string
	for _, d := range schedule.Diff(job, declared.Job(target, job), target) {
		changes = append(changes, cmp.Or(scheduleChanges[d.Path[0]], "change its "+d.Path.String()))
	}
	if len(changes) > 0 {
		diags.Warnf(document.RuleChanged, s.pos, s.key,
			"the schedule %s cannot express everything that its Scheduler job does, so after an apply it will %s",
			declared.Name, strings.Join(changes, ", and "))
	}
	if body := strings.TrimSpace(string(job.GetHttpTarget().GetBody())); s.Kind == kind.Job && body != "" && body != "{}" {
		diags.Notef(document.RuleDropped, s.pos, s.key,
			"the schedule %s sends overrides, which are left out; runcue keeps them on the live Scheduler job", declared.Name)
	}
	if schedule.IsPaused(job) && declared.Paused == nil {
		diags.Notef(document.RuleDropped, s.pos, s.key,
			"the schedule %s is paused, and stays so; declare paused: true to enforce that, or false to resume it", declared.Name)
	}
}
