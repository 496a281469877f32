package main

import (
	"bytes"
	"errors"
	"flag"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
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

// TestScriptsTheOtherWay runs the scripts that use an emulator again, over REST
// and with each uncertain behaviour of the API switched to its alternative.
func TestScriptsTheOtherWay(t *testing.T) {
	p := params(t)
	files, err := filepath.Glob(filepath.Join(p.Dir, "*.txtar"))
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range files {
		if text, err := os.ReadFile(file); err != nil {
			t.Fatal(err)
		} else if bytes.Contains(text, []byte("\nemulator start")) {
			p.Files = append(p.Files, file)
		}
	}
	setup := p.Setup
	p.Dir, p.UpdateScripts = "", false
	p.Setup = func(env *testscript.Env) error {
		env.Setenv("RUNCUE_TEST_VARIANT", "--transport rest --switch all")
		return setup(env)
	}
	testscript.Run(t, p)
}

// params sets up what every script has: $EXAMPLES, $RUNCUE_TEST_DATA with the
// condition [data], the commands of commands_test.go, and
// no way to Google's metadata server.
func params(t *testing.T) testscript.Params {
	root, err := filepath.Abs(filepath.Join("..", ".."))
	if err != nil {
		t.Fatal(err)
	}
	metadata := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(metadata.Close)
	data := os.Getenv("RUNCUE_TEST_DATA")

	commands := emulatortest.Commands()
	commands["exits"], commands["capture"], commands["signal"], commands["exited"] = exits, capture, signal, exited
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
			env.Values[signalled{}] = &signalled{}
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
