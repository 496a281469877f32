// Package rules holds the offline checks of values: what Cloud Run would
// reject, what it would accept but should not, and what only shows across a
// fleet. It takes a compiled fleet and its graph and gives diagnostics. It does
// no I/O, and never checks a value that was left to the server.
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

// CheckCreate returns the errors that hold only if the resource is to be created.
// Check reports the same findings as warnings.
func CheckCreate(f *fleet.Fleet, s *fleet.Resource) diag.List {
	r := &run{fleet: f}
	r.subject(s).apply(createRules())
	for i := range r.found {
		r.found[i].Severity = diag.Error
	}
	return r.found
}

// CheckCanary returns the errors in a resource's canary that no other field has a part in.
func CheckCanary(f *fleet.Fleet, s *fleet.Resource) diag.List {
	r := &run{fleet: f}
	r.subject(s).apply([]rule{find(canaryRules(), "canary-values")})
	return r.found
}

// Summary returns one sentence on what the rule asks for, or "" for an unknown ID.
func Summary(id string) string { return find(all(), id).summary }

// A level says what a finding of a rule does.
type level int

const (
	warns  level = iota // a warning
	fails               // an error
	guards              // an error that cannot be skipped, since runcue itself relies on the rule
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

// anyKind makes a check that reads only what all kinds have in common.
func anyKind(run func(*subject)) check { return check{nil, run} }

// services makes a check of what is a service's own.
func services(run func(*subject, *runpb.Service)) check {
	return check{[]*kind.Kind{kind.Service}, func(s *subject) { run(s, kind.AsService(s.root)) }}
}

// jobs makes a check of what is a job's own.
func jobs(run func(*subject, *runpb.Job)) check {
	return check{[]*kind.Kind{kind.Job}, func(s *subject) { run(s, kind.AsJob(s.root)) }}
}

// only makes a check of what some kinds have in common.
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

	// Shared defaults give most resources the same values, so slow verdicts are kept.
	credentials  memo[[2]string, bool]
	keyProblems  memo[string, string]
	zoneIsKnown  memo[string, bool]
	pathProblems memo[[2]string, string]
	repositories memo[string, repository]
	// migrations holds the jobs with runOn, by the repositories of their main images. It is made on first use.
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

// A subject is the resource that a rule looks at, and where the rule reports to.
// The fleet as a whole and its external services are subjects without a root.
type subject struct {
	*run
	*fleet.Resource
	root       kind.Root // the payload
	workload   kind.Workload
	containers []container
	rule       rule
	// findings counts those of the current rule, by level.
	findings [guards + 1]int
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
		s.rule, s.findings = r, [guards + 1]int{}
		applies := r.check.kinds == nil || slices.Contains(r.check.kinds, s.Kind)
		if applies && !s.skippedBy(s.Resource) {
			r.check.run(s)
		}
	}
}

// skippedBy reports whether the fleet or the resource switches the current rule off.
func (s *subject) skippedBy(r *fleet.Resource) bool {
	return s.rule.level != guards && (slices.Contains(s.fleet.SkipRules, s.rule.id) || slices.Contains(r.SkipRules, s.rule.id))
}

// about returns a subject for the current rule to report on another resource.
func (s *subject) about(r *fleet.Resource) *subject {
	return &subject{run: s.run, Resource: r, rule: s.rule}
}

// reportf adds a finding of the current rule.
func (s *subject) reportf(path fieldpath.Path, format string, args ...any) {
	s.reportAs(s.rule.level, path, format, args...)
}

// reportAs is reportf for a rule that is less sure in some cases.
func (s *subject) reportAs(l level, path fieldpath.Path, format string, args ...any) {
	s.findings[l]++
	if !s.found.HasRoomFor(s.findings[l], s.rule.id, s.Key) {
		return
	}
	add := s.found.Errorf
	if l == warns {
		add = s.found.Warnf
	}
	add(s.rule.id, s.Source.Locate(path), s.Key, format, args...)
}

// blame picks, of the fields that clash, the first that the resource wrote
// itself. The others come from shared defaults that suit other resources well.
func (s *subject) blame(paths ...fieldpath.Path) fieldpath.Path {
	for _, path := range paths {
		// Locate places a missing field at the nearest one above it that the resource wrote.
		// No field is named "", so asking for that child tells whether the resource wrote its parent.
		own := s.Source.Locate(path.Child(""))
		parent := s.Source.Locate(path[:len(path)-1].Child(""))
		if own == s.Source.Locate(path) && own != parent {
			return path
		}
	}
	return paths[0]
}

// at makes a path from field names and indexes. Items go by index, since two may have one name.
func at(format string, args ...any) fieldpath.Path { return fieldpath.Of(fmt.Sprintf(format, args...)) }

// inWorkload is at for a field of the workload.
func (s *subject) inWorkload(format string, args ...any) fieldpath.Path {
	return s.Kind.WorkloadPath(at(format, args...)...)
}

// show quotes a malformed value, which may be anything that landed in the wrong field.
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

// repeats returns the index of each item whose key an earlier item has. An empty key is no key.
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

// mapped returns f of each item.
func mapped[T any](items []T, f func(T) string) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = f(item)
	}
	return texts
}
