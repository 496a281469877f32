package knative

import (
	"slices"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/convert/document"
)

// An unmappedField is a value that no row has consumed.
type unmappedField struct {
	path fieldpath.Path
	node *document.Node
}

// unmappedFields returns the non-empty values that remain in the mapping at path after the rows have consumed theirs.
// side selects a row's Knative or v2 path. It descends into the mappings that a row's path passes through.
func unmappedFields(n *document.Node, path fieldpath.Path, rows []row, side func(row) fieldpath.Path) []unmappedField {
	var found []unmappedField
	for _, f := range n.Fields {
		below := path.Child(f.Key)
		onTheWay := slices.ContainsFunc(rows, func(r row) bool { return len(side(r)) > len(below) && below.Covers(side(r)) })
		if onTheWay && f.Value.Is(document.Map) {
			found = append(found, unmappedFields(f.Value, below, rows, side)...)
		} else if !f.Value.IsEmpty() {
			found = append(found, unmappedField{below, f.Value})
		}
	}
	return found
}
