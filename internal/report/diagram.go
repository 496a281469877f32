package report

import (
	"fmt"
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
		start: "flowchart LR\n", cycleStart: `subgraph cycle%d ["cycle %[1]d"]`, cycleEnd: "end",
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
		cycleStart: "subgraph cluster_%d {\n    label=\"cycle %[1]d\";", cycleEnd: "}",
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
	start, end           string
	cycleStart, cycleEnd string // cycleStart is a format string that takes the cycle's number
	node                 func(*node) []string
	arrow                func(from *node, a arrow) string
}

func (p picture) draw(in notation) string {
	var b strings.Builder
	write := func(indent string, lines ...string) {
		for _, line := range lines {
			b.WriteString(indent + line + "\n")
		}
	}
	for _, n := range p.nodes {
		if n.cycle == 0 {
			write("  ", in.node(n)...)
		}
	}
	for i, members := range p.cycles {
		write("  ", fmt.Sprintf(in.cycleStart, i+1))
		for _, n := range members {
			write("    ", in.node(n)...)
		}
		write("  ", in.cycleEnd)
	}
	for _, n := range p.nodes {
		for _, a := range n.arrows {
			write("  ", in.arrow(n, a))
		}
	}
	return in.start + b.String() + in.end
}
