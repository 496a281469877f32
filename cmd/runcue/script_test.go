package main

import (
	"errors"
	"flag"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/runcue/runcue/internal/emulatortest"
)

var update = flag.Bool("update", false, "rewrite the expected output in the scripts")

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"runcue": main})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, params(t))
}

// params sets up what every script has: $EXAMPLES, $RUNCUE_TEST_DATA with the
// condition [data], the command "exits", and no way to Google's metadata server.
func params(t *testing.T) testscript.Params {
	root, err := filepath.Abs(filepath.Join("..", ".."))
	if err != nil {
		t.Fatal(err)
	}
	metadata := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(metadata.Close)
	data := os.Getenv("RUNCUE_TEST_DATA")

	commands := emulatortest.Commands()
	commands["exits"] = exits
	return testscript.Params{
		Dir:                 filepath.Join(root, "testdata", "script"),
		UpdateScripts:       *update,
		RequireExplicitExec: true,
		Cmds:                commands,
		Setup: func(env *testscript.Env) error {
			env.Setenv("EXAMPLES", filepath.Join(root, "examples"))
			env.Setenv("RUNCUE_TEST_DATA", data)
			env.Setenv("GCE_METADATA_HOST", metadata.Listener.Addr().String())
			env.Setenv("GORACE", "atexit_sleep_ms=0")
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

// exits is "exec" with an exact exit code: exits CODE PROGRAM [ARG...].
func exits(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) < 2 {
		ts.Fatalf("usage: exits CODE PROGRAM [ARG...]")
	}
	code := 0
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		exit, ok := errors.AsType[*exec.ExitError](err)
		if !ok {
			ts.Fatalf("%v", err)
		}
		code = exit.ExitCode()
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}
