package schedule

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"cloud.google.com/go/scheduler/apiv1/schedulerpb"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/runcue/runcue/internal/api/kind"
)

// DefaultDeadline is the attemptDeadline of a schedule that declares none.
const DefaultDeadline = 3 * time.Minute

// What Scheduler fills in.
const (
	defaultUserAgent   = "Google-Cloud-Scheduler"
	defaultMinBackoff  = 5 * time.Second
	defaultMaxBackoff  = time.Hour
	defaultDoublings   = 5
	defaultScope       = "https://www.googleapis.com/auth/cloud-platform"
	defaultContentType = "application/octet-stream"
)

// Job returns the Scheduler job that carries the schedule out. Live is the one that
// it replaces, or nil. Whatever a schedule cannot declare is kept from that.
func (s Schedule) Job(t Target, live *schedulerpb.Job) *schedulerpb.Job {
	job := &schedulerpb.Job{
		Name: s.IDFor(t.ID).FullName(), Description: live.GetDescription(),
		Schedule: s.Cron, TimeZone: zoneToSend(s.TimeZone),
		AttemptDeadline: durationpb.New(cmp.Or(s.AttemptDeadline, DefaultDeadline)),
		RetryConfig: &schedulerpb.RetryConfig{
			RetryCount:         s.RetryConfig.RetryCount,
			MaxDoublings:       cmp.Or(s.RetryConfig.MaxDoublings, defaultDoublings),
			MaxRetryDuration:   durationpb.New(s.RetryConfig.MaxRetryDuration),
			MinBackoffDuration: durationpb.New(cmp.Or(s.RetryConfig.MinBackoffDuration, defaultMinBackoff)),
			MaxBackoffDuration: durationpb.New(cmp.Or(s.RetryConfig.MaxBackoffDuration, defaultMaxBackoff)),
		},
	}
	if live == nil {
		job.Description = fmt.Sprintf("Made by runcue for the %s %s in %s", t.Kind.Noun, t.Name, t.Region)
	}
	if t.Kind == kind.Job {
		job.Target = &schedulerpb.Job_HttpTarget{HttpTarget: s.runRequest(t, live.GetHttpTarget())}
	} else {
		job.Target = &schedulerpb.Job_HttpTarget{HttpTarget: s.callRequest(t, live.GetHttpTarget())}
	}
	return job
}

// runRequest keeps the live address, headers and body. The body may hold overrides, which only the same version of the API can read.
func (s Schedule) runRequest(t Target, live *schedulerpb.HttpTarget) *schedulerpb.HttpTarget {
	return &schedulerpb.HttpTarget{
		Uri:        cmp.Or(live.GetUri(), "https://run.googleapis.com/v2/"+t.FullName()+":run"),
		HttpMethod: schedulerpb.HttpMethod_POST,
		Headers:    withUserAgent(chosenHeaders(live.GetHeaders()), live),
		Body:       live.GetBody(),
		AuthorizationHeader: &schedulerpb.HttpTarget_OauthToken{
			OauthToken: &schedulerpb.OAuthToken{ServiceAccountEmail: t.AccountOf(s), Scope: defaultScope},
		},
	}
}

// callRequest always names the audience. Scheduler would fill in the whole URI, and keep that when the path changes.
func (s Schedule) callRequest(t Target, live *schedulerpb.HttpTarget) *schedulerpb.HttpTarget {
	return &schedulerpb.HttpTarget{
		Uri:        t.URL() + cmp.Or(s.Path, "/"),
		HttpMethod: schedulerpb.HttpMethod(schedulerpb.HttpMethod_value[cmp.Or(s.Method, http.MethodPost)]),
		Headers:    withUserAgent(chosenHeaders(s.Headers), live),
		Body:       []byte(s.Body),
		AuthorizationHeader: &schedulerpb.HttpTarget_OidcToken{
			OidcToken: &schedulerpb.OidcToken{ServiceAccountEmail: t.AccountOf(s), Audience: t.URL()},
		},
	}
}

