// Package rules checks the values in a compiled fleet offline. It reports values that Cloud Run would reject, values
// that it would accept but that are probably wrong, and problems that involve several resources. It does no I/O, and
// never checks a value that is left to the server's default.
package rules

import (
	"fmt"
	"slices"
	"strconv"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/config/graph"
	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/secret"
)

// Check runs every rule that is not skipped, and returns the findings in file order.
func Check(f *fleet.Fleet, g *graph.Graph) diag.List {
	r := &run{fleet: f, graph: g}
	whole := &subject{run: r, Resource: &fleet.Resource{Own: fleet.Own{SkipRules: f.SkipRules}, Source: f.Source}}
	whole.apply(append(fleetRules(), skipRule()))
	for _, e := range f.External {
		external := &subject{run: r, Resource: &fleet.Resource{Key: e.Key, Address: e.Address, Source: e.Source}}
		external.apply(addressRules())
	}
	rules := resourceRules()
	for _, s := range f.Resources {
		r.subject(s).apply(rules)
	}
	return r.found.Sorted()
}

// CheckCreate returns the errors that apply only when the resource is being created. Check reports the same findings as warnings.
func CheckCreate(f *fleet.Fleet, s *fleet.Resource) diag.List {
	r := &run{fleet: f}
	r.subject(s).apply(createRules())
	for i := range r.found {
		r.found[i].Severity = diag.Error
	}
	return r.found
}

// CheckCanary returns the errors in a resource's canary settings that do not involve any other field.
func CheckCanary(f *fleet.Fleet, s *fleet.Resource) diag.List {
	r := &run{fleet: f}
	r.subject(s).apply([]rule{find(canaryRules(), "canary-values")})
	return r.found
}

// Summary returns a short description of what the rule requires, or "" for an unknown ID.
func Summary(id string) string { return find(all(), id).summary }

// A level is the severity of a rule's findings.
type level int

const (
	levelWarning  level = iota // a warning
	levelError                 // an error
	levelRequired              // an error that cannot be skipped, since runcue itself relies on the rule
)

// A rule is one row of the table. Its ID is public and never changes.
type rule struct {
	id      string
	level   level
	check   check
	summary string // Markdown
}

// A check is the code of a rule, and the kinds that it applies to.
type check struct {
	kinds []*kind.Kind // nil for all
	run   func(*subject)
}

// anyKind returns a check that applies to every kind.
func anyKind(run func(*subject)) check { return check{nil, run} }

// services returns a check that applies only to services.
func services(run func(*subject, *runpb.Service)) check {
	return check{[]*kind.Kind{kind.Service}, func(s *subject) { run(s, kind.AsService(s.root)) }}
}

// jobs returns a check that applies only to jobs.
func jobs(run func(*subject, *runpb.Job)) check {
	return check{[]*kind.Kind{kind.Job}, func(s *subject) { run(s, kind.AsJob(s.root)) }}
}

// only returns a check that applies to the given kinds.
func only(run func(*subject), kinds ...*kind.Kind) check { return check{kinds, run} }

func find(rules []rule, id string) rule {
	if i := slices.IndexFunc(rules, func(r rule) bool { return r.id == id }); i >= 0 {
		return rules[i]
	}
	return rule{}
}

// A run is one pass over a fleet.
type run struct {
	fleet *fleet.Fleet
	graph *graph.Graph
	found diag.List

	// Shared defaults give most resources the same values, so the results of slow checks are cached.
	credentials  memo[[2]string, bool]
	keyProblems  memo[string, string]
	zoneIsKnown  memo[string, bool]
	pathProblems memo[[2]string, string]
	repositories memo[string, repository]
	// migrations indexes the jobs with runOn by the repository of their main image. It is built on first use.
	migrations map[repository][]migration
}

type memo[K comparable, V any] map[K]V

func (m *memo[K, V]) of(key K, compute func() V) V {
	if *m == nil {
		*m = memo[K, V]{}
	}
	value, known := (*m)[key]
	if !known {
		value = compute()
		(*m)[key] = value
	}
	return value
}

