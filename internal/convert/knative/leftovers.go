package knative

import (
	"iter"
	"slices"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/convert/document"
)

// leftovers yields what remains of a mapping at the path once the rows have
// taken their values from the given side. It looks inside the mappings that
// rows lead through, and passes over what is empty.
func leftovers(n *document.Node, path fieldpath.Path, rows []row, side func(row) fieldpath.Path) iter.Seq2[fieldpath.Path, *document.Node] {
	return func(yield func(fieldpath.Path, *document.Node) bool) {
		for _, f := range n.Fields {
			below := path.Child(f.Key)
			onTheWay := slices.ContainsFunc(rows, func(r row) bool { return len(side(r)) > len(below) && below.Covers(side(r)) })
			if onTheWay && f.Value.Is(document.Map) {
				for p, inner := range leftovers(f.Value, below, rows, side) {
					if !yield(p, inner) {
						return
					}
				}
			} else if !f.Value.IsEmpty() && !yield(below, f.Value) {
				return
			}
		}
	}
}
