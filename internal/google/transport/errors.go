package transport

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
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// An Error is a failed call, the same over gRPC and REST. Its text is one line
// that ends with the fix, where one is known.
type Error struct {
	Code    codes.Code
	Message string                // the server's message
	info    *errdetails.ErrorInfo // nil if the server sent none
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

// Unanswered reports whether a call failed without a definite response, so that it may or may not have taken effect.
func Unanswered(err error) bool {
	return Is(err, codes.Unavailable, codes.DeadlineExceeded, codes.Internal, codes.Unknown, codes.Canceled)
}

// silent reports whether the call failed to reach a working server.
func silent(err error) bool { return Is(err, codes.Unavailable, codes.DeadlineExceeded) }

// An interruptedError wraps the reason why runcue stopped waiting for the response to a call that it had already sent.
type interruptedError struct{ error }

func (e interruptedError) Unwrap() error { return e.error }

// MayHaveApplied reports whether a write that ended with err, which may be nil, may have taken effect.
func MayHaveApplied(err error) bool {
	_, interrupted := errors.AsType[interruptedError](err)
	return err == nil || interrupted || Unanswered(err)
}

// Denied reports whether err is caused by a missing IAM permission. Other calls may still succeed.
func Denied(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.lacksPermission()
}

// APIDisabled reports whether the call was refused because its API is not enabled.
func APIDisabled(err error) bool {
	e, ok := errors.AsType[*Error](err)
	if !ok {
		return false
	}
	b, _ := e.blocker()
	return slices.Contains(b.reasons, "SERVICE_DISABLED")
}

// httpCodes maps HTTP statuses to gRPC codes. It is used when the body has no status, as in a response from a proxy.
var httpCodes = map[int]codes.Code{
	http.StatusBadRequest: codes.InvalidArgument, http.StatusUnauthorized: codes.Unauthenticated,
	http.StatusForbidden: codes.PermissionDenied, http.StatusNotFound: codes.Unimplemented,
	http.StatusTooManyRequests: codes.ResourceExhausted, http.StatusNotImplemented: codes.Unimplemented,
	http.StatusRequestTimeout: codes.DeadlineExceeded, http.StatusInternalServerError: codes.Internal,
	http.StatusBadGateway: codes.Unavailable, http.StatusServiceUnavailable: codes.Unavailable,
	http.StatusGatewayTimeout: codes.DeadlineExceeded,
}

func classify(err error) *Error {
	e := &Error{Code: codes.Unavailable, Message: err.Error()} // by default, assume that the connection failed
	if failed, ok := errors.AsType[*url.Error](err); ok {
		e.Message = failed.Err.Error() // omit the URL: it is long, and the error may later be shown for another service
	}
	if rest, ok := errors.AsType[*googleapi.Error](err); ok {
		// ABORTED and ALREADY_EXISTS share an HTTP code. Only the body tells them apart.
		var body struct{ Error struct{ Status string } }
		_ = json.Unmarshal([]byte(rest.Body), &body) // any other body leaves Status empty
		e.Code = cmp.Or(codes.Code(code.Code_value[body.Error.Status]), httpCodes[rest.Code], codes.FailedPrecondition)
		e.Message = cmp.Or(rest.Message, fmt.Sprintf("HTTP %d %s", rest.Code, http.StatusText(rest.Code)))
		e.info = errorInfo(rest) // err also converts to a gRPC status, but without the details
	} else if s, ok := status.FromError(err); ok {
		e.Code, e.Message = s.Code(), s.Message()
		e.info = errorInfo(s.Err())
	} else if errors.Is(err, context.DeadlineExceeded) {
		e.Code = codes.DeadlineExceeded
	} else if errors.Is(err, context.Canceled) {
		e.Code = codes.Canceled
	}
	// Retrying does not fix a certificate error. Match on the text, because gRPC does not preserve the error's type.
	if e.Code == codes.Unavailable && strings.Contains(e.Message, "x509: ") {
		e.Code, e.fix = codes.FailedPrecondition, "check --endpoint, or set SSL_CERT_FILE if a proxy has its own certificate authority"
	}
	e.Message = OneLine(e.Message)
	return e
}

func errorInfo(err error) *errdetails.ErrorInfo {
	detailed, ok := apierror.FromError(err)
	if !ok {
		return nil
	}
	return detailed.Details().ErrorInfo
}

// OneLine puts a server's text on one line.
func OneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