// A subject is the resource that a rule checks and reports on.
// The whole fleet and each external service are also subjects, with a nil root.
type subject struct {
	*run
	*fleet.Resource
	root       kind.Root // the payload
	workload   kind.Workload
	containers []container
	rule       rule
	// findings counts the current rule's findings, by level.
	findings [levelRequired + 1]int
}

func (r *run) subject(resource *fleet.Resource) *subject {
	root := resource.Payload()
	s := &subject{run: r, Resource: resource, root: root, workload: kind.WorkloadOf(root)}
	for i, c := range s.workload.GetContainers() {
		s.containers = append(s.containers, newContainer(s.Kind, c, i))
	}
	return s
}

func (s *subject) apply(rules []rule) {
	for _, r := range rules {
		s.rule, s.findings = r, [levelRequired + 1]int{}
		applies := r.check.kinds == nil || slices.Contains(r.check.kinds, s.Kind)
		if applies && !s.skippedBy(s.Resource) {
			r.check.run(s)
		}
	}
}

// skippedBy reports whether the fleet or the resource switches the current rule off.
func (s *subject) skippedBy(r *fleet.Resource) bool {
	return s.rule.level != levelRequired && (slices.Contains(s.fleet.SkipRules, s.rule.id) || slices.Contains(r.SkipRules, s.rule.id))
}

// about returns a subject for the current rule to report on another resource.
func (s *subject) about(r *fleet.Resource) *subject {
	return &subject{run: s.run, Resource: r, rule: s.rule}
}

// reportf adds a finding of the current rule.
func (s *subject) reportf(path fieldpath.Path, format string, args ...any) {
	s.reportAs(s.rule.level, path, format, args...)
}

// reportAs is like reportf, but overrides the rule's level.
func (s *subject) reportAs(l level, path fieldpath.Path, format string, args ...any) {
	s.findings[l]++
	if !s.found.WithinLimit(s.findings[l], s.rule.id, s.Key) {
		return
	}
	add := s.found.Errorf
	if l == levelWarning {
		add = s.found.Warnf
	}
	add(s.rule.id, s.Source.Locate(path), s.Key, format, args...)
}

// blame chooses which of the conflicting fields to report.
// It returns the first that the resource itself declares, because the others come from shared defaults that work for other resources.
func (s *subject) blame(paths ...fieldpath.Path) fieldpath.Path {
	for _, path := range paths {
		// Locate falls back to the nearest ancestor that the resource declares.
		// No field is named "", so locating that child shows whether the resource declares its parent.
		own := s.Source.Locate(path.Child(""))
		parent := s.Source.Locate(path[:len(path)-1].Child(""))
		if own == s.Source.Locate(path) && own != parent {
			return path
		}
	}
	return paths[0]
}

// at builds a path from field names and indexes. List items are identified by index, because two items may have the same name.
func at(format string, args ...any) fieldpath.Path { return fieldpath.Of(fmt.Sprintf(format, args...)) }

// inWorkload is like at, but relative to the workload.
func (s *subject) inWorkload(format string, args ...any) fieldpath.Path {
	return s.Kind.WorkloadPath(at(format, args...)...)
}

// show quotes a malformed value for a message. The value may be anything, so show hides credentials and truncates long text.
func show(value string) string {
	const limit = 120
	if secret.InValue(value) {
		return "(hidden)"
	}
	if runes := []rune(value); len(runes) > limit {
		value = string(runes[:limit]) + "..."
	}
	return strconv.Quote(value)
}

// repeats returns the indexes of the items whose key duplicates an earlier item's. It ignores empty keys.
func repeats[T any](items []T, key func(T) string) []int {
	var found []int
	seen := map[string]bool{}
	for i, item := range items {
		k := key(item)
		if seen[k] {
			found = append(found, i)
		}
		seen[k] = k != ""
	}
	return found
}

// mapped returns the result of applying f to each item.
func mapped[T any](items []T, f func(T) string) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = f(item)
	}
	return texts
}
