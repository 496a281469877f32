package emulator

import (
	"cmp"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/scheduler/apiv1/schedulerpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"
)

var (
	reservedHeader = regexp.MustCompile(`(?i)^(host|content-length|x-google-.*|x-appengine-.*)$`)
	// uriWithoutPath matches a URI that has no path. It captures the scheme and host, and then the query or fragment.
	uriWithoutPath = regexp.MustCompile(`^(https?://[^/?#]+)([?#].*)?$`)
)

func (d defaults) schedule(s *schedulerpb.Job) {
	fill(&s.TimeZone, "UTC")
	if d.config.has(FillRetryConfig) {
		fill(&s.RetryConfig, &schedulerpb.RetryConfig{})
	}
	if retry := s.RetryConfig; retry != nil {
		fill(&retry.MaxRetryDuration, durationpb.New(0))
		fill(&retry.MinBackoffDuration, durationpb.New(5*time.Second))
		fill(&retry.MaxBackoffDuration, durationpb.New(time.Hour))
		fill(&retry.MaxDoublings, 5)
	}
	if target := s.GetHttpTarget(); target != nil {
		fill(&s.AttemptDeadline, durationpb.New(3*time.Minute))
		d.httpTarget(target)
	}
}

func (d defaults) httpTarget(t *schedulerpb.HttpTarget) {
	fill(&t.HttpMethod, schedulerpb.HttpMethod_POST)
	t.Uri = uriWithoutPath.ReplaceAllString(t.Uri, "$1/$2")
	if token := t.GetOidcToken(); token != nil {
		fill(&token.Audience, t.Uri)
	}
	if token := t.GetOauthToken(); token != nil {
		fill(&token.Scope, "https://www.googleapis.com/auth/cloud-platform")
	}

	maps.DeleteFunc(t.Headers, func(name, _ string) bool {
		return reservedHeader.MatchString(name) || strings.EqualFold(name, "User-Agent") && d.config.has(UserAgentReplaced)
	})
	fillHeader(t, "User-Agent", "Google-Cloud-Scheduler")
	if len(t.Body) > 0 {
		fillHeader(t, "Content-Type", "application/octet-stream")
	}
	if t.AuthorizationHeader != nil && d.config.has(FillAuthorization) {
		fillHeader(t, "Authorization", "Bearer placeholder")
	}
}

// fillHeader adds a header unless the target already has it. Header names are case-insensitive.
func fillHeader(t *schedulerpb.HttpTarget, name, value string) {
	for sent := range t.Headers {
		if strings.EqualFold(sent, name) {
			return
		}
	}
	if t.Headers == nil {
		t.Headers = map[string]string{}
	}
	t.Headers[name] = value
}

// tokenAccount returns the service account of the target's OIDC or OAuth token, or "".
func tokenAccount(t *schedulerpb.HttpTarget) string {
	return cmp.Or(t.GetOidcToken().GetServiceAccountEmail(), t.GetOauthToken().GetServiceAccountEmail())
}

// validateSchedule checks a schedule whose defaults are filled in.
func validateSchedule(s *schedulerpb.Job) error {
	if _, err := nextRun(s.GetSchedule(), s.GetTimeZone(), time.Now()); err != nil {
		return status.Error(codes.InvalidArgument, "Schedule or time zone is invalid.")
	}
	var v violations
	v.description(s.GetDescription(), 500)
	v.refuse(s.GetTarget() == nil, "target", "must be set.")
	v.between("retry_config.retry_count", s.GetRetryConfig().GetRetryCount(), 5)
	if target := s.GetHttpTarget(); target != nil {
		deadline := s.GetAttemptDeadline().AsDuration()
		v.refuse(deadline < 15*time.Second || deadline > 30*time.Minute, "attempt_deadline", "must be between 15 seconds and 30 minutes.")
		v.httpTarget(target)
		v.tokenAccount(parseAddress(s.GetName()).project, target)
	}
	return v.err()
}

func (v *violations) httpTarget(t *schedulerpb.HttpTarget) {
	uri, err := url.Parse(t.GetUri())
	v.refuse(err != nil || uri.Scheme != "http" && uri.Scheme != "https" || uri.Host == "", "http_target.uri",
		"must be a URL that begins with http:// or https://.")
	v.refuse(len(t.GetUri()) > 2083, "http_target.uri", "must be at most 2083 characters.")
	withBody := []schedulerpb.HttpMethod{schedulerpb.HttpMethod_POST, schedulerpb.HttpMethod_PUT, schedulerpb.HttpMethod_PATCH}
	v.refuse(len(t.GetBody()) > 0 && !slices.Contains(withBody, t.GetHttpMethod()), "http_target.body",
		"is allowed only if the method is POST, PUT or PATCH.")
}

// tokenAccount rejects a token whose service account is malformed or from another project.
func (v *violations) tokenAccount(project string, t *schedulerpb.HttpTarget) {
	const field = "http_target.authorization_header.service_account_email"
	account := tokenAccount(t)
	v.refuse(t.GetAuthorizationHeader() != nil && !strings.Contains(account, "@"), field, "must be the address of a service account.")
	v.refuse(isForeignAccount(account, project), field, "must belong to the same project as the job.")
}

// isForeignAccount reports whether a service account belongs to another project. It can tell only if the email address
// contains a project ID and project is a plain ID, rather than a number or a domain-scoped ID.
func isForeignAccount(account, project string) bool {
	_, domain, _ := strings.Cut(account, "@")
	owner, namesProject := strings.CutSuffix(domain, ".iam.gserviceaccount.com")
	plainID := !isDigits(project) && !strings.Contains(project, ":")
	return namesProject && plainID && owner != project
}
