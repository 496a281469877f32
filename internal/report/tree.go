package report

import (
	"fmt"
	"strings"

	"github.com/runcue/runcue/internal/config/graph"
)

// Tree draws the resources as a text tree, with each resource above its dependencies.
// It expands each resource only once, so the output grows with the number of edges and not the number of paths.
func Tree(g *graph.Graph, keys []string, style Style) string {
	p := newPicture(g, keys)
	t := tree{style: style, states: map[*node]branchState{}}
	for _, root := range p.topFirst() {
		if t.states[root] != unplaced {
			continue
		}
		t.queue = []*node{root}
		for len(t.queue) > 0 {
			n := t.queue[0]
			t.queue = t.queue[1:]
			t.line(style.bold(n.label()), "", n, "")
			t.branches(n, "", 1)
		}
	}
	for i, members := range p.cycles {
		if i == 0 {
			t.WriteByte('\n')
		}
		labels := make([]string, len(members))
		for j, n := range members {
			labels[j] = n.label()
		}
		fmt.Fprintf(&t, "Cycle %d deploys together: %s\n", i+1, strings.Join(labels, ", "))
	}
	if lines := treeWaves(g, keys); len(lines) > 0 {
		fmt.Fprintf(&t, "\n%s\n", strings.Join(lines, "\n"))
	}
	return t.String()
}

// topFirst returns the selected resources, starting with the roots.
// A resource is a root if nothing outside its own cycle depends on it.
func (p picture) topFirst() []*node {
	// A cycle is represented by its first node.
	first := func(n *node) *node {
		if n.cycle > 0 {
			return p.cycles[n.cycle-1][0]
		}
		return n
	}
	needed := map[*node]bool{}
	for _, n := range p.nodes {
		for _, a := range n.arrows {
			if first(a.to) != first(n) {
				needed[first(a.to)] = true
			}
		}
	}
	var roots, rest []*node
	for _, n := range p.nodes {
		switch {
		case !n.selected:
		case !needed[first(n)]:
			roots = append(roots, n)
		default:
			rest = append(rest, n)
		}
	}
	return append(roots, rest...)
}

// A branchState says whether a node's dependencies have been drawn yet.
type branchState int

const (
	unplaced branchState = iota
	queued
	drawn
)

type tree struct {
	strings.Builder
	style  Style
	states map[*node]branchState
	queue  []*node // subtrees to continue at the left margin
}

// branches draws the dependencies of n. Beyond maxDepth, a chain continues at the left margin.
// Otherwise the total indentation would grow quadratically with the chain's length.
func (t *tree) branches(n *node, indent string, depth int) {
	const maxDepth = 8
	t.states[n] = drawn
	for i, a := range n.arrows {
		fork, stem := "├── ", "│   "
		if i == len(n.arrows)-1 {
			fork, stem = "└── ", "    "
		}
		start := t.style.dim(indent+fork) + a.to.label()
		switch state := t.states[a.to]; {
		case len(a.to.arrows) == 0:
			t.states[a.to] = drawn
			t.line(start, a.reason, a.to, "")
		case state == drawn:
			t.line(start, a.reason, a.to, "see above")
		case state == queued:
			t.line(start, a.reason, a.to, "see below")
		case depth < maxDepth:
			t.line(start, a.reason, a.to, "")
			t.branches(a.to, indent+stem, depth+1)
		default:
			t.states[a.to] = queued
			t.queue = append(t.queue, a.to)
			t.line(start, a.reason, a.to, "see below")
		}
	}
}

func (t *tree) line(start, reason string, n *node, elsewhere string) {
	var notes []string
	if n.cycle > 0 {
		notes = append(notes, fmt.Sprint("cycle ", n.cycle))
	}
	if elsewhere != "" {
		notes = append(notes, elsewhere)
	} else if n.self {
		notes = append(notes, "refers to itself")
	}
	t.WriteString(start)
	if reason != "" {
		t.WriteString("  " + t.style.cyan(reason))
	}
	if len(notes) > 0 {
		t.WriteString("  " + t.style.dim("["+strings.Join(notes, ", ")+"]"))
	}
	t.WriteByte('\n')
}
