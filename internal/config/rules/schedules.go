package rules

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/net/http/httpguts"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/schedule"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/secret"
)

// A scheduled is one of a subject's schedules.
type scheduled struct{ schedule.Schedule }

// at returns the path of the schedule, or of a field in it.
func (s scheduled) at(fields ...string) fieldpath.Path {
	return fieldpath.Path{"schedules", s.Name}.Child(fields...)
}

func (s scheduled) caller() caller {
	return caller{noun: "schedule", product: "Scheduler", name: s.Name, at: s.at, account: s.ServiceAccount, path: s.Path}
}

// eachSchedule makes a check that runs for each schedule of a resource.
func eachSchedule(run func(*subject, scheduled)) check {
	return anyKind(func(s *subject) {
		for _, each := range s.Schedules {
			run(s, scheduled{each})
		}
	})
}

func scheduleClashes(f *fleet.Fleet) []clash {
	return clashes(f, func(r *fleet.Resource, claim func(scope, id string, at fieldpath.Path)) {
		for _, each := range r.Schedules {
			id := each.IDFor(r.ID)
			claim(id.Region, id.Name, scheduled{each}.at("id"))
		}
	})
}

func scheduleDuplicate(s *subject) {
	for _, c := range scheduleClashes(s.fleet) {
		s.about(c.later).reportf(c.at, "a schedule of %q already has the ID %s; give one of them another id", c.first.Key, show(c.id))
	}
}

var scheduleIDForm = regexp.MustCompile(`^[\w-]+$`)

// isScheduleID checks the length outside the pattern.
// A pattern with {1,500} is slow to compile, and would delay every command's startup.
func isScheduleID(text string) bool { return len(text) <= 500 && scheduleIDForm.MatchString(text) }

func scheduleID(s *subject, each scheduled) {
	const letters = "needs up to 500 letters, digits, _ and -"
	switch id := each.IDFor(s.ID).Name; {
	case !isScheduleID(each.Name):
		s.reportf(each.at(), "the schedule's name %s %s", show(each.Name), letters)
	case !isScheduleID(id) && nameForm.MatchString(s.Name):
		s.reportf(each.at("id"), "the schedule's ID %s %s", show(id), letters)
	}
	if each.Region != "" && !addr.IsRegion(each.Region) {
		s.reportf(each.at("region"), `region %s must be a name such as "europe-west1"%s`,
			show(each.Region), diag.DidYouMean(each.Region, addr.Regions))
	}
}

func scheduleAccount(s *subject, each scheduled)        { each.caller().checkAccount(s) }
func scheduleAccountProject(s *subject, each scheduled) { each.caller().checkAccountProject(s) }
func scheduleUnreachable(s *subject, each scheduled)    { each.caller().checkReachable(s) }

const longestDeadline, longestDescription = 30 * time.Minute, 500

func scheduleLimits(s *subject, each scheduled) {
	if d := each.AttemptDeadline; d != 0 && (d < 15*time.Second || d > longestDeadline) {
		s.reportf(each.at("attemptDeadline"), "attemptDeadline must be 15s to 30m, not %v", d)
	}
	if n := utf8.RuneCountInString(each.Description); n > longestDescription {
		s.reportf(each.at("description"), "description may have at most %d characters, not %d", longestDescription, n)
	}
	retry := each.RetryConfig
	if retry.RetryCount < 0 || retry.RetryCount > 5 {
		s.reportf(each.at("retryConfig", "retryCount"), "retryCount must be 0 to 5, not %d", retry.RetryCount)
	}
	if retry.MaxDoublings < 0 || min(retry.MaxRetryDuration, retry.MinBackoffDuration, retry.MaxBackoffDuration) < 0 {
		s.reportf(each.at("retryConfig"), "no value of retryConfig may be negative")
	}
}

func scheduleRequest(s *subject, each scheduled) {
	each.caller().checkPath(s)
	if each.Body != "" && !slices.Contains([]string{"", "POST", "PUT", "PATCH"}, each.Method) {
		s.reportf(each.at("body"), "a body needs the method POST, PUT or PATCH, not %s", each.Method)
	}
	names := slices.Sorted(maps.Keys(each.Headers))
	for _, name := range names {
		switch {
		case schedule.IsDefaultUserAgent(name, each.Headers[name]):
		case schedule.IsReservedHeader(name):
			s.reportf(each.at("headers", name), "Scheduler sets the header %s itself; remove it", show(name))
		case !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(each.Headers[name]):
			s.reportf(each.at("headers", name), "the header %s must have no space or colon in its name, and no line break in its value", show(name))
		}
	}
	for _, i := range repeats(names, strings.ToLower) {
		s.reportf(each.at("headers", names[i]), "the header %s is set twice, since case does not count; keep one", show(names[i]))
	}
}

func scheduleContentType(s *subject, each scheduled) {
	for name := range each.Headers {
		if strings.EqualFold(name, "Content-Type") {
			return
		}
	}
	body := strings.TrimSpace(each.Body)
	if strings.IndexAny(body, "{[") == 0 && json.Valid([]byte(body)) {
		s.reportf(each.at("body"), `the body is JSON, but Scheduler sends it as application/octet-stream; `+
			`add headers: "Content-Type": "application/json"`)
	}
}

func scheduleDeadline(s *subject, each scheduled) {
	if s.Kind != kind.Service || s.Unmanaged.Covers(s.inWorkload("timeout")) {
		return // Scheduler starts a job, and does not wait for it.
	}
	timeout := s.declaredTimeout()
	deadline := cmp.Or(each.AttemptDeadline, schedule.DefaultDeadline)
	switch where := each.at("attemptDeadline"); {
	case timeout > max(deadline, longestDeadline):
		s.reportf(where, "Scheduler gives up on %s after %v, before the service's timeout of %v; "+
			"attemptDeadline can be at most 30m, so use a job for longer work", show(each.Name), deadline, timeout)
	case timeout > deadline:
		s.reportf(where, "Scheduler gives up on %s after %v, before the service's timeout of %v, and counts the call as failed; "+
			`set attemptDeadline: "%[3]v"`, show(each.Name), deadline, timeout)
	case each.AttemptDeadline > cmp.Or(timeout, meaning.DefaultTimeout) && deadline <= longestDeadline:
		s.reportf(where, "Cloud Run ends the request of %s after %v, before its attemptDeadline of %v; "+
			`set template: timeout: "%[3]v"`, show(each.Name), cmp.Or(timeout, meaning.DefaultTimeout), deadline)
	}
}

func scheduleOverrides(s *subject, each scheduled) {
	if each.Declares(schedule.Overrides) && len(s.containers) > 1 && kind.Main(s.workload) == nil {
		s.reportf(each.at(), "cannot tell which container gets the args and env of the schedule %s; "+
			"give the main container a dependsOn that lists the others", show(each.Name))
	}
	for _, name := range slices.Sorted(maps.Keys(each.Env)) {
		if name == "" || strings.Contains(name, "=") {
			s.reportf(each.at("env", name), "the env name %s must not be empty or contain =", show(name))
		}
	}
}

func scheduleCredential(s *subject, each scheduled) {
	for _, name := range slices.Sorted(maps.Keys(each.Env)) {
		if secret.Likely(name, each.Env[name]) {
			s.reportf(each.at("env", name), "%s looks like a credential, and anyone who can read the schedule sees it; "+
				"give the job itself an env var from Secret Manager", show(name))
		}
	}
}
