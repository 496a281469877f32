package report

import (
	"strings"
	"testing"

	"github.com/runcue/runcue/internal/deploy/apply"
	"github.com/runcue/runcue/internal/deploy/plan"
)

func TestAThousandSkipsLeaveTheFailureOnTheScreen(t *testing.T) {
	p, _ := creating(1000, "")
	results := []apply.Result{{Step: p.Steps[0], Outcome: apply.Failed, Error: "no image", LogURL: "https://logs"}}
	for _, step := range p.Steps[1:] {
		results = append(results, apply.Result{Step: step, Outcome: apply.Skipped, Error: "it failed"})
	}
	const want = `
Result: 999 skipped, 1 failed.
skipped #0001, #0002, #0003 and 996 more: it failed
failed #0000: no image
  logs: https://logs
`
	var screen, log strings.Builder
	if err := Results(&screen, results, Style{Terminal: true}); err != nil {
		t.Fatal(err)
	}
	if got := strings.ReplaceAll(screen.String(), "service-with-a-rather-long-key-", "#"); got != want {
		t.Errorf("got:%s", got)
	}
	if err := Results(&log, results, Style{}); err != nil || strings.Count(log.String(), "\nskipped ") != 999 {
		t.Errorf("a log does not name each skipped service (%v)", err)
	}
}

func TestResultsThatShareAKeyAndAReasonShareOneLine(t *testing.T) {
	var results []apply.Result
	for _, key := range []string{"api", "db", "web", "api"} {
		results = append(results, apply.Result{Step: &plan.Step{Key: key}, Outcome: apply.Skipped, Error: "interrupted"})
	}
	var screen strings.Builder
	if err := Results(&screen, results, Style{Terminal: true}); err != nil {
		t.Fatal(err)
	}
	if got := screen.String(); strings.Count(got, "interrupted") != 1 {
		t.Errorf("got:%s", got)
	}
}
