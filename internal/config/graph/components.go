package graph

import "slices"

// Components returns the strongly connected components of a graph. keys lists the nodes, and next returns a node's successors.
// Edges to other nodes are ignored. Each component is sorted, and comes after every component that it has an edge to.
//
// This is Tarjan's algorithm, with its own stack in place of recursion.
func Components(keys []string, next func(string) []string) [][]string {
	type vertex struct {
		key        string
		pending    []string // the edges not yet followed
		order, low int      // Tarjan's index (0 until visited) and lowlink
		closed     bool     // already assigned to a component
	}
	vertices := make(map[string]*vertex, len(keys))
	for _, key := range keys {
		vertices[key] = &vertex{key: key}
	}

	var (
		components [][]string
		path, open []*vertex
		reached    int
	)
	enter := func(v *vertex) {
		reached++
		v.order, v.low = reached, reached
		v.pending = next(v.key)
		path = append(path, v)
		open = append(open, v)
	}
	leave := func(v *vertex) {
		path = path[:len(path)-1]
		if v.low < v.order {
			parent := path[len(path)-1]
			parent.low = min(parent.low, v.low)
			return
		}
		var component []string
		for !v.closed {
			last := open[len(open)-1]
			open = open[:len(open)-1]
			last.closed = true
			component = append(component, last.key)
		}
		slices.Sort(component)
		components = append(components, component)
	}

	for _, key := range keys {
		if v := vertices[key]; v.order == 0 {
			enter(v)
		}
		for len(path) > 0 {
			v := path[len(path)-1]
			if len(v.pending) == 0 {
				leave(v)
				continue
			}
			w := vertices[v.pending[0]]
			v.pending = v.pending[1:]
			switch {
			case w == nil || w.closed:
			case w.order == 0:
				enter(w)
			default:
				v.low = min(v.low, w.order)
			}
		}
	}
	return components
}
