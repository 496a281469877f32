package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/runcue/runcue/internal/config/graph"
)

// Mermaid draws the selected resources and their direct dependencies as a Mermaid flowchart, without a code fence.
// Resources that are not in keys have a dashed outline. Edges that come only from dependsOn are dotted.
func Mermaid(g *graph.Graph, keys []string) string {
	p := newPicture(g, keys)
	ids := mermaidIDs(p.nodes)
	return p.draw(notation{
		start: "flowchart LR\n", boxEnd: "end",
		boxStart: func(id, title string) []string { return []string{"subgraph " + id + " [" + mermaidText(title) + "]"} },
		node: func(n *node) []string {
			lines := []string{ids[n] + "[" + mermaidText(n.label()) + "]"}
			if !n.selected {
				lines = append(lines, "style "+ids[n]+" stroke-dasharray: 4")
			}
			return lines
		},
		arrow: func(from *node, a arrow) string {
			link := "-.->"
			if a.byURL {
				link = "-->"
			}
			return fmt.Sprintf("%s %s|%s| %s", ids[from], link, mermaidText(a.reason), ids[a.to])
		},
	})
}

// mermaidIDs derives an identifier for each node from its key.
// The prefix stops Mermaid from reading a service called "end" or "style" as a keyword.
func mermaidIDs(nodes []*node) map[*node]string {
	ids, taken := map[*node]string{}, map[string]bool{}
	for i, n := range nodes {
		id := "s_" + strings.Map(func(r rune) rune {
			if r <= unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
				return r
			}
			return '_'
		}, n.key)
		if taken[id] {
			id = fmt.Sprint("n", i)
		}
		ids[n], taken[id] = id, true
	}
	return ids
}

// mermaidText quotes a label. Characters that may be special in Mermaid, HTML or Markdown are written as entities.
func mermaidText(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" .,-_()/", r) {
			b.WriteRune(r)
		} else {
			fmt.Fprintf(&b, "#%d;", r)
		}
	}
	return `"` + b.String() + `"`
}

// DOT draws the same diagram as Mermaid, in the Graphviz language.
func DOT(g *graph.Graph, keys []string) string {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")
	quote := func(text string) string { return `"` + escape.Replace(text) + `"` }
	return newPicture(g, keys).draw(notation{
		start: "digraph fleet {\n  rankdir=LR;\n  node [shape=box];\n", end: "}\n",
		boxStart: func(id, title string) []string {
			return []string{"subgraph cluster_" + strings.TrimPrefix(id, "cycle") + " {", "  label=" + quote(title) + ";"}
		},
		boxEnd: "}",
		node: func(n *node) []string {
			if n.selected {
				return []string{quote(n.label()) + ";"}
			}
			return []string{quote(n.label()) + " [style=dashed];"}
		},
		arrow: func(from *node, a arrow) string {
			style := ", style=dotted"
			if a.byURL {
				style = ""
			}
			return fmt.Sprintf("%s -> %s [label=%s%s];", quote(from.label()), quote(a.to.label()), quote(a.reason), style)
		},
	})
}

// A notation is the syntax of one diagram language.
type notation struct {
	start, end string
	// A box surrounds a cycle or a wave.
	boxStart func(id, title string) []string
	boxEnd   string
	node     func(*node) []string
	arrow    func(from *node, a arrow) string
}

func (p picture) draw(in notation) string {
	var b strings.Builder
	write := func(indent string, lines ...string) {
		for _, line := range lines {
			b.WriteString(indent + line + "\n")
		}
	}
	write("  ", p.nodesOf(0, in)...)
	for _, wave := range slices.Sorted(maps.Keys(p.waves)) {
		write("  ", in.box(fmt.Sprint("wave", wave), p.waves[wave], p.nodesOf(wave, in))...)
	}
	for _, n := range p.nodes {
		for _, a := range n.arrows {
			write("  ", in.arrow(n, a))
		}
	}
	return in.start + b.String() + in.end
}

// nodesOf returns the lines that declare the nodes of a wave, with a box around each cycle.
func (p picture) nodesOf(wave int, in notation) []string {
	var lines []string
	for _, n := range p.nodes {
		if n.wave == wave && n.cycle == 0 {
			lines = append(lines, in.node(n)...)
		}
	}
	for i, members := range p.cycles {
		if members[0].wave != wave {
			continue
		}
		var inside []string
		for _, n := range members {
			inside = append(inside, in.node(n)...)
		}
		lines = append(lines, in.box(fmt.Sprint("cycle", i+1), fmt.Sprint("cycle ", i+1), inside)...)
	}
	return lines
}

func (in notation) box(id, title string, inside []string) []string {
	lines := in.boxStart(id, title)
	for _, line := range inside {
		lines = append(lines, "  "+line)
	}
	return append(lines, in.boxEnd)
}
