package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/config/graph"
)

// A picture is the part of a graph to draw: the selected resources, their edges, and the targets of those edges.
type picture struct {
	nodes  []*node        // the selected resources come first, in the order given
	cycles [][]*node      // each with at least two nodes
	waves  map[int]string // the title of each wave that has a node
}

type node struct {
	key      string
	kind     *kind.Kind
	external bool
	selected bool
	self     bool // whether the resource refers to its own URL
	cycle    int  // the number of its cycle, from 1; 0 if it is in none
	wave     int  // 0 for an external service, and if the fleet has no waves
	arrows   []arrow
}

type arrow struct {
	to     *node
	reason string
	byURL  bool // false if the edge comes only from dependsOn
}

func (n *node) label() string {
	if n.external {
		return Plain(n.key) + " (external)"
	}
	return Plain(n.key) + kindSuffix(n.kind)
}

func newPicture(g *graph.Graph, keys []string) picture {
	type id struct {
		key      string
		external bool
	}
	var p picture
	byID := map[id]*node{}
	nodeFor := func(key string, external bool) *node {
		n := byID[id{key, external}]
		if n == nil {
			n = &node{key: key, kind: g.Kind(key), external: external}
			byID[id{key, external}] = n
			p.nodes = append(p.nodes, n)
		}
		return n
	}
	for _, key := range keys {
		n := nodeFor(key, false)
		n.selected, n.self = true, g.RefersToSelf(key)
	}
	for _, n := range slices.Clone(p.nodes) {
		for _, e := range g.Edges(n.key) {
			n.arrows = append(n.arrows, arrow{nodeFor(e.To, false), reason(e), len(e.Refs) > 0})
		}
		for _, e := range g.External(n.key) {
			n.arrows = append(n.arrows, arrow{nodeFor(e.To, true), reason(e), len(e.Refs) > 0})
		}
	}
	p.placeInWaves(g)
	for _, group := range g.Groups() {
		var members []*node
		for _, key := range group {
			if n := byID[id{key, false}]; n != nil {
				members = append(members, n)
			}
		}
		if len(members) > 1 {
			p.cycles = append(p.cycles, members)
			for _, n := range members {
				n.cycle = len(p.cycles)
			}
		}
	}
	return p
}

func (p *picture) placeInWaves(g *graph.Graph) {
	p.waves = map[int]string{}
	for _, n := range p.nodes {
		if wave := g.Placement(n.key).Wave; wave > 0 && !n.external {
			n.wave, p.waves[wave] = wave, waveTitle(g, wave)
		}
	}
}

// reason lists the fields that cause the edge, as in "env.API (tag blue), dependsOn".
func reason(e graph.Edge) string {
	const most = 3
	var parts []string
	for _, ref := range e.Refs {
		part := withinContainer(ref.Path).String()
		if ref.Tag != "" {
			part += " (tag " + ref.Tag + ")"
		}
		parts = append(parts, part)
	}
	slices.Sort(parts)
	parts = slices.Compact(parts)
	if len(parts) > most {
		parts = append(parts[:most-1], fmt.Sprintf("%d more", len(parts)-most+1))
	}
	if e.DependsOn {
		parts = append(parts, "dependsOn")
	}
	return Plain(strings.Join(parts, ", "))
}

// withinContainer returns the path relative to its container. It returns other paths unchanged.
func withinContainer(path fieldpath.Path) fieldpath.Path {
	for _, k := range kind.All {
		container := k.ContainerPath(fieldpath.Any)
		if len(path) > len(container) && container.Matches(path[:len(container)]) {
			return path[len(container):]
		}
	}
	return path
}
