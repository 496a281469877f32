package schedule

import (
	"cmp"
	"strings"

	"cloud.google.com/go/scheduler/apiv1/schedulerpb"

	"github.com/runcue/runcue/internal/api/invoke"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
)

// Diff returns what would change if want replaced live. The paths are those of a schedule's fields in the configuration.
// Either job may be nil. Diff ignores whether a job is paused, because pausing is a separate API call.
func Diff(live, want *schedulerpb.Job, t invoke.Target) []meaning.Difference {
	return meaning.DiffFlat(values(live, t), values(want, t))
}

func values(job *schedulerpb.Job, t invoke.Target) meaning.Flat {
	f := meaning.Flat{}
	if job == nil {
		return f
	}
	s := Read(job, t)
	f.Text("cron", s.Cron)
	f.Text("timeZone", s.TimeZone)
	f.Duration("attemptDeadline", s.AttemptDeadline)
	f.Number("retryConfig.retryCount", s.RetryConfig.RetryCount)
	f.Number("retryConfig.maxDoublings", s.RetryConfig.MaxDoublings)
	f.Duration("retryConfig.maxRetryDuration", s.RetryConfig.MaxRetryDuration)
	f.Duration("retryConfig.minBackoffDuration", s.RetryConfig.MinBackoffDuration)
	f.Duration("retryConfig.maxBackoffDuration", s.RetryConfig.MaxBackoffDuration)
	f.Text("serviceAccount", strings.ToLower(s.ServiceAccount))
	f.Text("path", s.Path)
	f.Text("method", methodOf(job.GetHttpTarget()))
	f.Text("body", s.Body)
	for name, value := range s.Headers {
		f["headers."+name] = meaning.TextValue(value)
	}
	f.Text("description", s.Description)
	if s.Args != nil {
		f["args"] = meaning.ListValue(s.Args)
	}
	for name, value := range s.Env {
		f["env."+name] = meaning.TextValue(value)
	}
	if IsBroken(job) {
		f.Text("state", job.GetState().String())
	}
	addDerived(f, job.GetHttpTarget(), t)
	return f
}

// addDerived adds the values that runcue derives from the target, such as the URL and the audience, if the
// request's values differ from them.
func addDerived(f meaning.Flat, request *schedulerpb.HttpTarget, t invoke.Target) {
	oauth, oidc := request.GetOauthToken(), request.GetOidcToken()
	if t.Kind == kind.Job {
		if _, _, other := readOverrides(request.GetBody(), t.Container); other != "" { // the JSON may hold credentials
			f.Text("containerOverrides", "(overrides that args and env cannot express)")
		}
		f.Text("scope", meaning.Unless(oauth.GetScope(), defaultScope))
		if oidc != nil {
			f.Text("token", "OIDC")
		}
		return
	}
	origin, _ := invoke.SplitURI(request.GetUri())
	f.Text("url", meaning.Unless(origin, t.URL()))
	if oidc != nil {
		f.Text("audience", meaning.Unless(strings.TrimSuffix(cmp.Or(oidc.GetAudience(), request.GetUri()), "/"), t.URL()))
	}
	if oauth != nil {
		f.Text("token", "OAuth")
	}
}
