package cloudrun

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/googleapis/gax-go/v2/apierror"
	"google.golang.org/api/googleapi"
	"google.golang.org/genproto/googleapis/rpc/code"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// An Error is a failed call, the same over gRPC and REST. Its text is one line
// that ends with the fix, where one is known.
type Error struct {
	Code    codes.Code
	Message string // the server's
	reason  string // from the ErrorInfo detail
	fix     string
}

func (e *Error) Error() string {
	if e.fix == "" {
		return e.Message
	}
	return strings.TrimSuffix(e.Message, ".") + "; " + e.fix
}

// Is reports whether err is a failed call with one of the codes.
func Is(err error, wanted ...codes.Code) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && slices.Contains(wanted, e.Code)
}

// unanswered reports whether the call may or may not have taken effect.
func unanswered(err error) bool {
	return Is(err, codes.Unavailable, codes.DeadlineExceeded, codes.Internal, codes.Unknown, codes.Canceled)
}

// silence reports whether the call found no working server at all.
func silence(err error) bool { return Is(err, codes.Unavailable, codes.DeadlineExceeded) }

// A cutShortError is why runcue stopped waiting for the answer to a call that it had sent.
type cutShortError struct{ error }

func (e cutShortError) Unwrap() error { return e.error }

// MayHaveApplied reports whether a write that ended with err, which may be nil, may have taken effect.
func MayHaveApplied(err error) bool {
	_, cutShort := errors.AsType[cutShortError](err)
	return err == nil || cutShort || unanswered(err)
}

// denied reports whether the caller lacks a permission, which another call may not need.
func denied(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Code == codes.PermissionDenied && !e.disabled()
}

func (e *Error) disabled() bool {
	return e.reason == "SERVICE_DISABLED" || strings.Contains(e.Message, "has not been used in project")
}

// httpCodes serves when the body names no status, as when a proxy wrote it.
var httpCodes = map[int]codes.Code{
	http.StatusBadRequest: codes.InvalidArgument, http.StatusUnauthorized: codes.Unauthenticated,
	http.StatusForbidden: codes.PermissionDenied, http.StatusNotFound: codes.Unimplemented,
	http.StatusTooManyRequests: codes.ResourceExhausted, http.StatusNotImplemented: codes.Unimplemented,
	http.StatusRequestTimeout: codes.DeadlineExceeded, http.StatusInternalServerError: codes.Internal,
	http.StatusBadGateway: codes.Unavailable, http.StatusServiceUnavailable: codes.Unavailable,
	http.StatusGatewayTimeout: codes.DeadlineExceeded,
}

func classify(err error) *Error {
	e := &Error{Code: codes.Unavailable, Message: err.Error()} // the connection failed
	if failed, ok := errors.AsType[*url.Error](err); ok {
		e.Message = failed.Err.Error() // the URL is long, and may be another service's by the time it is shown
	}
	if detailed, ok := apierror.FromError(err); ok {
		e.reason = detailed.Reason()
	}
	if rest, ok := errors.AsType[*googleapi.Error](err); ok {
		// ABORTED and ALREADY_EXISTS share an HTTP code. Only the body tells them apart.
		var body struct{ Error struct{ Status string } }
		_ = json.Unmarshal([]byte(rest.Body), &body) // any other body leaves Status empty
		e.Code = cmp.Or(codes.Code(code.Code_value[body.Error.Status]), httpCodes[rest.Code], codes.FailedPrecondition)
		e.Message = cmp.Or(rest.Message, fmt.Sprintf("HTTP %d %s", rest.Code, http.StatusText(rest.Code)))
	} else if s, ok := status.FromError(err); ok {
		e.Code, e.Message = s.Code(), s.Message()
	} else if errors.Is(err, context.DeadlineExceeded) {
		e.Code = codes.DeadlineExceeded
	} else if errors.Is(err, context.Canceled) {
		e.Code = codes.Canceled
	}
	// gRPC keeps only the text of this error. Trying again would not mend it.
	if e.Code == codes.Unavailable && strings.Contains(e.Message, "x509: ") {
		e.Code, e.fix = codes.FailedPrecondition, "check --endpoint, or set SSL_CERT_FILE if a proxy has its own certificate authority"
	}
	e.Message = oneLine(e.Message)
	return e
}

// roles gives the least role that holds each permission. The first match counts.
var roles = []struct{ permission, role string }{
	{"iam.serviceaccounts.actas", "roles/iam.serviceAccountUser on the service's account"},
	{"artifactregistry.", "roles/artifactregistry.reader on the image's repository"},
	{"setiampolicy", "run.services.setIamPolicy, which roles/run.admin has"},
	{"getproject", "roles/browser on the project"},
	{"createservice", "roles/run.developer on the project"},
	{"updateservice", "roles/run.developer on the project"},
	{"deleteservice", "roles/run.developer on the project"},
	{"", "roles/run.viewer on the project to plan, or roles/run.developer to apply"},
}

// advise adds the fix for the errors that have a usual cause.
func (e *Error) advise(r request) {
	switch {
	case e.disabled():
		api := "run.googleapis.com"
		if r.method == "GetProject" {
			api = "cloudresourcemanager.googleapis.com"
		}
		// The server names the project that pays for the call, which may be another.
		e.Message, _, _ = strings.Cut(e.Message, " Enable it by")
		e.fix = fmt.Sprintf(`enable it with "gcloud services enable %s --project %s"`, api, r.Project)
	case e.Code == codes.Unauthenticated:
		e.Message, e.fix = "Google refused the credentials, which may have expired", loginHint
	case e.Code == codes.PermissionDenied:
		text := strings.ToLower(e.Message + r.method)
		i := slices.IndexFunc(roles, func(row struct{ permission, role string }) bool { return strings.Contains(text, row.permission) })
		e.fix = "grant the deploying account " + roles[i].role
	case strings.Contains(e.Message, "permitted customer"):
		e.fix = "the organisation policy iam.allowedPolicyMemberDomains forbids this member: ask for an exception, or drop it from invokers"
	}
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
