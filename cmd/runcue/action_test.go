package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"go.yaml.in/yaml/v3"

	"github.com/runcue/runcue/internal/testing/scripttest"
)

// TestGitHubActions runs the shell code of action.yml and of the example workflows, with the environment that a runner provides.
func TestGitHubActions(t *testing.T) {
	goCache, err := exec.Command("go", "env", "GOCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	repository, err := filepath.Abs(root)
	if err != nil {
		t.Fatal(err)
	}
	p := scripttest.Params(t, root)
	p.Dir = filepath.Join(root, "testdata", "actions")
	p.Cmds["step"] = writeStep
	setup := p.Setup
	p.Setup = func(env *testscript.Env) error {
		env.Setenv("REPOSITORY", repository)
		env.Setenv("GOCACHE", strings.TrimSpace(string(goCache)))
		env.Setenv("RUNNER_OS", "Linux")
		env.Setenv("RUNNER_ARCH", "X64")
		env.Setenv("RUNNER_TEMP", env.Getenv("TMPDIR"))
		for _, file := range []string{"GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STEP_SUMMARY"} {
			env.Setenv(file, filepath.Join(env.WorkDir, file))
		}
		return setup(env)
	}
	testscript.Run(t, p)
}

// writeStep implements the script command "step WORKFLOW NAME". It saves the shell code of that step of an example workflow as NAME.sh.
func writeStep(ts *testscript.TestScript, _ bool, args []string) {
	if len(args) != 2 {
		ts.Fatalf("usage: step WORKFLOW NAME")
	}
	var workflow struct {
		Jobs map[string]struct {
			Steps []struct{ Name, Run string }
		}
	}
	ts.Check(yaml.Unmarshal([]byte(ts.ReadFile(filepath.Join(ts.Getenv("EXAMPLES"), "workflows", args[0]))), &workflow))
	for _, job := range workflow.Jobs {
		for _, step := range job.Steps {
			if step.Name == args[1] {
				ts.Check(os.WriteFile(ts.MkAbs(step.Name+".sh"), []byte(step.Run), 0o600))
				return
			}
		}
	}
	ts.Fatalf("%s has no step named %q", args[0], args[1])
}
