package migration_test

import (
	"strings"
	"testing"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/deploy/migration"
	"github.com/runcue/runcue/internal/deploy/rollout"
)

func ended(state runpb.Condition_State) *runpb.Execution {
	return &runpb.Execution{Conditions: []*runpb.Condition{{Type: "Completed", State: state}}}
}

func describe(due *migration.Due) string {
	if due == nil {
		return "no run"
	}
	text := map[migration.Cause]string{migration.TemplateChanged: "run", migration.LastRunFailed: "retry", migration.NotFinished: "finish"}
	if due.WaitFor != "" {
		return text[due.Cause] + " after " + due.WaitFor
	}
	return text[due.Cause]
}

func TestDecide(t *testing.T) {
	succeeded, failed := ended(runpb.Condition_CONDITION_SUCCEEDED), ended(runpb.Condition_CONDITION_FAILED)
	running := &runpb.Execution{Reconciling: true}
	runByHand := &runpb.Job{LatestCreatedExecution: &runpb.ExecutionReference{
		Name: "by-hand", CompletionStatus: runpb.ExecutionReference_EXECUTION_RUNNING,
	}}
	// Here "!" marks a run whose success is not recorded. The lookup says what became of it.
	for name, test := range map[string]struct {
		runs, template, want string
		job                  *runpb.Job
		lookup               migration.Lookup
	}{
		"the first run":              {"", "app:1", "run", nil, migration.Lookup{}},
		"a new image":                {"app:1", "app:2", "run", nil, migration.Lookup{}},
		"the same template":          {"app:1", "app:1", "no run", nil, migration.Lookup{}},
		"an earlier image":           {"app:1 app:2", "app:1", "no run", nil, migration.Lookup{}},
		"a run by hand":              {"app:1", "app:1", "no run", runByHand, migration.Lookup{}},
		"a change during such a run": {"app:1", "app:2", "run after by-hand", runByHand, migration.Lookup{}},
		"an unrecorded success":      {"app:1!", "app:1", "no run", nil, migration.Lookup{Name: "app:1", Execution: succeeded}},
		"a failure":                  {"app:1!", "app:1", "retry", nil, migration.Lookup{Name: "app:1", Execution: failed}},
		"a revert after a failure":   {"app:1 app:2!", "app:1", "no run", nil, migration.Lookup{Name: "app:2", Execution: failed}},
		"an execution that is gone":  {"app:1!", "app:1", "retry", nil, migration.Lookup{Name: "app:1"}},
		"one that may still appear":  {"app:1!", "app:1", "finish after app:1", nil, migration.Lookup{Name: "app:1", MayAppear: true}},
		"one that is running":        {"app:1!", "app:1", "finish after app:1", nil, migration.Lookup{Name: "app:1", Execution: running}},
		"a change while it runs":     {"app:1!", "app:2", "run after app:1", nil, migration.Lookup{Name: "app:1", Execution: running}},
	} {
		r := migration.Decide(migration.Input{Job: test.job, Stored: new(after(test.runs)), Template: parse(test.template), Lookup: test.lookup})
		if got := describe(r.Due); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestARevertSaysHowToRunTheJob(t *testing.T) {
	r := migration.Decide(migration.Input{Key: "db", Stored: new(after("app:1 app:2")), Template: parse("app:1"), ChangesTemplate: true})
	if len(r.Warnings) != 1 || !strings.Contains(r.Warnings[0], `"runcue run db"`) {
		t.Errorf("the warnings are %q", r.Warnings)
	}
}

// containers reads images such as "app:1 proxy:2". Each container is named after its image, and the first is the main one.
func containers(text string) []rollout.Image {
	var images []rollout.Image
	for reference := range strings.FieldsSeq(text) {
		name, _, _ := strings.Cut(reference, ":")
		images = append(images, rollout.Image{Container: name, Reference: reference})
	}
	return images
}

func TestRevertingTheMainImageBesideASidecar(t *testing.T) {
	template := func(text string) rollout.Template { return rollout.Template{Images: containers(text), Digest: text} }
	var s migration.State
	for _, text := range []string{"app:1 proxy:1", "app:2 proxy:2"} {
		run := s.NextRun(template(text))
		run.Execution, run.Succeeded = text, true
		s = s.With(run)
	}
	for text, want := range map[string]string{
		"app:1 proxy:1": "no run",
		"app:1 proxy:2": "no run",
		"app:1 proxy:3": "run", // it differs from both runs
		"app:3 proxy:1": "run",
	} {
		if got := describe(migration.Decide(migration.Input{Stored: &s, Template: template(text)}).Due); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestAOneTimeJobRunsUntilItHasSucceeded(t *testing.T) {
	succeededByHand := &runpb.Job{LatestCreatedExecution: &runpb.ExecutionReference{
		Name: "by-hand", CompletionStatus: runpb.ExecutionReference_EXECUTION_SUCCEEDED,
	}}
	for name, test := range map[string]struct {
		runs, template, want string
		job                  *runpb.Job
	}{
		"the first run":            {"", "app:1", "run", nil},
		"after a failure":          {"app:1!", "app:1", "retry", nil},
		"a fix":                    {"app:1!", "app:2", "run", nil},
		"a new image":              {"app:1", "app:2", "no run", nil},
		"a success, then failures": {"app:1 app:2!", "app:3", "no run", nil},
		"a success by hand":        {"app:1!", "app:1", "no run", succeededByHand},
	} {
		stored := after(test.runs)
		r := migration.Decide(migration.Input{
			Once: true, Job: test.job, Stored: &stored, Template: parse(test.template), Lookup: migration.Lookup{Name: stored.Execution},
		})
		if got := describe(r.Due); got != test.want || r.State.HasSucceeded() != (got == "no run") {
			t.Errorf("%s: got %q with the state %+v, want %q", name, got, r.State, test.want)
		}
	}
}
