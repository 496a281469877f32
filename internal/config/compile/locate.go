package compile

import (
	"iter"
	"slices"
	"strconv"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/token"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/diag"
)

// A locator implements fleet.Locator for one value.
type locator struct {
	files *files
	value cue.Value
	// top is the root value, from which a resource inherits its project and region.
	top cue.Value
	// compiled supplies the order of list items that were written as a map. It may be nil.
	compiled protoreflect.Message
}

func (l locator) Locate(path fieldpath.Path) diag.Pos {
	trail, complete := descend(l.value, named(l.compiled, path))
	inheritable := len(path) == 1 && path[0] != "name" && slices.Contains(addressFields, path[0])
	if !complete && inheritable && lookup(l.top, path[0]).Exists() {
		trail, complete = descend(l.top, path)
	}
	if complete {
		isKey := len(path) > 0 && path[len(path)-1] == "name" // a name may be a label in the CUE even if the value is in a data file
		if p := l.files.dataOrigin(trail[len(trail)-1]); p.IsValid() && !isKey {
			return l.files.pos(p)
		}
		if p := l.files.declaration(trail[len(trail)-1]); p.IsValid() {
			return l.files.pos(p)
		}
	}
	return l.files.pos(l.files.nearestOwn(trail))
}

// named replaces each list index in the path with the item's name, if the item has a name that no earlier item has.
func named(m protoreflect.Message, path fieldpath.Path) fieldpath.Path {
	if m == nil || len(path) < 2 {
		return path
	}
	field := m.Descriptor().Fields().ByJSONName(path[0])
	if field == nil || field.Message() == nil || field.IsMap() {
		return path
	}
	if !field.IsList() {
		return path[:1].Child(named(m.Get(field).Message(), path[1:])...)
	}
	list := m.Get(field).List()
	seen := map[string]bool{}
	for i := range list.Len() {
		item := list.Get(i).Message()
		segment := kind.Segment(item.Interface(), i)
		if seen[segment] {
			segment = strconv.Itoa(i)
		}
		if path[1] == segment || path[1] == strconv.Itoa(i) {
			return path[:1].Child(segment).Child(named(item, path[2:])...)
		}
		seen[segment] = true
	}
	return path
}

// descend follows the path from v as far as it exists. It returns the values along the way, starting with v.
func descend(v cue.Value, path fieldpath.Path) (trail []cue.Value, complete bool) {
	trail = []cue.Value{v}
	for i, segment := range path {
		next := child(v, segment)
		switch {
		case next.Exists():
			v = next
			trail = append(trail, next)
		case segment == "valueSource" || segment == "secretKeyRef": // the short form of env omits these fields
		default:
			// The short form of env also omits value, and the map forms omit name.
			return trail, i == len(path)-1 && (segment == "value" || segment == "name" && i > 0)
		}
	}
	return trail, true
}

// child finds a field, or an item of a list by its text, its name or its index.
func child(v cue.Value, segment string) cue.Value {
	if field := lookup(v, segment); field.Exists() {
		return field
	}
	for items, _ := v.List(); items.Next(); {
		text := items.Value()
		if name := lookup(text, "name"); name.Exists() {
			text = name
		}
		if s, err := text.String(); err == nil && s == segment {
			return items.Value()
		}
	}
	if index, err := strconv.Atoi(segment); err == nil && index >= 0 {
		return selectFrom(v, cue.Index(index))
	}
	return cue.Value{}
}

func lookup(v cue.Value, name string) cue.Value { return selectFrom(v, cue.Str(name)) }

// selectFrom selects a field or an item like a CUE reference does. If v has a default, it selects from the default.
func selectFrom(v cue.Value, selector cue.Selector) cue.Value {
	v, _ = v.Default()
	return v.LookupPath(cue.MakePath(selector))
}

// nearestOwn returns the position of the deepest value in trail that the resource itself declares.
// That is where the user would add a missing field.
func (f *files) nearestOwn(trail []cue.Value) token.Pos {
	var fallback token.Pos
	for _, v := range slices.Backward(trail) {
		p := f.declaration(v)
		if f.isOwn(p) {
			return p
		}
		if !fallback.IsValid() {
			fallback = p
		}
	}
	return fallback
}

// declaration returns the most useful of the positions that declare v.
// It prefers the resource's own declaration, and then a declaration that supplies the value over a mere constraint.
func (f *files) declaration(v cue.Value) token.Pos {
	best, bestRank := token.NoPos, 0
	for _, c := range conjuncts(v) {
		p := c.Pos()
		if !inUserFile(p) {
			continue
		}
		if rank := f.rank(c, p); rank > bestRank {
			best, bestRank = p, rank
		}
	}
	return best
}

func (f *files) declaredAt(v cue.Value) diag.Pos { return f.pos(f.declaration(v)) }

// dataOrigin returns the position in a data file that supplies the scalar v, following references.
// It returns an invalid position if the value is written or computed in CUE.
func (f *files) dataOrigin(v cue.Value) token.Pos {
	if len(f.dataFiles) == 0 {
		return token.NoPos
	}
	// For a value with one declaration, Source returns that declaration.
	// Unifying with _ adds a second, so that Source returns the resulting literal.
	value, _ := v.Default()
	literal, ok := value.FillPath(cue.Path{}, ast.NewIdent("_")).Source().(*ast.BasicLit)
	if !ok || !f.isData(literal.Pos()) {
		return token.NoPos
	}
	return literal.Pos()
}

func (f *files) rank(conjunct cue.Value, p token.Pos) int {
	_, hasDefault := conjunct.Default()
	switch {
	case f.isOwn(p) && f.isData(p) && conjunct.Kind() != cue.StructKind:
		return 5
	case f.isOwn(p):
		return 4
	case conjunct.IsConcrete():
		return 3
	case hasDefault:
		return 2
	}
	return 1
}

// conjuncts returns the values of the separate declarations that were unified into v.
func conjuncts(v cue.Value) []cue.Value {
	if !isField(v) {
		if op, operands := v.Expr(); op == cue.AndOp {
			return operands
		}
	}
	return []cue.Value{v}
}

// maxInputs limits the search in inputs, because references may form a cycle.
const maxInputs = 64

// inputs yields a field, and then the fields that its expressions refer to, nearest first.
func inputs(field cue.Value) iter.Seq[cue.Value] {
	return func(yield func(cue.Value) bool) {
		if !yield(field) {
			return
		}
		queue := []cue.Value{field}
		for i := 0; i < len(queue) && i < maxInputs; i++ {
			if root, path := queue[i].ReferencePath(); root.Exists() {
				target := root.LookupPath(path)
				if !yield(target) {
					return
				}
				queue = append(queue, target)
			} else if op, operands := queue[i].Expr(); op != cue.NoOp {
				queue = append(queue, operands...)
			}
		}
	}
}

// isField reports whether exactly one field declares the value.
func isField(v cue.Value) bool {
	_, ok := v.Source().(*ast.Field)
	return ok
}
