package emulatortest

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"

	"github.com/runcue/runcue/internal/emulator"
)

// request sends the emulator a GET for a service or tag URL, as a user's own test would, and prints the response.
func request(in *invocation) error {
	args, err := in.parse(nil, "URL")
	if err != nil {
		return err
	}
	if _, err := url.ParseRequestURI(args[0]); err != nil {
		return err
	}
	answer := httptest.NewRecorder()
	in.emulator.ServeHTTP(answer, httptest.NewRequestWithContext(context.Background(), http.MethodGet, args[0], nil))
	fmt.Fprintln(in.out, answer.Code, answer.Body)
	return nil
}

// printStatus prints the HTTP status of a simulated request. It returns the error only if no request was sent.
func (in *invocation) printStatus(result error) error {
	status := emulator.HTTPStatus(result)
	if status == 0 {
		return result
	}
	fmt.Fprintln(in.out, status)
	return nil
}
