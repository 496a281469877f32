package transport

import (
	"context"
	"io"
	"net/url"
	"testing"

	"google.golang.org/grpc/codes"
)

func TestRESTConnectionErrorMatchesGRPC(t *testing.T) {
	for cause, want := range map[error]codes.Code{
		io.EOF: codes.Unavailable, context.DeadlineExceeded: codes.DeadlineExceeded, context.Canceled: codes.Canceled,
	} {
		got := classify(&url.Error{Op: "Post", URL: "http://127.0.0.1:1/v2/operations/1:wait", Err: cause})
		if got.Code != want || got.Message != cause.Error() {
			t.Errorf("%v: got %v, %q", cause, got.Code, got.Message)
		}
	}
}
