package rules

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/runcue/runcue/internal/config/compile"
)

// The page is hand-written above the marker, and generated below it.
func TestDocsListEveryRule(t *testing.T) {
	const file, mark = "../../../docs/rules.md", "<!-- go test ./internal/config/rules -update writes the rest. -->"
	page, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	prose, _, _ := strings.Cut(strings.ReplaceAll(string(page), "\r\n", "\n"), mark)
	var b strings.Builder
	b.WriteString(prose + mark + "\n")

	levels := map[level]string{levelWarning: "warning", levelError: "error", levelRequired: "error, always"}
	listed := map[string]bool{}
	row := func(id string, cells ...string) {
		if listed[id] {
			t.Errorf("two rules have the ID %s", id)
		}
		listed[id] = true
		fmt.Fprintf(&b, "| `%s` | %s |\n", id, strings.Join(cells, " | "))
	}
	for _, section := range []struct {
		title string
		rules []rule
	}{
		{"The fleet", append(fleetRules(), skipRule())},
		{"Names and locations", addressRules()},
		{"New resources", createRules()},
		{"runcue's own fields", ownRules()},
		{"References and access", referenceRules()},
		{"Settings", settingRules()},
		{"Containers", containerRules()},
		{"CPU, memory and GPU", sizeRules()},
		{"Traffic", trafficRules()},
		{"Volumes", volumeRules()},
		{"Jobs and worker pools", workerRules()},
		{"Schedules", scheduleRules()},
		{"Subscriptions", subscriptionRules()},
		{"Canaries", canaryRules()},
	} {
		fmt.Fprintf(&b, "\n## %s\n\n| ID | Level | Requirement |\n|---|---|---|\n", section.title)
		for _, r := range section.rules {
			row(r.id, levels[r.level], r.summary)
		}
	}
	if len(listed) != len(all()) {
		t.Errorf("the page lists %d rules of %d", len(listed), len(all()))
	}

	b.WriteString("\n## Files and shape\n\nThe compiler makes these checks. None can be skipped.\n\n| ID | Requirement |\n|---|---|\n")
	for _, c := range compile.Checks {
		row(c.ID, c.Summary)
	}
	golden(t, file, b.String())
}
