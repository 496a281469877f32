package knative

import (
	"slices"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/convert/document"
)

// A leftover is a value that no row has taken.
type leftover struct {
	path fieldpath.Path
	node *document.Node
}

// leftovers returns what remains of a mapping at the path once the rows have
// taken their values from the given side. It looks inside the mappings that
// rows lead through, and passes over what is empty.
func leftovers(n *document.Node, path fieldpath.Path, rows []row, side func(row) fieldpath.Path) []leftover {
	var found []leftover
	for _, f := range n.Fields {
		below := path.Child(f.Key)
		onTheWay := slices.ContainsFunc(rows, func(r row) bool { return len(side(r)) > len(below) && below.Covers(side(r)) })
		if onTheWay && f.Value.Is(document.Map) {
			found = append(found, leftovers(f.Value, below, rows, side)...)
		} else if !f.Value.IsEmpty() {
			found = append(found, leftover{below, f.Value})
		}
	}
	return found
}
