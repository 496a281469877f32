package emulator

import (
	"fmt"
	"strings"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/protoadapt"
)

func errUnavailable() error {
	return status.Error(codes.Unavailable, "The service is currently unavailable.")
}

func errUnimplemented() error {
	return status.Error(codes.Unimplemented, "Operation is not implemented, or supported, or enabled.")
}

func errNotFound(kind, id string, a address) error {
	return status.Errorf(codes.NotFound, "Resource '%s' of kind '%s' in region '%s' in project '%s' does not exist.",
		id, kind, a.region, a.project)
}

func errStaleEtag(id, sent, current string) error {
	return status.Errorf(codes.Aborted, "Conflict for resource '%s': version '%d' was specified but current version is '%d'.",
		id, etagTime(sent).UnixMicro(), etagTime(current).UnixMicro())
}

func errExists(id string) error {
	return status.Errorf(codes.AlreadyExists, "Resource '%s' already exists.", id)
}

func errRevisionExists(revision string) error {
	return status.Errorf(codes.AlreadyExists, "Revision named '%s' with different configuration already exists.", revision)
}

func errDenied(permission, name string) error {
	message := fmt.Sprintf("Permission '%s' denied on resource '%s' (or resource may not exist).", permission, name)
	return detailed(codes.PermissionDenied, message, &errdetails.ErrorInfo{
		Reason: "IAM_PERMISSION_DENIED", Domain: "run.googleapis.com",
		Metadata: map[string]string{"permission": permission, "resource": name},
	})
}

// errFrontEnd returns a 403 error from the front end that all Google APIs share. The consumer is empty if the reason
// does not involve a project.
func errFrontEnd(reason string, a api, consumer, message string) error {
	metadata := map[string]string{"service": a.host}
	if consumer != "" {
		metadata["consumer"] = "projects/" + consumer
	}
	return detailed(codes.PermissionDenied, message, &errdetails.ErrorInfo{Reason: reason, Domain: "googleapis.com", Metadata: metadata})
}

func errDisabled(a api, consumer string) error {
	return errFrontEnd("SERVICE_DISABLED", a, consumer, fmt.Sprintf("%s has not been used in project %s before or it is disabled. "+
		"Enable it by visiting https://console.developers.google.com/apis/api/%s/overview?project=%[2]s then retry.", a.title, consumer, a.host))
}

func errBilling(a api, consumer string) error {
	return errFrontEnd("BILLING_DISABLED", a, consumer, fmt.Sprintf("This API method requires billing to be enabled. Please enable billing "+
		"on project #%s by visiting https://console.developers.google.com/billing/enable?project=%[1]s then retry.", consumer))
}

func errDeniedConsumer(a api, consumer string) error {
	return errFrontEnd("USER_PROJECT_DENIED", a, consumer, fmt.Sprintf("Caller does not have required permission to use project %s. "+
		"Grant the caller the roles/serviceusage.serviceUsageConsumer role, and then retry.", consumer))
}

func errInvalidConsumer(a api, consumer string) error {
	return errFrontEnd("CONSUMER_INVALID", a, consumer, fmt.Sprintf("Permission denied on resource project %s.", consumer))
}

func errScope(a api) error {
	return errFrontEnd("ACCESS_TOKEN_SCOPE_INSUFFICIENT", a, "", "Request had insufficient authentication scopes.")
}

func errPerimeter(a api, project string) error {
	return errFrontEnd("SECURITY_POLICY_VIOLATED", a, project,
		"Request is prohibited by organization's policy. vpcServiceControlsUniqueIdentifier: 123456789abcde")
}

func errRestrictedService(a api, project string) error {
	return errFrontEnd("RESOURCE_USAGE_RESTRICTION_VIOLATED", a, project, fmt.Sprintf("Request is disallowed by organization's "+
		"constraints/gcp.restrictServiceUsage constraint for 'projects/%s' attempting to use service '%s'.", project, a.host))
}

func errQuota(a api, metric quotaMetric, projectNumber string) error {
	counted, period := string(metric)+" requests", "per minute per region"
	if a == pubsubAPI {
		counted, period = "Administrator operations", "per minute"
	}
	message := fmt.Sprintf("Quota exceeded for quota metric '%[1]s' and limit '%[1]s %s' of service '%s' for consumer 'project_number:%s'.",
		counted, period, a.host, projectNumber)
	return detailed(codes.ResourceExhausted, message, &errdetails.ErrorInfo{
		Reason: "RATE_LIMIT_EXCEEDED", Domain: "googleapis.com",
		Metadata: map[string]string{"service": a.host, "consumer": "projects/" + projectNumber},
	})
}

func errUnsupportedRegion(region string) error {
	return detailed(codes.InvalidArgument, "The request has errors", &errdetails.BadRequest{
		FieldViolations: violations{{Field: "parent", Description: "Unsupported region " + region}},
	})
}

func errInvalid(field, description string) error {
	return violations{{Field: field, Description: description}}.err()
}

// violations collects the validation errors of a request.
type violations []*errdetails.BadRequest_FieldViolation

// refuse adds a violation if invalid is true.
func (v *violations) refuse(invalid bool, field, format string, args ...any) {
	if invalid {
		*v = append(*v, &errdetails.BadRequest_FieldViolation{Field: field, Description: fmt.Sprintf(format, args...)})
	}
}

func (v violations) err() error {
	if len(v) == 0 {
		return nil
	}
	lines := make([]string, len(v))
	for i, violation := range v {
		lines[i] = violation.Field + ": " + violation.Description
	}
	return detailed(codes.InvalidArgument, strings.Join(lines, "\n"), &errdetails.BadRequest{FieldViolations: v})
}

func detailed(code codes.Code, message string, detail protoadapt.MessageV1) error {
	plain := status.New(code, message)
	full, err := plain.WithDetails(detail)
	if err != nil {
		return plain.Err()
	}
	return full.Err()
}
