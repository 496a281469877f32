package rules

import (
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // Windows and small containers have no tz database of their own

	"github.com/robfig/cron/v3"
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

// A scheduleClash is a schedule of the later resource, whose ID the first one has already.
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

// isScheduleID checks the length itself. A pattern that counts to 500 is slow to compile, and every command would wait for it.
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

var (
	// englishForm matches what starts "every 10 mins" and "1st monday of month 09:00", which only Scheduler can check.
	englishForm = regexp.MustCompile(`(?i)^\s*(every\s|.*\sof\s|\S+\s+(mon|tue|wed|thu|fri|sat|sun)[a-z,]*(\s+\d+:\d\d)?\s*$)`)
	// seventhDay matches the 7 that Scheduler takes for Sunday, and the parser does not.
	seventhDay = regexp.MustCompile(`(^|[,-])7\b`)
	cronFields = cron.NewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow)
)

func scheduleCron(s *subject, each scheduled) {
	if englishForm.MatchString(each.Cron) {
		return
	}
	fields := strings.Fields(each.Cron)
	if len(fields) != 5 {
		s.reportf(each.at("cron"), `cron must be five fields (minute, hour, day, month and weekday) as in "0 3 * * *", not %s`, show(each.Cron))
		return
	}
	fields[4] = seventhDay.ReplaceAllString(fields[4], "${1}6")
	if _, err := cronFields.Parse(strings.Join(fields, " ")); err != nil {
		problem, _, _ := strings.Cut(err.Error(), ": strconv.")
		s.reportf(each.at("cron"), "cron %s is not valid: %s", show(each.Cron), problem)
	}
}

func scheduleTimeZone(s *subject, each scheduled) {
	known := s.zoneIsKnown.of(each.TimeZone, func() bool {
		_, err := time.LoadLocation(each.TimeZone)
		return err == nil && each.TimeZone != "Local"
	})
	if !known {
		s.reportf(each.at("timeZone"), `timeZone must be a name in the tz database, such as "Europe/Paris", not %s`, show(each.TimeZone))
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

func scheduleLimits(s *subject, each scheduled) {
	if d := each.AttemptDeadline; d != 0 && (d < 15*time.Second || d > 30*time.Minute) {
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

// isRequestPath reports whether the text can follow a service's URL as it stands.
func isRequestPath(path string) bool {
	_, err := url.ParseRequestURI(path)
	return err == nil && strings.HasPrefix(path, "/") && !strings.ContainsAny(path, " #")
}

func scheduleRequest(s *subject, each scheduled) {
	const longestURI = 2083
	switch {
	case each.Path == "":
	case !isRequestPath(each.Path):
		s.reportf(each.at("path"), "path must start with / and be escaped as in a URL, without the service's own address, not %s",
			show(each.Path))
	case len(s.URL()+each.Path) > longestURI:
		s.reportf(each.at("path"), "the URL and the path may have at most %d characters together", longestURI)
	}
	if each.Body != "" && !slices.Contains([]string{"", "POST", "PUT", "PATCH"}, each.Method) {
		s.reportf(each.at("body"), "a body needs the method POST, PUT or PATCH, not %s", each.Method)
	}
	names := slices.Sorted(maps.Keys(each.Headers))
	for _, name := range names {
		switch {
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
	label := s.Label()
	switch {
	case s.Kind != kind.Service:
	case kind.AsService(s.root).GetDefaultUriDisabled():
		s.reportf(each.at(), "the schedule %s has no run.app URL to call, because the service sets defaultUriDisabled", show(each.Name))
	case len(label) > addr.LongestLabel && !s.StandIn:
		s.reportf(each.at(), "the schedule %s will have no URL to call: %s has more than the 63 characters that DNS allows",
			show(each.Name), label)
	}
}
