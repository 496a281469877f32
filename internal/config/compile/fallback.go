package compile

import (
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/token"

	"github.com/runcue/runcue/internal/diag"
)

// checkFallbacks warns about a reference such as services.typo in one alternative of a disjunction, because CUE
// silently drops that alternative. It skips keys that appear elsewhere in the package, since a conditionally declared
// key may be missing on purpose.
func (r *reader) checkFallbacks() {
	for _, reference := range r.files.alternatives() {
		chain := selectors(reference)
		collection, key := chain[0], chain[1]
		resources := lookup(r.root, collection)
		if !lookup(resources, key).Exists() && !r.files.labels()[key] {
			r.diags.Warnf(checkReference, r.files.pos(reference.Pos()), "",
				"%s has no key %q, so CUE takes another alternative here%s", collection, key, diag.DidYouMean(key, labels(resources)))
		}
	}
}

// findAlternatives returns the references of the form COLLECTION.KEY that appear in a disjunction.
func findAlternatives(files []*ast.File) []*ast.SelectorExpr {
	var found []*ast.SelectorExpr
	note := func(n ast.Node) bool {
		if reference, ok := n.(*ast.SelectorExpr); ok && namesCollection(reference.X) && len(selectors(reference)) == 2 {
			found = append(found, reference)
		}
		return true
	}
	for _, file := range files {
		ast.Walk(file, func(n ast.Node) bool {
			if binary, ok := n.(*ast.BinaryExpr); ok && binary.Op == token.OR {
				ast.Walk(binary, note, nil)
				return false
			}
			return true
		}, nil)
	}
	return found
}

// namesCollection reports whether e refers to a top-level collection such as services, and not to an inner field that shadows it.
func namesCollection(e ast.Expr) bool {
	ident, ok := e.(*ast.Ident)
	return ok && kindIn(ident.Name) != nil && isTopLevel(ident)
}

// isTopLevel reports whether the identifier refers to a top-level field, in any file of the package.
func isTopLevel(ident *ast.Ident) bool {
	_, inFile := ident.Scope.(*ast.File)
	return inFile || ident.Scope == nil
}

// findLabels returns the labels and string literals in the files.
// Literals are included because a comprehension may turn them into keys.
func findLabels(files []*ast.File) map[string]bool {
	found := map[string]bool{}
	var visit func(ast.Node) bool
	visit = func(n ast.Node) bool {
		var label ast.Label
		switch n := n.(type) {
		case *ast.SelectorExpr:
			ast.Walk(n.X, visit, nil)
			return false
		case *ast.Field:
			label = n.Label
		case *ast.BasicLit:
			label = n
		default:
			return true
		}
		name, _, _ := ast.LabelName(label)
		found[name] = true
		return true
	}
	for _, file := range files {
		ast.Walk(file, visit, nil)
	}
	return found
}
