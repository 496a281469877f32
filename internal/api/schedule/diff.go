package schedule

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/scheduler/apiv1/schedulerpb"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
)

// Diff returns what would change if want replaced live. The paths are those of a schedule's fields in the configuration.
// Either job may be nil. Diff ignores whether a job is paused, because pausing is a separate API call.
func Diff(live, want *schedulerpb.Job, t Target) []meaning.Difference {
	before, after := values(live, t), values(want, t)
	all := maps.Clone(before)
	maps.Copy(all, after)
	var diffs []meaning.Difference
	for _, field := range slices.Sorted(maps.Keys(all)) {
		if !bytes.Equal(before[field].JSON, after[field].JSON) {
			// Split only at the first dot, because a header name may contain dots.
			diffs = append(diffs, meaning.Difference{Path: strings.SplitN(field, ".", 2), Before: before[field], After: after[field]})
		}
	}
	return diffs
}

// A flat maps dotted paths to values. It omits values that equal their defaults.
type flat map[string]meaning.Value

func (f flat) text(field, text string) {
	if text != "" {
		f[field] = meaning.TextValue(text)
	}
}

func (f flat) number(field string, n int32) {
	if n != 0 {
		f[field] = meaning.NumberValue(n)
	}
}

func (f flat) duration(field string, d time.Duration) {
	if d != 0 {
		f[field] = meaning.DurationValue(d)
	}
}

func values(job *schedulerpb.Job, t Target) flat {
	f := flat{}
	if job == nil {
		return f
	}
	s := Read(job, t)
	f.text("cron", s.Cron)
	f.text("timeZone", s.TimeZone)
	f.duration("attemptDeadline", s.AttemptDeadline)
	f.number("retryConfig.retryCount", s.RetryConfig.RetryCount)
	f.number("retryConfig.maxDoublings", s.RetryConfig.MaxDoublings)
	f.duration("retryConfig.maxRetryDuration", s.RetryConfig.MaxRetryDuration)
	f.duration("retryConfig.minBackoffDuration", s.RetryConfig.MinBackoffDuration)
	f.duration("retryConfig.maxBackoffDuration", s.RetryConfig.MaxBackoffDuration)
	f.text("serviceAccount", strings.ToLower(s.ServiceAccount))
	f.text("path", s.Path)
	f.text("method", methodOf(job.GetHttpTarget()))
	f.text("body", s.Body)
	for name, value := range s.Headers {
		f["headers."+name] = meaning.TextValue(value)
	}
	if IsBroken(job) {
		f.text("state", job.GetState().String())
	}
	f.addDerived(job.GetHttpTarget(), t)
	return f
}

// addDerived adds the values that runcue derives from the target, such as the URL and the audience, if the
// request's values differ from them.
func (f flat) addDerived(request *schedulerpb.HttpTarget, t Target) {
	oauth, oidc := request.GetOauthToken(), request.GetOidcToken()
	if t.Kind == kind.Job {
		f.text("scope", unless(oauth.GetScope(), defaultScope))
		if oidc != nil {
			f.text("token", "OIDC")
		}
		return
	}
	origin, _ := splitURI(request.GetUri())
	f.text("url", unless(origin, t.URL()))
	if oidc != nil {
		f.text("audience", unless(strings.TrimSuffix(cmp.Or(oidc.GetAudience(), request.GetUri()), "/"), t.URL()))
	}
	if oauth != nil {
		f.text("token", "OAuth")
	}
}
