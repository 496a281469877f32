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

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/diag"
)

// isUnresolved reports whether the error is about an identifier that is not in scope.
func isUnresolved(e cueerrors.Error) bool {
	return strings.HasPrefix(format(e), "reference %q not found")
}

// badReference returns the position, rule and message for an error about an undefined reference. For any other error, the rule is "".
func (r *reader) badReference(e cueerrors.Error) (at token.Pos, rule, message string) {
	e = cause(e)
	places := userPositions(e)
	switch text := format(e); {
	case len(places) == 0:
		return at, "", ""
	case isUnresolved(e):
		name := arguments(e, "")[0]
		hint := cmp.Or(r.files.hyphenHint(places[0]), derivedHint(name, "services.KEY"), r.files.unresolvedHint(name, places[0]))
		return places[0], checkReference, fmt.Sprintf("reference %q not found%s", name, hint)
	case text == "invalid interpolation": // if the value has a default, CUE keeps only the position of the cause
		places = places[1:]
	case !strings.HasPrefix(text, "undefined field") && !strings.HasPrefix(text, "cannot reference optional field"):
		return at, "", ""
	}
	for _, at = range places {
		if chain := referenceAt(r.files.enclosing(at)); chain != nil {
			rule, message = r.undefined(chain[:len(chain)-1], chain[len(chain)-1], at)
			if rule != "" {
				return at, rule, message
			}
		}
	}
	return at, "", ""
}

// undefined returns the rule and message for the undefined field name, selected from chain.
// The rule is "" unless the reference is to one of the fleet's own fields.
func (r *reader) undefined(chain []string, name string, at token.Pos) (rule, message string) {
	inCollection := len(chain) > 0 && kindIn(chain[0]) != nil
	ofEntry := inCollection && len(chain) >= 2
	switch {
	case inCollection && !ofEntry:
		noun := kindIn(chain[0]).Noun
		if chain[0] == externalCollection {
			noun = "external " + noun
		}
		return checkReference, fmt.Sprintf("no %s has the key %q%s", noun, name, cmp.Or(r.files.hyphenHint(at), r.keyHint(chain[0], name)))
	case len(chain) > 0 && chain[len(chain)-1] == "#tagUrl":
		var tags []string
		if ofEntry {
			tags = labels(selectFrom(lookup(lookup(r.root, chain[0]), chain[1]), cue.Def("tagUrl")))
		}
		hint := cmp.Or(diag.DidYouMean(name, tags), "; declare it in that service's traffic")
		return checkTagURL, fmt.Sprintf("#tagUrl has no tag %q%s", name, hint)
	case ofEntry && len(chain) == 2:
		owner := selector(chain[0], chain[1])
		hint := derivedHint(name, owner)
		if k := kindIn(chain[0]); k != kind.Service && hint != "" && !strings.Contains(hint, "#resolved") {
			hint = fmt.Sprintf("; a %s has no URL, and its full name is %s.#resolved.resource", k.Noun, owner)
		}
		return checkReference, fmt.Sprintf("%s has no field %q%s", owner, name, hint)
	case len(chain) == 0 && slices.Contains(fleetFields, name) && !lookup(r.root, name).Exists():
		return checkReference, fmt.Sprintf("%s is read here but not declared; set it at the top level", name)
	}
	return "", ""
}

// derived maps the names that users commonly try to the derived field that they want. Its keys are normalized with diag.Fold.
var derived = map[string]string{
	"url": "#url", "uri": "#url", "urls": "#url", "status": "#url", "address": "#url",
	"host": "#host", "hostname": "#host", "tagurl": "#tagUrl", "tagurls": "#tagUrl", "taguri": "#tagUrl",
	"resolved": "#resolved", "name": "#resolved.name", "project": "#resolved.project",
	"region": "#resolved.region", "location": "#resolved.region",
}

// keyHint suggests a similar key in the collection, or the same key in another collection.
// The result is cached, because every caller of a renamed service needs the same hint.
func (r *reader) keyHint(collection, key string) string {
	hint, known := r.keyHints[[2]string{collection, key}]
	if known {
		return hint
	}
	if r.keys[collection] == nil {
		r.keys[collection] = labels(lookup(r.root, collection))
	}
	hint = diag.DidYouMean(key, r.keys[collection])
	for _, other := range collections {
		if other != collection && lookup(lookup(r.root, other), key).Exists() {
			hint = "; did you mean " + selector(other, key) + "?"
		}
	}
	r.keyHints[[2]string{collection, key}] = hint
	return hint
}

// derivedHint suggests the derived field of a service that the user probably meant by name, or returns "".
func derivedHint(name, service string) string {
	if field := derived[diag.Fold(strings.TrimPrefix(name, "#"))]; field != "" {
		return "; did you mean " + service + "." + field + "?"
	}
	return ""
}

// referenceAt returns the selectors of the reference that ends at the innermost node, such as [services api] for services.api.
// It returns nil if there is none.
func referenceAt(enclosing []ast.Node) []string {
	if len(enclosing) < 2 {
		return nil
	}
	last := enclosing[len(enclosing)-1]
	switch parent := enclosing[len(enclosing)-2].(type) {
	case *ast.SelectorExpr:
		if last != parent.X {
			return selectors(parent)
		}
	case *ast.IndexExpr:
		if _, literal := last.(*ast.BasicLit); literal {
			return selectors(parent)
		}
	}
	if ident, ok := last.(*ast.Ident); ok {
		return selectors(ident)
	}
	return nil
}

// selectors returns the parts of a reference such as a.b["c"], with KEY for a part that is computed.
func selectors(e ast.Expr) []string {
	switch e := e.(type) {
	case *ast.Ident:
		return []string{e.Name}
	case *ast.SelectorExpr:
		name, _, _ := ast.LabelName(e.Sel)
		return append(selectors(e.X), name)
	case *ast.IndexExpr:
		if key, ok := e.Index.(*ast.BasicLit); ok {
			return append(selectors(e.X), strings.Trim(key.Value, `"`))
		}
		return append(selectors(e.X), "KEY")
	}
	return []string{"KEY"}
}

// selector returns collection.key, quoting the key if necessary.
func selector(collection, key string) string { return collection + "." + cue.Str(key).String() }

func labels(v cue.Value) []string {
	var names []string
	for fields, _ := v.Fields(); fields.Next(); {
		if label := fields.Selector(); label.IsString() {
			names = append(names, label.Unquoted())
		}
	}
	return names
}
