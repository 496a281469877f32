package engine

import (
	"github.com/runcue/runcue/internal/config/compile"
	"github.com/runcue/runcue/internal/config/rules"
)

// RuleSummary returns a one-sentence description of a rule or a compiler check, or "" for an unknown ID.
func RuleSummary(id string) string {
	for _, c := range compile.Checks {
		if c.ID == id {
			return c.Summary
		}
	}
	return rules.Summary(id)
}
