package transport

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
)

// A blocker is a cause of rejected calls that affects all calls alike, and that granting a role on the resource does not fix.
type blocker struct {
	reasons []string // matching values of ErrorInfo.Reason
	phrase  string   // text to look for in the message if the reason is not recognized
	cutAt   string   // the start of the server's own advice, which fix replaces
	fix     string   // {api} and {consumer} are replaced with the names in the error
}

const changeQuotaProject = `choose another with "gcloud auth application-default set-quota-project" or GOOGLE_CLOUD_QUOTA_PROJECT`

// blockers lists the known blockers. The consumer is the project that a call is charged to. With user credentials,
// that is the user's quota project rather than the project being deployed to.
var blockers = []blocker{
	{
		reasons: []string{"SERVICE_DISABLED"}, phrase: "has not been used in project", cutAt: " Enable it by",
		fix: `enable it with "gcloud services enable {api} --project {consumer}"`,
	}, {
		reasons: []string{"BILLING_DISABLED"}, phrase: "requires billing to be enabled", cutAt: " Please enable billing",
		fix: `link an open billing account with "gcloud billing projects link {consumer} --billing-account ACCOUNT"`,
	}, {
		reasons: []string{"USER_PROJECT_DENIED"}, phrase: "required permission to use project", cutAt: " Grant the caller",
		fix: "{consumer} is the quota project of the credentials: " + changeQuotaProject + ", or ask for serviceusage.services.use on it",
	}, {
		reasons: []string{"CONSUMER_INVALID", "RESOURCE_PROJECT_INVALID"},
		fix:     "check that project {consumer} exists and its ID is correct; if it is the quota project, " + changeQuotaProject,
	}, {
		reasons: []string{"CONSUMER_SUSPENDED", "GCP_SUSPENDED"},
		fix:     "project {consumer} is suspended: its owner can see why, and appeal, in the Google Cloud console",
	}, {
		reasons: []string{"ACCESS_TOKEN_SCOPE_INSUFFICIENT"}, phrase: "insufficient authentication scopes",
		fix: "use a token, or a VM, that has the scope https://www.googleapis.com/auth/cloud-platform",
	}, {
		reasons: []string{"SECURITY_POLICY_VIOLATED"}, phrase: "vpcServiceControlsUniqueIdentifier",
		fix: "VPC Service Controls stopped the call: run from inside the perimeter, or ask its administrator for an ingress rule",
	}, {
		phrase: "permitted customer",
		fix:    "the organisation policy iam.allowedPolicyMemberDomains forbids this member: ask for an exception, or drop it from invokers",
	}, {
		reasons: []string{
			"RESOURCE_USAGE_RESTRICTION_VIOLATED", "ENDPOINT_USAGE_RESTRICTION_VIOLATED", "ORG_RESTRICTION_VIOLATION",
			"LOCATION_POLICY_VIOLATED", "LOCATION_ORG_POLICY_VIOLATED", "TLS_ORG_POLICY_VIOLATED", "TLS_CIPHER_RESTRICTION_VIOLATED",
		},
		phrase: "constraints/",
		fix:    "an organisation policy forbids this: keep within it, or ask its administrator for an exception",
	},
}

// blocker returns the blocker that caused the error. It matches on the reason first, and then on the message.
func (e *Error) blocker() (blocker, bool) {
	i := slices.IndexFunc(blockers, func(b blocker) bool { return slices.Contains(b.reasons, e.info.GetReason()) })
	if i < 0 && (e.Code == codes.PermissionDenied || e.Code == codes.FailedPrecondition) {
		i = slices.IndexFunc(blockers, func(b blocker) bool { return b.phrase != "" && strings.Contains(e.Message, b.phrase) })
	}
	if i < 0 {
		return blocker{}, false
	}
	return blockers[i], true
}

// lacksPermission reports whether granting a role would fix the error.
func (e *Error) lacksPermission() bool {
	_, blocked := e.blocker()
	// Other reasons in this domain come from Google's front end, which rejects a call before checking IAM.
	frontEnd := e.info.GetDomain() == "googleapis.com" && e.info.GetReason() != "IAM_PERMISSION_DENIED"
	return e.Code == codes.PermissionDenied && !blocked && !frontEnd
}

// advise adds the fix for the errors that have a usual cause.
func (e *Error) advise(api API, r Request) {
	b, blocked := e.blocker()
	switch {
	case blocked:
		metadata := e.info.GetMetadata()
		host := cmp.Or(firstGroup(apiName, metadata["service"]), api.Host)
		consumer := cmp.Or(firstGroup(consumerName, metadata["consumer"]), firstGroup(consumerInMessage, e.Message), r.Location.Project)
		e.fix = strings.NewReplacer("{api}", host, "{consumer}", consumer).Replace(b.fix)
		if b.cutAt != "" {
			e.Message, _, _ = strings.Cut(e.Message, b.cutAt)
		}
	case e.Code == codes.Unauthenticated:
		e.Message, e.fix = "Google refused the credentials, which may have expired", loginHint
	case e.lacksPermission():
		e.fix = "grant the deploying account " + api.Role(r, e.Message)
	}
}

// Names from the server go into a command that the user may paste into a shell, so these patterns accept only safe characters.
var (
	apiName           = regexp.MustCompile(`^(\w[\w.-]*)$`)
	consumerName      = regexp.MustCompile(`^projects/(\w[\w.:-]*)$`)
	consumerInMessage = regexp.MustCompile(`\b(?:used in|to use|billing on) project #?(\w[\w.:-]*\w)`)
)

func firstGroup(pattern *regexp.Regexp, text string) string {
	if match := pattern.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}
