package meaning

import (
	"slices"

	"github.com/runcue/runcue/internal/api/fieldpath"
)

// Touches reports whether any of the differences is at or below the path.
func Touches(diffs []Difference, path fieldpath.Path) bool {
	return slices.ContainsFunc(diffs, func(d Difference) bool { return path.Covers(d.Path) })
}

// Without returns the differences that are not at or below any of the paths.
func Without(diffs []Difference, paths ...fieldpath.Path) []Difference {
	return slices.DeleteFunc(slices.Clone(diffs), func(d Difference) bool { return fieldpath.Set(paths).Covers(d.Path) })
}
