package importer

import (
	"slices"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/convert/document"
	"github.com/runcue/runcue/internal/diag"
)

// A keptDefault is the default value of a field that a plan leaves unchanged while it is undeclared.
// For such a field, omitting the default is not the same as declaring it.
type keptDefault struct {
	path  fieldpath.Path
	value *document.Node
}

func keptDefaults(k *kind.Kind) []keptDefault {
	mapping := func(key, literal string) *document.Node {
		n := document.NewMap()
		n.Put(document.Bare(literal), key)
		return n
	}
	var rows []keptDefault
	if k == kind.Service {
		rows = []keptDefault{
			{fieldpath.Of("ingress"), document.Text("INGRESS_TRAFFIC_ALL")},
			{fieldpath.Of("iapEnabled"), document.Bare("false")},
			{fieldpath.Of("defaultUriDisabled"), document.Bare("false")},
		}
	}
	rows = append(rows,
		keptDefault{fieldpath.Of("launchStage"), document.Text("GA")},
		keptDefault{fieldpath.Of("binaryAuthorization"), mapping("useDefault", "false")},
		keptDefault{k.WorkloadPath("serviceAccount"), document.Text("")},
		keptDefault{k.WorkloadPath("vpcAccess"), document.NewMap()},
		keptDefault{k.WorkloadPath("encryptionKey"), document.Text("")},
	)
	if k.HasRevisions() {
		rows = append(rows, keptDefault{k.SplitPath(), document.ListOf(mapping("percent", "100"))})
	}
	return rows
}

// statedIn returns the keptDefaults whose field a document sets.
// It checks the document, because a decoded resource cannot distinguish false or "" from an unset field.
func statedIn(k *kind.Kind, states func(fieldpath.Path) bool) []keptDefault {
	return slices.DeleteFunc(keptDefaults(k), func(row keptDefault) bool { return !states(row.path) })
}

// statesV2 reports whether a v2 document sets the field at path. Like the API, it accepts names in camel case or snake case.
func statesV2(n *document.Node, path fieldpath.Path) bool {
	if len(path) == 0 {
		return !n.Is(document.Null)
	}
	return slices.ContainsFunc(n.Fields, func(f document.Field) bool {
		return diag.Fold(f.Key) == diag.Fold(path[0]) && statesV2(f.Value, path[1:])
	})
}

// writeStatedDefaults restores to the body the default values that the file's author declared, or that runcue recorded as declared.
func (s *resource) writeStatedDefaults() {
	stated := s.stated
	if s.observed() {
		stated = statedIn(s.Kind, s.declared.Declares)
	}
	for _, k := range stated {
		if s.body.Get(k.path...) == nil {
			s.body.Put(k.value, k.path...)
		}
	}
}
