package compile

import (
	"fmt"
	"strings"

	"cuelang.org/go/cue"

	"github.com/runcue/runcue/internal/diag"
)

// unsetParameter returns an error if the field lacks a value because its resource does not set a definition's parameter, such as #name.
// The user then sees one error for the resource, however many fields use the parameter.
func (r *reader) unsetParameter(field cue.Value) (diag.Diagnostic, bool) {
	for v := range inputs(field) {
		key, resource, path := r.scopeOf(pathTo(v))
		if key == "" || len(path) != 1 || !strings.HasPrefix(path[0], "#") && !strings.HasPrefix(path[0], "_") {
			continue
		}
		declared := r.files.declaration(v)
		if value, _ := v.Default(); value.IsConcrete() || v.Err() != nil || !inUserFile(declared) || r.files.isOwn(declared) {
			continue
		}
		at := r.files.pos(declared)
		return diag.Diagnostic{
			Severity: diag.Error, Rule: checkIncomplete, Pos: r.files.declaredAt(resource), Service: key,
			Message: fmt.Sprintf("the parameter %s (see %s) has no value; add `%[1]s: VALUE`", path[0], diag.Pos{File: at.File, Line: at.Line}),
		}, true
	}
	return diag.Diagnostic{}, false
}
