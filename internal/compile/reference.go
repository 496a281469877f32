package compile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	cueerrors "cuelang.org/go/cue/errors"
	"cuelang.org/go/cue/token"

	"github.com/runcue/runcue/internal/diag"
)

// isUnresolved reports whether the error is about an identifier that is not in scope.
func isUnresolved(e cueerrors.Error) bool {
	return strings.HasPrefix(format(e), "reference %q not found")
}

// badReference words an error about a reference at p to something that does not
// exist. The rule is "" for any other error.
func (r *reader) badReference(e cueerrors.Error, p token.Pos) (rule, message string) {
	e = cause(e)
	text := format(e)
	if !isUnresolved(e) && !strings.HasPrefix(text, "undefined field") && !strings.HasPrefix(text, "cannot reference optional field") {
		return "", ""
	}
	p = cmp.Or(e.Position(), p)
	name, nodes := strings.Trim(arguments(e, "")[0], `"`), r.files.enclosing(p)
	if isUnresolved(e) {
		return checkReference, fmt.Sprintf("reference %q not found%s", name, unresolvedHint(name, nodes))
	}

	var chain []string // what the missing field was selected from
	for _, n := range slices.Backward(nodes) {
		if from := operand(n); from != nil {
			chain = selectors(from)
			break
		}
	}
	ofEntry := len(chain) >= 2 && (chain[0] == "services" || chain[0] == "external")
	switch {
	case slices.Equal(chain, []string{"services"}):
		return checkReference, fmt.Sprintf("no service has the key %q%s", name, r.keyHint(name, "services", "external"))
	case slices.Equal(chain, []string{"external"}):
		return checkReference, fmt.Sprintf("no external service has the key %q%s", name, r.keyHint(name, "external", "services"))
	case len(chain) > 0 && chain[len(chain)-1] == "#tagUrl":
		var tags []string
		if ofEntry {
			tags = labels(lookup(lookup(r.root, chain[0]), chain[1]).LookupPath(cue.MakePath(cue.Def("tagUrl"))))
		}
		return checkTagURL, fmt.Sprintf("#tagUrl has no tag %q%s", name, cmp.Or(diag.DidYouMean(name, tags), "; declare it in that service's traffic"))
	case ofEntry && len(chain) == 2 && derived[fold(strings.TrimPrefix(name, "#"))] != "":
		return checkReference, fmt.Sprintf("a service has no field %q; did you mean %s.%s?", name, selector(chain[0], chain[1]), derived[fold(strings.TrimPrefix(name, "#"))])
	case chain == nil && slices.Contains(fleetFields, name):
		return checkReference, fmt.Sprintf("%s is read here but not declared; set it at the top level", name)
	}
	return checkReference, render(e, "")
}

// derived gives the derived field for what people try first. Its keys are folded.
var derived = map[string]string{
	"url": "#url", "uri": "#url", "urls": "#url", "status": "#url", "address": "#url",
	"host": "#host", "hostname": "#host", "tagurl": "#tagUrl", "tagurls": "#tagUrl", "taguri": "#tagUrl",
	"resolved": "#resolved", "name": "#resolved.name", "project": "#resolved.project",
	"region": "#resolved.region", "location": "#resolved.region",
}

// keyHint proposes a key of the group, or the same key in the other group.
func (r *reader) keyHint(key, group, other string) string {
	if lookup(lookup(r.root, other), key).Exists() {
		return "; did you mean " + selector(other, key) + "?"
	}
	return diag.DidYouMean(key, labels(lookup(r.root, group)))
}

// unresolvedHint recognises services.my-api.#url, which CUE reads as a
// subtraction, and a derived field that is used without its service.
func unresolvedHint(name string, enclosing []ast.Node) string {
	for _, n := range enclosing {
		if e, ok := n.(*ast.BinaryExpr); ok && e.Op == token.SUB {
			if chain := selectors(e); len(chain) >= 2 && (chain[0] == "services" || chain[0] == "external") {
				return "; a key with a hyphen needs quotes: " + strings.Join(append([]string{selector(chain[0], chain[1])}, chain[2:]...), ".")
			}
		}
	}
	if field := derived[fold(strings.TrimPrefix(name, "#"))]; field != "" {
		return "; did you mean services.KEY." + field + "?"
	}
	return ""
}

// operand returns x for x.f and x[f], and else nil.
func operand(n ast.Node) ast.Expr {
	switch n := n.(type) {
	case *ast.SelectorExpr:
		return n.X
	case *ast.IndexExpr:
		return n.X
	}
	return nil
}

// selectors spells out a reference such as a.b["c"], with KEY for a part that is
// computed. It reads a subtraction as a hyphen.
func selectors(e ast.Expr) []string {
	switch e := e.(type) {
	case *ast.Ident:
		return []string{e.Name}
	case *ast.BasicLit:
		return []string{strings.Trim(e.Value, `"`)}
	case *ast.SelectorExpr:
		name, _, _ := ast.LabelName(e.Sel)
		return append(selectors(e.X), name)
	case *ast.IndexExpr:
		if key, ok := e.Index.(*ast.BasicLit); ok {
			return append(selectors(e.X), selectors(key)...)
		}
		return append(selectors(e.X), "KEY")
	case *ast.BinaryExpr:
		left, right := selectors(e.X), selectors(e.Y)
		if e.Op == token.SUB {
			left[len(left)-1] += "-" + right[0]
			return append(left, right[1:]...)
		}
	}
	return []string{"KEY"}
}

// selector writes group.key, with the quotes that the key needs.
func selector(group, key string) string { return group + "." + cue.Str(key).String() }

func labels(v cue.Value) []string {
	var names []string
	for fields, _ := v.Fields(); fields.Next(); {
		if label := fields.Selector(); label.IsString() {
			names = append(names, label.Unquoted())
		}
	}
	return names
}
