package compile

import (
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/token"

	"github.com/runcue/runcue/internal/diag"
)

// checkFallbacks warns of a reference such as services.typo in one alternative of a disjunction. CUE drops that
// alternative without an error. A key that the package declares under a condition may be missing on purpose.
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

// findAlternatives returns the references of the form COLLECTION.KEY that stand in a disjunction.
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

// namesCollection reports whether the expression is a top-level field such as services, and no nearer field of that name.
func namesCollection(e ast.Expr) bool {
	ident, ok := e.(*ast.Ident)
	if !ok || kindIn(ident.Name) == nil {
		return false
	}
	_, inFile := ident.Scope.(*ast.File)
	return inFile || ident.Scope == nil
}

// findLabels returns the labels and the string literals of the files, from which a comprehension may make keys.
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
