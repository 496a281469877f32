package schedule

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/scheduler/apiv1/schedulerpb"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/runcue/runcue/internal/api/invoke"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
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

// An Optional is a setting that runcue manages only while a schedule declares it.
type Optional string

// The optional settings.
const (
	Description Optional = "description"
	Overrides   Optional = "overrides"
)

// Optionals lists the optional settings.
var Optionals = []Optional{Description, Overrides}

// Declares reports whether the schedule declares the optional setting.
func (s Schedule) Declares(setting Optional) bool {
	if setting == Description {
		return s.Description != ""
	}
	return s.Args != nil || len(s.Env) > 0
}

// Job returns the Scheduler job that implements the schedule. live is the job that it replaces, or nil.
// Settings that a schedule cannot declare are copied from live. So are the optional settings that it does not declare,
// unless reset names them.
func (s Schedule) Job(t invoke.Target, live *schedulerpb.Job, reset ...Optional) *schedulerpb.Job {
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
	manages := func(setting Optional) bool { return s.Declares(setting) || slices.Contains(reset, setting) }
	if live == nil || manages(Description) {
		job.Description = cmp.Or(s.Description, defaultDescription(t))
	}
	if t.Kind != kind.Job {
		job.Target = &schedulerpb.Job_HttpTarget{HttpTarget: s.callRequest(t, live.GetHttpTarget())}
		return job
	}
	request := s.runRequest(t, live.GetHttpTarget())
	if manages(Overrides) {
		request.Body, request.Headers["Content-Type"] = s.withOverrides(request.GetBody(), t.Container), "application/json"
	}
	job.Target = &schedulerpb.Job_HttpTarget{HttpTarget: request}
	return job
}

func defaultDescription(t invoke.Target) string {
	return fmt.Sprintf("Made by runcue for the %s %s in %s", t.Kind.Noun, t.Name, t.Region)
}

// runRequest returns the request that runs a job. It keeps the live URI, headers and body.
// The body may contain overrides that only the API version in the URI understands.
func (s Schedule) runRequest(t invoke.Target, live *schedulerpb.HttpTarget) *schedulerpb.HttpTarget {
	return &schedulerpb.HttpTarget{
		Uri:        cmp.Or(live.GetUri(), "https://run.googleapis.com/v2/"+t.FullName()+":run"),
		HttpMethod: schedulerpb.HttpMethod_POST,
		Headers:    withUserAgent(customHeaders(live.GetHeaders()), live),
		Body:       live.GetBody(),
		AuthorizationHeader: &schedulerpb.HttpTarget_OauthToken{
			OauthToken: &schedulerpb.OAuthToken{ServiceAccountEmail: t.CallerAccount(s.ServiceAccount), Scope: defaultScope},
		},
	}
}

// callRequest returns the request that calls a service. It always sets the audience.
// Otherwise Scheduler would default it to the whole URI, and keep that value when the path changes.
func (s Schedule) callRequest(t invoke.Target, live *schedulerpb.HttpTarget) *schedulerpb.HttpTarget {
	return &schedulerpb.HttpTarget{
		Uri:        t.URL() + cmp.Or(s.Path, "/"),
		HttpMethod: schedulerpb.HttpMethod(schedulerpb.HttpMethod_value[cmp.Or(s.Method, http.MethodPost)]),
		Headers:    withUserAgent(customHeaders(s.Headers), live),
		Body:       []byte(s.Body),
		AuthorizationHeader: &schedulerpb.HttpTarget_OidcToken{
			OidcToken: &schedulerpb.OidcToken{ServiceAccountEmail: t.CallerAccount(s.ServiceAccount), Audience: t.URL()},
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
func Read(job *schedulerpb.Job, t invoke.Target) Schedule {
	request, retry := job.GetHttpTarget(), job.GetRetryConfig()
	s := Schedule{
		Description:     meaning.Unless(job.GetDescription(), defaultDescription(t)),
		Cron:            strings.Join(strings.Fields(job.GetSchedule()), " "),
		TimeZone:        unlessUTC(job.GetTimeZone()),
		AttemptDeadline: meaning.Unless(job.GetAttemptDeadline().AsDuration(), DefaultDeadline),
		RetryConfig: RetryConfig{
			RetryCount:         retry.GetRetryCount(),
			MaxDoublings:       meaning.Unless(retry.GetMaxDoublings(), defaultDoublings),
			MaxRetryDuration:   retry.GetMaxRetryDuration().AsDuration(),
			MinBackoffDuration: meaning.Unless(retry.GetMinBackoffDuration().AsDuration(), defaultMinBackoff),
			MaxBackoffDuration: meaning.Unless(retry.GetMaxBackoffDuration().AsDuration(), defaultMaxBackoff),
		},
		ServiceAccount: cmp.Or(request.GetOidcToken().GetServiceAccountEmail(), request.GetOauthToken().GetServiceAccountEmail()),
	}
	if IsPaused(job) {
		s.Paused = new(true)
	}
	if t.Kind == kind.Service {
		_, path := invoke.SplitURI(request.GetUri())
		s.Path, s.Method = meaning.Unless(path, "/"), methodOf(request)
		s.Headers, s.Body = customHeaders(request.GetHeaders()), string(request.GetBody())
	} else {
		s.Args, s.Env, _ = readOverrides(request.GetBody(), t.Container)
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
	return meaning.Unless(cmp.Or(request.GetHttpMethod(), schedulerpb.HttpMethod_POST).String(), http.MethodPost)
}
