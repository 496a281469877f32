// Package scripttest sets up the scripts of testdata/script. The tests of cmd/runcue run each script once.
// With the build tag "exhaustive", this package's tests run the scripts that use an emulator twice more.
package scripttest

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/runcue/runcue/internal/testing/emulatortest"
)

// Params returns the parameters that all scripts share. They provide $EXAMPLES, $RELEASES, $RUNCUE_TEST_DATA with the
// [data] condition, and the commands from commands.go and emulatortest. They also keep scripts from reaching Google's
// metadata server. The root is the path from the calling test to the top of the repository.
func Params(t *testing.T, root string) testscript.Params {
	root, err := filepath.Abs(root)
	if err != nil {
		t.Fatal(err)
	}
	metadata := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(metadata.Close)
	data := os.Getenv("RUNCUE_TEST_DATA")

	commands := emulatortest.Commands()
	commands["exits"] = exits
	commands["capture"] = capture
	commands["hide-times"] = hideTimes
	commands["signal"] = signal
	commands["exited"] = exited
	commands["unread"] = unread
	return testscript.Params{
		Dir:                 filepath.Join(root, "testdata", "script"),
		RequireExplicitExec: true,
		Cmds:                commands,
		Setup: func(env *testscript.Env) error {
			env.Setenv("EXAMPLES", filepath.Join(root, "examples"))
			env.Setenv("RELEASES", filepath.Join(root, "testdata", "release"))
			env.Setenv("RUNCUE_TEST_DATA", data)
			env.Setenv("GCE_METADATA_HOST", metadata.Listener.Addr().String())
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			env.Values[signalledKey{}] = &signalled{}
			emulatortest.Setup(env)
			return nil
		},
		Condition: func(name string) (bool, error) {
			if name != "data" {
				return false, errors.New("unknown condition")
			}
			return data != "", nil
		},
	}
}
