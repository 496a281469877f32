package rules

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"
	"golang.org/x/net/http/httpguts"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/schedule"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/diag"
)

// A scheduled is one of a subject's schedules.
type scheduled struct{ schedule.Schedule }

// at returns the path of the schedule, or of a field in it.
func (s scheduled) at(fields ...string) fieldpath.Path {
	return fieldpath.Path{"schedules", s.Name}.Child(fields...)
}

// eachSchedule makes a check that runs for each schedule of a resource.
func eachSchedule(run func(*subject, scheduled)) check {
	return anyKind(func(s *subject) {
		for _, each := range s.Schedules {
			run(s, scheduled{each})
		}
	})
}

// A scheduleClash is a schedule of the later resource whose ID is already used by a schedule of the first.
type scheduleClash struct {
	first, later *fleet.Resource
	schedule     scheduled
}

func scheduleClashes(f *fleet.Fleet) []scheduleClash {
	var clashes []scheduleClash
	owners := map[schedule.ID]*fleet.Resource{}
	for _, r := range f.Resources {
		for _, each := range r.Schedules {
			id := each.IDFor(r.ID)
			id.Project = r.Number // two resources may name one project in two ways
			if owners[id] != nil {
				clashes = append(clashes, scheduleClash{owners[id], r, scheduled{each}})
			} else {
				owners[id] = r
			}
		}
	}
	return clashes
}

func scheduleDuplicate(s *subject) {
	for _, clash := range scheduleClashes(s.fleet) {
		s.about(clash.later).reportf(clash.schedule.at("id"), "a schedule of %q already has the ID %s; give one of them another id",
			clash.first.Key, show(clash.schedule.IDFor(clash.later.ID).Name))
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

func scheduleAccount(s *subject, each scheduled) {
	switch {
	case each.ServiceAccount == "" && s.workload.GetServiceAccount() == "":
		s.reportf(each.at(), "the schedule %s needs an account to call as; set its serviceAccount, or %s",
			show(each.Name), s.inWorkload("serviceAccount"))
	case each.ServiceAccount != "" && !accountForm.MatchString(each.ServiceAccount):
		s.reportf(each.at("serviceAccount"), accountRule, show(each.ServiceAccount))
	}
}

func scheduleAccountProject(s *subject, each scheduled) {
	account := s.Target(s.Kind.Absent()).AccountOf(each.Schedule)
	home := meaning.AccountProject(account)
	if home != "" && home != s.Project && addr.IsNumber(home) == addr.IsNumber(s.Project) {
		s.reportf(each.at("serviceAccount"), "Scheduler calls only as an account of its own project, and %s is not in %s; "+
			"give the schedule its own serviceAccount", show(account), s.Project)
	}
}

const longestDeadline = 30 * time.Minute

func scheduleLimits(s *subject, each scheduled) {
	if d := each.AttemptDeadline; d != 0 && (d < 15*time.Second || d > longestDeadline) {
		s.reportf(each.at("attemptDeadline"), "attemptDeadline must be 15s to 30m, not %v", d)
	}
	retry := each.RetryConfig
	if retry.RetryCount < 0 || retry.RetryCount > 5 {
		s.reportf(each.at("retryConfig", "retryCount"), "retryCount must be 0 to 5, not %d", retry.RetryCount)
	}
	if retry.MaxDoublings < 0 || min(retry.MaxRetryDuration, retry.MinBackoffDuration, retry.MaxBackoffDuration) < 0 {
		s.reportf(each.at("retryConfig"), "no value of retryConfig may be negative")
	}
}

// isRequestPath reports whether path can be appended to a service's URL without escaping.
func isRequestPath(path string) bool {
	_, err := url.ParseRequestURI(path)
	return err == nil && strings.HasPrefix(path, "/") && !strings.ContainsAny(path, " #")
}

// unescaped matches a character that a URL's path or query must escape, or a % that starts no escape.
var unescaped = regexp.MustCompile(`[^\w.~!$&'()*+,;=:@/?%-]|%[[:xdigit:]]?([^[:xdigit:]]|$)`)

func scheduleRequest(s *subject, each scheduled) {
	const longestURI = 2083
	switch found := []rune(unescaped.FindString(each.Path)); {
	case each.Path == "":
	case !isRequestPath(each.Path):
		s.reportf(each.at("path"), "path must start with / and be escaped as in a URL, without the service's own address, not %s",
			show(each.Path))
	case len(found) > 0:
		s.reportf(each.at("path"), "path has %q, which Scheduler may rewrite; escape it as %s", found[0], url.QueryEscape(string(found[0])))
	case len(s.URL()+each.Path) > longestURI:
		s.reportf(each.at("path"), "the URL and the path may have at most %d characters together", longestURI)
	}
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

func scheduleUnreachable(s *subject, each scheduled) {
	if s.Kind != kind.Service {
		return
	}
	switch svc, label := kind.AsService(s.root), s.Label(); {
	case svc.GetDefaultUriDisabled():
		s.reportf(each.at(), "the schedule %s has no run.app URL to call, because the service sets defaultUriDisabled", show(each.Name))
	case svc.GetIapEnabled():
		s.reportf(each.at(), "IAP refuses the calls of the schedule %s, because the service sets iapEnabled; "+
			"schedule a job, or a service without IAP", show(each.Name))
	case svc.GetIngress() == runpb.IngressTraffic_INGRESS_TRAFFIC_NONE:
		s.reportf(each.at(), "the schedule %s cannot reach a service with INGRESS_TRAFFIC_NONE; "+
			"use INGRESS_TRAFFIC_INTERNAL_ONLY, which allows Scheduler", show(each.Name))
	case len(label) > addr.LongestLabel && !s.NumberIsPlaceholder:
		s.reportf(each.at(), "the schedule %s will have no URL to call: %s has more than the 63 characters that DNS allows",
			show(each.Name), label)
	}
	s.checkReservedPath(each.at("path"), each.Path)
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
	const defaultTimeout = 5 * time.Minute
	if s.Kind != kind.Service || s.Unmanaged.Covers(s.inWorkload("timeout")) {
		return // Scheduler starts a job, and does not wait for it.
	}
	timeout := kind.AsService(s.root).GetTemplate().GetTimeout().AsDuration()
	deadline := cmp.Or(each.AttemptDeadline, schedule.DefaultDeadline)
	switch where := each.at("attemptDeadline"); {
	case timeout > max(deadline, longestDeadline):
		s.reportf(where, "Scheduler gives up on %s after %v, before the service's timeout of %v; "+
			"attemptDeadline can be at most 30m, so use a job for longer work", show(each.Name), deadline, timeout)
	case timeout > deadline:
		s.reportf(where, "Scheduler gives up on %s after %v, before the service's timeout of %v, and counts the call as failed; "+
			`set attemptDeadline: "%[3]v"`, show(each.Name), deadline, timeout)
	case each.AttemptDeadline > cmp.Or(timeout, defaultTimeout) && deadline <= longestDeadline:
		s.reportf(where, "Cloud Run ends the request of %s after %v, before its attemptDeadline of %v; "+
			`set template: timeout: "%[3]v"`, show(each.Name), cmp.Or(timeout, defaultTimeout), deadline)
	}
}
