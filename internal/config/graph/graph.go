// Package graph finds the dependencies between a fleet's resources. It computes the edges with their reasons, the
// cycles, and a deployment order. It reports no errors. Package rules reports cycles and unknown keys.
package graph

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/config/fleet"
)

// A Ref is a field of a resource that refers to a service's host.
type Ref struct {
	Path fieldpath.Path
	Tag  string // the traffic tag, if the host belongs to a tag
}

// An Edge says why the resource From needs the resource To.
type Edge struct {
	From, To  string
	Refs      []Ref // sorted by path
	DependsOn bool  // From lists To in dependsOn
}

// A Graph holds the edges of one fleet. It is safe for concurrent use, and the
// slices that it returns must not be modified.
type Graph struct {
	// dependants returns the reverse of DependsOn. Few commands need it, so it is computed on demand.
	dependants func() map[string][]string
	keys       []string
	nodes      map[string]node
	waves      []fleet.Wave
	placements map[string]Placement
}

type node struct {
	kind               *kind.Kind
	edges, external    []Edge
	self               []Ref
	dependsOn, callers []string
}

// Build finds the edges, in time that is linear in the size of the fleet.
func Build(f *fleet.Fleet) *Graph {
	g := &Graph{keys: f.Keys(), nodes: make(map[string]node, len(f.Resources))}
	targets := index(f)
	for _, s := range f.Resources {
		g.nodes[s.Key] = targets.link(s)
	}
	for _, key := range g.keys {
		for _, e := range g.nodes[key].edges {
			if len(e.Refs) > 0 {
				callee := g.nodes[e.To]
				callee.callers = append(callee.callers, key)
				g.nodes[e.To] = callee
			}
		}
	}
	g.putJobsFirst()
	g.placeInWaves(f)
	g.dependants = sync.OnceValue(g.findDependants)
	return g
}

// putJobsFirst breaks each cycle that passes through a job or a worker pool.
// Within a cycle, a job or a pool waits only for its explicit dependsOn, and not for services whose URLs it merely references.
func (g *Graph) putJobsFirst() {
	for _, group := range g.Groups() {
		for _, key := range group {
			if g.Kind(key) == kind.Service {
				continue
			}
			n := g.nodes[key]
			n.dependsOn = nil
			for _, e := range n.edges {
				if _, onCycle := slices.BinarySearch(group, e.To); e.DependsOn || !onCycle {
					n.dependsOn = append(n.dependsOn, e.To)
				}
			}
			g.nodes[key] = n
		}
	}
}

// Kind returns the kind of the resource.
func (g *Graph) Kind(key string) *kind.Kind { return g.nodes[key].kind }

// Edges returns the edges to the fleet's other resources, sorted by target.
func (g *Graph) Edges(key string) []Edge { return g.nodes[key].edges }

// External returns the edges to external services, sorted by target.
func (g *Graph) External(key string) []Edge { return g.nodes[key].external }

// DependsOn returns the targets of Edges that the resource waits for.
func (g *Graph) DependsOn(key string) []string { return g.nodes[key].dependsOn }

// Callers returns the other resources that refer to the service's URL, sorted.
func (g *Graph) Callers(key string) []string { return g.nodes[key].callers }

// SelfRefs returns the fields in which the service refers to its own host.
func (g *Graph) SelfRefs(key string) []Ref { return g.nodes[key].self }

// RefersToSelf reports whether the service refers to its own host.
func (g *Graph) RefersToSelf(key string) bool { return len(g.SelfRefs(key)) > 0 }

// Referrers returns the service's Callers, followed by the service itself if it refers to its own URL.
func (g *Graph) Referrers(key string) []string {
	if g.RefersToSelf(key) {
		return append(slices.Clone(g.Callers(key)), key)
	}
	return g.Callers(key)
}

// Groups partitions the resources into sorted groups. A group is a single resource or a dependency cycle.
// Each group comes after the groups that it depends on.
func (g *Graph) Groups() [][]string { return Components(g.keys, g.DependsOn) }

// Closure returns the keys and their transitive dependencies, sorted.
func (g *Graph) Closure(keys []string) []string { return reachable(keys, g.DependsOn) }

// Dependants returns the key and every resource that transitively depends on it, sorted.
func (g *Graph) Dependants(key string) []string {
	return reachable([]string{key}, func(key string) []string { return g.dependants()[key] })
}

func (g *Graph) findDependants() map[string][]string {
	dependants := map[string][]string{}
	for _, key := range g.keys {
		for _, dependency := range g.DependsOn(key) {
			dependants[dependency] = append(dependants[dependency], key)
		}
	}
	return dependants
}

func reachable(keys []string, next func(string) []string) []string {
	seen := make(map[string]bool, len(keys))
	queue := slices.Clone(keys)
	for len(queue) > 0 {
		key := queue[0]
		queue = queue[1:]
		if !seen[key] {
			seen[key] = true
			queue = append(queue, next(key)...)
		}
	}
	return slices.Sorted(maps.Keys(seen))
}

// A target is the destination of an edge. An external service may have the same key as a service.
type target struct {
	key      string
	external bool
}

type targets struct{ byHost, byKey map[string]target }

// index indexes the fleet's targets by host and by key. A service overrides an external service with the same host or key.
func index(f *fleet.Fleet) targets {
	size := len(f.Resources) + len(f.External)
	ts := targets{make(map[string]target, size), make(map[string]target, size)}
	add := func(t target, a addr.Address) {
		ts.byKey[t.key] = t
		if a.Kind == kind.Service {
			ts.byHost[strings.ToLower(a.Host())] = t
		}
	}
	for _, e := range f.External {
		add(target{e.Key, true}, e.Address)
	}
	for _, s := range f.Resources {
		add(target{s.Key, false}, s.Address)
	}
	return ts
}

// resolve returns the target and the traffic tag that a mention refers to.
func (ts targets) resolve(m Mention) (t target, tag string, ok bool) {
	// The apparent tag may be the start of a service name that contains three hyphens.
	if t, ok := ts.byHost[m.Tag+addr.TagSeparator+m.Host]; ok {
		return t, "", true
	}
	t, ok = ts.byHost[m.Host]
	return t, m.Tag, ok
}

// link builds the node for s, with its outgoing edges.
func (ts targets) link(s *fleet.Resource) node {
	edges := map[target]Edge{}
	for _, m := range mentions(s.Written, s.Own) {
		if t, tag, ok := ts.resolve(m); ok {
			e := edges[t]
			e.Refs = append(e.Refs, Ref{m.Path, tag})
			edges[t] = e
		}
	}
	for _, key := range s.DependsOn {
		if t, ok := ts.byKey[key]; ok {
			e := edges[t]
			e.DependsOn = true
			edges[t] = e
		}
	}

	n := node{kind: s.Kind}
	byKey := func(a, b target) int { return strings.Compare(a.key, b.key) }
	for _, t := range slices.SortedFunc(maps.Keys(edges), byKey) {
		e := edges[t]
		e.From, e.To = s.Key, t.key
		switch {
		case t.external:
			n.external = append(n.external, e)
		case t.key == s.Key:
			n.self = e.Refs
		default:
			n.edges = append(n.edges, e)
			n.dependsOn = append(n.dependsOn, t.key)
		}
	}
	return n
}
