package emulatortest_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/runcue/runcue/internal/testing/emulatortest"
)

func TestScripts(t *testing.T) {
	commands := emulatortest.Commands()
	commands["rest"], commands["fetch"] = rest, fetch
	for name, variant := range map[string]string{"default": "", "switched": "--transport rest --switch all"} {
		t.Run(name, func(t *testing.T) {
			testscript.Run(t, testscript.Params{Dir: "testdata", Cmds: commands, Setup: func(env *testscript.Env) error {
				env.Setenv("RUNCUE_TEST_VARIANT", variant)
				emulatortest.Setup(env)
				return nil
			}})
		})
	}
}

// rest implements "rest VERB PATH [BODY]". It acts as the client under test, and prints the response.
func rest(ts *testscript.TestScript, neg bool, args []string) {
	url := "https://run.googleapis.com/v2/projects/acme-prod/locations/europe-west1/" + args[1]
	fetch(ts, neg, append([]string{args[0], url}, args[2:]...))
}

// fetch implements "fetch VERB URL [BODY]". It is like rest, but takes a full URL and sends the request to the emulator.
func fetch(ts *testscript.TestScript, neg bool, args []string) {
	request, err := http.NewRequest(args[0], args[1], strings.NewReader(strings.Join(args[2:], "")))
	ts.Check(err)
	request.URL.Scheme, request.URL.Host = "http", ts.Getenv("EMULATOR_ADDRESS")
	request.Header.Set("Accept", "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json")
	response, err := http.DefaultClient.Do(request)
	ts.Check(err)
	defer response.Body.Close()
	_, err = io.Copy(ts.Stdout(), response.Body)
	ts.Check(err)
	if failed := response.StatusCode != http.StatusOK; failed != neg {
		ts.Fatalf("unexpected answer %s", response.Status)
	}
}