// chosenHeaders returns a new map without the headers that Scheduler fills in.
func chosenHeaders(headers map[string]string) map[string]string {
	chosen := map[string]string{}
	for name, value := range headers {
		name = http.CanonicalHeaderKey(name)
		if !IsReservedHeader(name) && (name != "Content-Type" || value != defaultContentType) {
			chosen[name] = value
		}
	}
	return chosen
}

func withUserAgent(headers map[string]string, live *schedulerpb.HttpTarget) map[string]string {
	if agent := live.GetHeaders()["User-Agent"]; agent != "" {
		headers["User-Agent"] = agent
	}
	return headers
}

// Read returns what a person would declare for a Scheduler job that points at the target:
// no default, and no name, ID or region. Diff tells what of the job a schedule cannot say.
func Read(job *schedulerpb.Job, t Target) Schedule {
	request, retry := job.GetHttpTarget(), job.GetRetryConfig()
	s := Schedule{
		Cron:            strings.Join(strings.Fields(job.GetSchedule()), " "),
		TimeZone:        unlessUTC(job.GetTimeZone()),
		AttemptDeadline: unless(job.GetAttemptDeadline().AsDuration(), DefaultDeadline),
		RetryConfig: RetryConfig{
			RetryCount:         retry.GetRetryCount(),
			MaxDoublings:       unless(retry.GetMaxDoublings(), defaultDoublings),
			MaxRetryDuration:   retry.GetMaxRetryDuration().AsDuration(),
			MinBackoffDuration: unless(retry.GetMinBackoffDuration().AsDuration(), defaultMinBackoff),
			MaxBackoffDuration: unless(retry.GetMaxBackoffDuration().AsDuration(), defaultMaxBackoff),
		},
		ServiceAccount: cmp.Or(request.GetOidcToken().GetServiceAccountEmail(), request.GetOauthToken().GetServiceAccountEmail()),
	}
	if IsPaused(job) {
		s.Paused = new(true)
	}
	if t.Kind == kind.Service {
		_, path := splitURI(request.GetUri())
		s.Path, s.Method = unless(path, "/"), methodOf(request)
		s.Headers, s.Body = chosenHeaders(request.GetHeaders()), string(request.GetBody())
	}
	return s
}

// IsUTC reports whether the time zone is the default one. Scheduler's reference spells it "utc".
func IsUTC(zone string) bool {
	return zone == "" || zone == "Etc/UTC" || strings.EqualFold(zone, "UTC")
}

func unlessUTC(zone string) string {
	if IsUTC(zone) {
		return ""
	}
	return zone
}

// zoneToSend writes UTC in a spelling that the tz database has.
func zoneToSend(zone string) string {
	if zone != "UTC" && IsUTC(zone) {
		return "Etc/UTC"
	}
	return zone
}

// IsDefaultUserAgent reports whether the header is the User-Agent that Scheduler sends anyway.
func IsDefaultUserAgent(name, value string) bool {
	return strings.EqualFold(name, "User-Agent") && value == defaultUserAgent
}

// IsPaused reports whether the Scheduler job is paused.
func IsPaused(job *schedulerpb.Job) bool { return job.GetState() == schedulerpb.Job_PAUSED }

// IsBroken reports whether the Scheduler job is in a state that only another update ends.
func IsBroken(job *schedulerpb.Job) bool {
	return job.GetState() == schedulerpb.Job_UPDATE_FAILED || job.GetState() == schedulerpb.Job_DISABLED
}

// methodOf returns "" for the default method.
func methodOf(request *schedulerpb.HttpTarget) string {
	return unless(cmp.Or(request.GetHttpMethod(), schedulerpb.HttpMethod_POST).String(), http.MethodPost)
}

var originForm = regexp.MustCompile(`^[^/]*//[^/?]*`)

// splitURI returns the scheme with the host, and all that follows, which starts with a slash.
func splitURI(uri string) (origin, path string) {
	origin = originForm.FindString(uri)
	return origin, "/" + strings.TrimPrefix(uri[len(origin):], "/")
}

// unless returns the value, or the zero value in place of the default.
func unless[T comparable](value, standard T) T {
	if value == standard {
		return *new(T)
	}
	return value
}
