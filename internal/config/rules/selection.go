package rules

import (
	"slices"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/config/graph"
	"github.com/runcue/runcue/internal/diag"
)

// SelectionFilter returns a function that reports whether a finding is relevant to deploying the resources with the given sorted keys.
// A finding is relevant if it is about one of them or about the whole fleet.
// It is also relevant if it is reported on another resource but involves a selected one.
func SelectionFilter(f *fleet.Fleet, g *graph.Graph, keys []string) func(diag.Diagnostic) bool {
	type finding struct{ rule, key string }
	shared := map[finding]bool{}
	named := map[string]bool{"": true}
	ids := map[addr.Address]bool{}
	for _, key := range keys {
		s := f.Resource(key)
		named[key] = true
		ids[byNumber(s.Address)] = true
		for _, e := range g.External(key) {
			named[e.To] = true
		}
		for _, caller := range g.Callers(key) {
			if kind.AsService(s.Written).GetDefaultUriDisabled() {
				shared[finding{"url-disabled", caller}] = true
			}
		}
	}
	for _, s := range f.Resources {
		shared[finding{"service-duplicate", s.Key}] = ids[byNumber(s.Address)]
	}
	for rule, found := range map[string][]clash{"schedule-duplicate": scheduleClashes(f), "subscription-duplicate": subscriptionClashes(f)} {
		for _, c := range found {
			later := finding{rule, c.later.Key}
			shared[later] = shared[later] || named[c.first.Key]
		}
	}
	for _, group := range g.Groups() {
		selected := slices.ContainsFunc(group, func(key string) bool { return named[key] })
		for _, key := range group {
			shared[finding{"depends-on-cycle", key}] = selected
		}
	}
	return func(d diag.Diagnostic) bool { return named[d.Service] || shared[finding{d.Rule, d.Service}] }
}

// byNumber makes two addresses equal if they differ only in how they name the project.
func byNumber(a addr.Address) addr.Address {
	a.Project = ""
	return a
}
