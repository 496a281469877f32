package report

import (
	"fmt"
	"strings"

	"github.com/runcue/runcue/internal/config/graph"
)

// Tree draws the services as text, each above what it depends on. It spells out
// a service's dependencies once, so it has a line for each edge and not for each path.
func Tree(g *graph.Graph, keys []string, style Style) string {
	p := newPicture(g, keys)
	t := tree{style: style, placed: map[*node]bool{}, drawn: map[*node]bool{}}
	for _, root := range p.topFirst() {
		if t.placed[root] {
			continue
		}
		t.placed[root] = true
		for t.queue = []*node{root}; len(t.queue) > 0; t.queue = t.queue[1:] {
			n := t.queue[0]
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
	return t.String()
}

// topFirst returns the chosen services, starting with those that nothing
// outside their own cycle depends on.
func (p picture) topFirst() []*node {
	// A cycle's first node stands for all of it.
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
		case !n.chosen:
		case !needed[first(n)]:
			roots = append(roots, n)
		default:
			rest = append(rest, n)
		}
	}
	return append(roots, rest...)
}

type tree struct {
	strings.Builder
	style  Style
	placed map[*node]bool // its dependencies are drawn or queued
	drawn  map[*node]bool
	queue  []*node // continued at the margin
}

// branches draws what n depends on. Beyond maxDepth a chain continues at the
// margin, or the indentation alone would grow with the square of its length.
func (t *tree) branches(n *node, indent string, depth int) {
	const maxDepth = 8
	t.drawn[n] = true
	for i, a := range n.arrows {
		fork, stem := "├── ", "│   "
		if i == len(n.arrows)-1 {
			fork, stem = "└── ", "    "
		}
		descend := !t.placed[a.to] && depth < maxDepth
		if !t.placed[a.to] && !descend && len(a.to.arrows) > 0 {
			t.queue = append(t.queue, a.to)
		}
		t.placed[a.to] = true

		elsewhere := ""
		switch {
		case descend || len(a.to.arrows) == 0:
		case t.drawn[a.to]:
			elsewhere = "see above"
		default:
			elsewhere = "see below"
		}
		t.line(t.style.dim(indent+fork)+a.to.label(), a.reason, a.to, elsewhere)
		if descend {
			t.branches(a.to, indent+stem, depth+1)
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
