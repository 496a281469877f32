package report

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/runcue/runcue/internal/graph"
)

// Mermaid draws the services, their edges and what those end at as a Mermaid
// flowchart, without a code fence. Whatever is not among the keys has a dashed
// outline, and an edge from dependsOn alone is dotted.
func Mermaid(g *graph.Graph, keys []string) string {
	p := newPicture(g, keys)
	ids := mermaidIDs(p.nodes)
	var b strings.Builder
	b.WriteString("flowchart LR\n")
	declare := func(indent string, n *node) {
		fmt.Fprintf(&b, "%s%s[%s]\n", indent, ids[n], mermaidText(n.label()))
		if !n.chosen {
			fmt.Fprintf(&b, "%sstyle %s stroke-dasharray: 4\n", indent, ids[n])
		}
	}
	for _, n := range p.nodes {
		if n.cycle == 0 {
			declare("  ", n)
		}
	}
	for i, members := range p.cycles {
		fmt.Fprintf(&b, "  subgraph cycle%d [\"cycle %[1]d\"]\n", i+1)
		for _, n := range members {
			declare("    ", n)
		}
		b.WriteString("  end\n")
	}
	for _, n := range p.nodes {
		for _, a := range n.arrows {
			link := "-.->"
			if a.byURL {
				link = "-->"
			}
			fmt.Fprintf(&b, "  %s %s|%s| %s\n", ids[n], link, mermaidText(a.reason), ids[a.to])
		}
	}
	return b.String()
}

// mermaidIDs gives each node an identifier like its key. The prefix keeps a
// service called "end" or "style" from being read as a keyword.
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

// mermaidText quotes a label. Anything that Mermaid, HTML or Markdown could act on becomes an entity.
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

// DOT draws the same picture as Mermaid, for Graphviz.
func DOT(g *graph.Graph, keys []string) string {
	p := newPicture(g, keys)
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")
	quote := func(text string) string { return `"` + escape.Replace(text) + `"` }
	var b strings.Builder
	b.WriteString("digraph fleet {\n  rankdir=LR;\n  node [shape=box];\n")
	declare := func(indent string, n *node) {
		style := " [style=dashed]"
		if n.chosen {
			style = ""
		}
		fmt.Fprintf(&b, "%s%s%s;\n", indent, quote(n.label()), style)
	}
	for _, n := range p.nodes {
		if n.cycle == 0 {
			declare("  ", n)
		}
	}
	for i, members := range p.cycles {
		fmt.Fprintf(&b, "  subgraph cluster_%d {\n    label=\"cycle %[1]d\";\n", i+1)
		for _, n := range members {
			declare("    ", n)
		}
		b.WriteString("  }\n")
	}
	for _, n := range p.nodes {
		for _, a := range n.arrows {
			style := ", style=dotted"
			if a.byURL {
				style = ""
			}
			fmt.Fprintf(&b, "  %s -> %s [label=%s%s];\n", quote(n.label()), quote(a.to.label()), quote(a.reason), style)
		}
	}
	b.WriteString("}\n")
	return b.String()
}
