// Package preflight checks, before the first write, that what the planned templates and subscriptions refer to exists and can be used.
//
// Only a definite answer fails a check. A deployer needs none of the permissions that the lookups use, so a refusal, a
// disabled API, a used-up quota or a timeout only means that the subject was not checked.
package preflight

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/change"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/diag"
)

const (
	// timeout bounds all the lookups together.
	timeout = 10 * time.Second
	// lookupsAtOnce applies to each type separately, so that a slow API does not hold up the others.
	lookupsAtOnce = 100
)

// A Mode is the command that preflight runs for.
type Mode int

const (
	// ForPlan only warns, because a later step of a pipeline may create what is missing. It does not check actAs, which an
	// account that only plans does not have.
	ForPlan Mode = iota
	// ForApply reports each failure as an error.
	ForApply
)

// A Checker looks up one subject. It must be safe for concurrent use.
type Checker func(context.Context, Subject) Result

// Run checks each subject of the templates and subscriptions that the plan writes, once. It returns a diagnostic for each failure, and
// one note about all that was not checked.
func Run(ctx context.Context, f *fleet.Fleet, p *plan.Plan, mode Mode, check Checker) diag.List {
	uses := usesIn(f, p)
	if mode == ForPlan {
		maps.DeleteFunc(uses, func(s Subject, _ *use) bool { return s.Type == ActAs })
	}
	results := checkAll(ctx, slices.Collect(maps.Keys(uses)), check)

	var diags diag.List
	for s, result := range results {
		if s.Type == ActAs && results[Subject{Account, s.Name}].Outcome == Failed {
			delete(results, s) // the account's own failure says more
		} else if u := uses[s]; result.Outcome == Failed {
			report := diags.Warnf
			if mode == ForApply && u.isNew {
				report = diags.Errorf
			}
			report(checks[s.Type].rule, u.first.Source.Locate(u.field), u.first.Key, "%s%s", result.Detail, u.alsoUsedBy())
		}
	}
	if diags.HasErrors() {
		diags.Notef("preflight", diag.Pos{}, "", "preflight has failed, so nothing was written; to deploy anyway, pass --skip-preflight")
	}
	if summary := summarize(results); summary != "" {
		diags.Notef("preflight", diag.Pos{}, "", "preflight did not check %s", summary)
	}
	return diags.Sorted()
}

// A use lists the resources that refer to a subject. A failure is reported once, at the first resource's field.
type use struct {
	first  *fleet.Resource
	field  fieldpath.Path
	others []string // keys
	// isNew is false if every use only retries a stored template. A failure must then not block the rest of the plan, such as a lockdown.
	isNew bool
}

func (u *use) alsoUsedBy() string {
	if len(u.others) == 0 {
		return ""
	}
	return " (also used by " + diag.Abridge(u.others, 3) + ")"
}

func usesIn(f *fleet.Fleet, p *plan.Plan) map[Subject]*use {
	uses := map[Subject]*use{}
	for _, step := range p.Steps {
		resource, seen := f.Resource(step.Key), map[Subject]bool{}
		var references []reference
		if deploysTemplate(step) {
			references = referencesOf(step.ID, kind.WorkloadOf(step.Spec.After), resource.Pinned)
		}
		for _, r := range append(references, attachmentReferences(step.Attachments.Prerequisites)...) {
			switch u := uses[r.Subject]; {
			case u == nil:
				uses[r.Subject] = &use{first: resource, field: r.field}
			case !seen[r.Subject]:
				u.others = append(u.others, step.Key)
			}
			seen[r.Subject] = true
			uses[r.Subject].isNew = uses[r.Subject].isNew || r.Type == Topic || !onlyRetries(step)
		}
	}
	return uses
}

// deploysTemplate reports whether the step writes a template, or starts a migration's run from one.
func deploysTemplate(step *plan.Step) bool {
	return step.Spec.Write != nil && step.Action != plan.Blocked && (step.WritesTemplate || step.Run != nil)
}

// onlyRetries reports whether the step sends the template of a failed rollout again, unchanged, together with other changes.
func onlyRetries(step *plan.Step) bool {
	changesTemplate := slices.ContainsFunc(step.Changes, func(c change.Change) bool { return c.Under(meaning.TemplatePath) })
	return readiness.Of(step.Live).Failed() && len(step.Changes) > 0 && !changesTemplate && step.Run == nil
}

func checkAll(ctx context.Context, subjects []Subject, check Checker) map[Subject]Result {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	// If the quota or the time allows only some lookups, each run then starts with the same ones.
	slices.SortFunc(subjects, func(a, b Subject) int { return cmp.Compare(a.Name, b.Name) })
	byType := map[Type][]Subject{}
	for _, s := range subjects {
		byType[s.Type] = append(byType[s.Type], s)
	}

	var mu sync.Mutex
	var types sync.WaitGroup
	results := make(map[Subject]Result, len(subjects))
	for _, ofType := range byType {
		types.Go(func() {
			var g errgroup.Group
			g.SetLimit(lookupsAtOnce)
			for _, s := range ofType {
				g.Go(func() error {
					result := check(ctx, s)
					mu.Lock()
					defer mu.Unlock()
					results[s] = result
					return nil
				})
			}
			_ = g.Wait() // failures are stored in results
		})
	}
	types.Wait()
	return results
}

// summarize counts the subjects that were not checked, by type and reason. It returns "" if there are none.
func summarize(results map[Subject]Result) string {
	counts := map[Type]map[string]int{}
	for s, result := range results {
		if result.Outcome != NotChecked {
			continue
		}
		if counts[s.Type] == nil {
			counts[s.Type] = map[string]int{}
		}
		counts[s.Type][result.Detail]++
	}
	var parts []string
	for _, t := range slices.Sorted(maps.Keys(counts)) {
		for _, reason := range slices.Sorted(maps.Keys(counts[t])) {
			noun := checks[t].many
			if counts[t][reason] == 1 {
				noun = checks[t].one
			}
			parts = append(parts, fmt.Sprintf("%d %s (%s)", counts[t][reason], noun, reason))
		}
	}
	return strings.Join(parts, ", ")
}
