package transport

import (
	"strings"
	"testing"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"

	"github.com/runcue/runcue/internal/api/addr"
)

func TestRoleIsAdvisedOnlyForAMissingPermission(t *testing.T) {
	info := func(reason, consumer string) *errdetails.ErrorInfo {
		return &errdetails.ErrorInfo{Reason: reason, Domain: "googleapis.com", Metadata: map[string]string{"consumer": consumer}}
	}
	api := API{Host: CloudRunHost, Role: func(Request, string) string { return "roles/run.viewer" }}
	for _, test := range []struct {
		message string
		info    *errdetails.ErrorInfo
		fix     string
	}{
		{"The caller does not have permission", nil, "roles/run.viewer"},
		{"Denied.", info("IAM_PERMISSION_DENIED", ""), "roles/run.viewer"},
		{"Denied.", info("SERVICE_DISABLED", "projects/42"), `run.googleapis.com --project 42"`},
		{"Denied.", info("SERVICE_DISABLED", "projects/42; reboot"), `--project acme-prod"`},
		{"Cloud Run Admin API has not been used in project 42 before or it is disabled.", nil, `--project 42"`},
		{"Denied.", info("CONSUMER_SUSPENDED", "projects/42"), "project 42 is suspended"},
		{"Request had insufficient authentication scopes.", nil, "auth/cloud-platform"},
		{"Constraint constraints/run.allowedIngress violated.", nil, "organisation policy"},
		{"Denied.", info("A_REASON_OF_NEXT_YEAR", "projects/42"), ""},
	} {
		e := &Error{Code: codes.PermissionDenied, Message: test.message, info: test.info}
		e.advise(api, Request{Location: addr.Location{Project: "acme-prod"}})
		if !strings.Contains(e.fix, test.fix) || test.fix == "" && e.fix != "" {
			t.Errorf("%q with %v has the fix %q, want %q", test.message, test.info, e.fix, test.fix)
		}
		if want := strings.HasPrefix(test.fix, "roles/"); Denied(e) != want {
			t.Errorf("%q with %v: denied is %t", test.message, test.info, !want)
		}
	}
}
