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

// The defaults that Cloud Scheduler fills in.
const (
	defaultUserAgent   = "Google-Cloud-Scheduler"
	defaultMinBackoff  = 5 * time.Second
	defaultMaxBackoff  = time.Hour
	defaultDoublings   = 5
	defaultScope       = "https://www.googleapis.com/auth/cloud-platform"
	defaultContentType = "application/octet-stream"
)

// Job returns the Scheduler job that implements the schedule. live is the job that it replaces, or nil.
// Settings that a schedule cannot declare are copied from live.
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

// runRequest returns the request that runs a job. It keeps the live URI, headers and body.
// The body may contain overrides that only the API version in the URI understands.
func (s Schedule) runRequest(t Target, live *schedulerpb.HttpTarget) *schedulerpb.HttpTarget {
	return &schedulerpb.HttpTarget{
		Uri:        cmp.Or(live.GetUri(), "https://run.googleapis.com/v2/"+t.FullName()+":run"),
		HttpMethod: schedulerpb.HttpMethod_POST,
		Headers:    withUserAgent(customHeaders(live.GetHeaders()), live),
		Body:       live.GetBody(),
		AuthorizationHeader: &schedulerpb.HttpTarget_OauthToken{
			OauthToken: &schedulerpb.OAuthToken{ServiceAccountEmail: t.AccountOf(s), Scope: defaultScope},
		},
	}
}

// callRequest returns the request that calls a service. It always sets the audience.
// Otherwise Scheduler would default it to the whole URI, and keep that value when the path changes.
func (s Schedule) callRequest(t Target, live *schedulerpb.HttpTarget) *schedulerpb.HttpTarget {
	return &schedulerpb.HttpTarget{
		Uri:        t.URL() + cmp.Or(s.Path, "/"),
		HttpMethod: schedulerpb.HttpMethod(schedulerpb.HttpMethod_value[cmp.Or(s.Method, http.MethodPost)]),
		Headers:    withUserAgent(customHeaders(s.Headers), live),
		Body:       []byte(s.Body),
		AuthorizationHeader: &schedulerpb.HttpTarget_OidcToken{
			OidcToken: &schedulerpb.OidcToken{ServiceAccountEmail: t.AccountOf(s), Audience: t.URL()},
		},
	}
}

// customHeaders returns a copy of headers without the headers that Scheduler fills in.
func customHeaders(headers map[string]string) map[string]string {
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

// Read converts a Scheduler job that calls the target into the schedule that a user would declare.
// It omits defaults, and the name, ID and region. Use Diff to find the job's settings that a schedule cannot express.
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
		s.Headers, s.Body = customHeaders(request.GetHeaders()), string(request.GetBody())
	}
	return s
}

// IsUTC reports whether zone is UTC, the default. Scheduler's documentation writes it as "utc".
func IsUTC(zone string) bool {
	return zone == "" || zone == "Etc/UTC" || strings.EqualFold(zone, "UTC")
}

func unlessUTC(zone string) string {
	if IsUTC(zone) {
		return ""
	}
	return zone
}

// zoneToSend returns the time zone to send, replacing other forms of UTC with a name from the tz database.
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

// IsBroken reports whether the Scheduler job is in a failed state that only another update can clear.
func IsBroken(job *schedulerpb.Job) bool {
	return job.GetState() == schedulerpb.Job_UPDATE_FAILED || job.GetState() == schedulerpb.Job_DISABLED
}

// methodOf returns "" for the default method.
func methodOf(request *schedulerpb.HttpTarget) string {
	return unless(cmp.Or(request.GetHttpMethod(), schedulerpb.HttpMethod_POST).String(), http.MethodPost)
}

var originForm = regexp.MustCompile(`^[^/]*//[^/?]*`)

// splitURI splits a URI into its scheme and host, and the rest. The rest always starts with a slash.
func splitURI(uri string) (origin, path string) {
	origin = originForm.FindString(uri)
	return origin, "/" + strings.TrimPrefix(uri[len(origin):], "/")
}

// unless returns value, or the zero value if it equals standard.
func unless[T comparable](value, standard T) T {
	if value == standard {
		return *new(T)
	}
	return value
}
