package compile

import (
	"fmt"
	"slices"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/token"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/diag"
)

// This file builds advice for users who expect a later declaration to replace or extend an earlier one.
// In CUE, all declarations of a field must agree.

func (f *errorGroup) hasMessagePrefix(text string) bool {
	return strings.HasPrefix(format(cause(f.errors[0])), text)
}

// list returns the path of a list if the error is that its declarations have different items. Otherwise it returns nil.
func (f *errorGroup) list() fieldpath.Path {
	switch n := len(f.path); {
	case f.hasMessagePrefix("incompatible list lengths"):
		return f.path
	case f.alternatives || !f.hasMessagePrefix("conflicting values %s and %s"):
	case f.hasMessagePrefix("conflicting values %s and %s (mismatched"):
	case n > 1 && isIndex(f.path[n-1]):
		return f.path[:n-1]
	case n > 2 && isIndex(f.path[n-2]) && f.path[n-1] == "name":
		return f.path[:n-2]
	}
	return nil
}

// onePerList keeps a single error group for each list whose declarations have different items.
// The other conflicts in such a list are between items that the user never meant to merge.
func onePerList(all []*errorGroup) []*errorGroup {
	kept := map[string]*errorGroup{}
	for _, f := range all {
		if list := f.list(); list != nil {
			if other := kept[list.String()]; other == nil || len(f.path) < len(other.path) {
				kept[list.String()] = f
			}
		}
	}
	return slices.DeleteFunc(all, func(f *errorGroup) bool {
		for n := range f.path {
			if first := kept[f.path[:n].String()]; first != nil && first != f && f.hasMessagePrefix("conflicting values") {
				return true
			}
		}
		return false
	})
}

// mergeAdvice returns advice on how to extend a shared list or override a shared value, or "".
// trail holds the values along the path to the field. apart is set if the positions are on more than one line.
func (r *reader) mergeAdvice(f *errorGroup, trail []cue.Value, places []token.Pos, apart bool) string {
	if list := f.list(); len(list) > 0 && (apart || len(list) == len(f.path)) {
		return listAdvice(list)
	}
	if !apart || f.alternatives || format(f.errors[0]) != "conflicting values %s and %s" || r.templatesDisagree(places) {
		return ""
	}
	example := "*VALUE | TYPE"
	_, _, path := r.scopeOf(f.path)
	shared := slices.DeleteFunc(conjuncts(trail[len(trail)-1]), func(c cue.Value) bool { return !c.IsConcrete() || r.files.isOwn(c.Pos()) })
	if len(shared) == 1 && len(trail) > len(path) {
		example = fmt.Sprintf("*%s | %s", displayValue(fmt.Sprint(shared[0]), secretName(path, trail)), shared[0].Kind())
	}
	return "; only a default can be overridden, so write the shared value as `" + example + "`"
}

func listAdvice(list fieldpath.Path) string {
	const fact = "; lists merge item by item and never grow, so "
	field := list[len(list)-1]
	ofContainer := slices.Contains(list, "containers") // a container's dependsOn is an API field and must be a list
	isOwn := slices.ContainsFunc(kind.All, func(k *kind.Kind) bool { return k.HasOwn(field) })
	switch {
	case isOwn && !ofContainer:
		return fact + "write `" + field + `: "ITEM": true` + "` in both places"
	case slices.Contains([]string{"env", "containers", "volumes", "volumeMounts"}, field):
		return fact + "write `" + field + ": NAME: ...` in both places"
	}
	return fact + "make the shared one a default, `*_shared | [...]`, and extend it with `list.Concat([_shared, [ITEM]])`"
}

// collidingDefaults returns an error if the declarations of the field, or of a field that it refers to, have different defaults.
func (r *reader) collidingDefaults(field cue.Value) (diag.Diagnostic, bool) {
	for v := range inputs(field) {
		if chosen, _ := v.Default(); chosen.IsConcrete() {
			continue
		}
		op, operands := v.Expr()
		if op != cue.AndOp {
			continue
		}
		var defaults []cue.Value
		var places []token.Pos
		for _, c := range operands {
			if value, ok := c.Default(); ok && value.IsConcrete() && inUserFile(c.Pos()) && !slices.ContainsFunc(defaults, value.Equals) {
				defaults = append(defaults, value)
				places = append(places, c.Pos())
			}
		}
		if len(defaults) > 1 {
			return r.describeDefaults(v, defaults, places), true
		}
	}
	return diag.Diagnostic{}, false
}

func (r *reader) describeDefaults(field cue.Value, defaults []cue.Value, places []token.Pos) diag.Diagnostic {
	key, scope, path := r.scopeOf(pathTo(field))
	trail, _ := descend(scope, path)
	name := secretName(path, trail)
	pos := r.files.pos(places[max(slices.IndexFunc(places, r.files.isOwn), 0)])
	const advice = "; neither wins, so write the one that should as a plain value, without * and |"
	return diag.Diagnostic{
		Severity: diag.Error, Rule: checkIncomplete, Pos: pos, Service: key,
		Message: fmt.Sprintf("%s: two defaults collide, %s and %s%s"+advice,
			path, displayValue(fmt.Sprint(defaults[0]), name), displayValue(fmt.Sprint(defaults[1]), name), r.otherLines(places, pos)),
	}
}

// conflictingValues returns a message if two declarations of the field give it different scalar values, and otherwise "".
// If the field also has a default, CUE reports each value against that default, which is not at fault.
func conflictingValues(field cue.Value, name string) string {
	var first cue.Value
	for _, c := range conjuncts(field) {
		switch isScalar := c.Kind()&(cue.StringKind|cue.NumberKind|cue.BoolKind) != 0; {
		case !isScalar:
		case !first.Exists():
			first = c
		case !first.Equals(c):
			return fmt.Sprintf("conflicting values %s and %s", displayValue(fmt.Sprint(first), name), displayValue(fmt.Sprint(c), name))
		}
	}
	return ""
}
