package importer

import (
	"slices"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/convert/document"
	"github.com/runcue/runcue/internal/diag"
)

// A keptDefault is the default of a field whose live value a plan keeps while it is
// undeclared. Leaving such a default out would not mean the same as stating it.
type keptDefault struct {
	path  fieldpath.Path
	value *document.Node
}

func keptDefaults() []keptDefault {
	mapping := func(key, literal string) *document.Node {
		n := document.NewMap()
		n.Put(document.Bare(literal), key)
		return n
	}
	return []keptDefault{
		{fieldpath.Of("ingress"), document.Text("INGRESS_TRAFFIC_ALL")},
		{fieldpath.Of("launchStage"), document.Text("GA")},
		{fieldpath.Of("iapEnabled"), document.Bare("false")},
		{fieldpath.Of("defaultUriDisabled"), document.Bare("false")},
		{fieldpath.Of("binaryAuthorization"), mapping("useDefault", "false")},
		{kind.Service.WorkloadPath("serviceAccount"), document.Text("")},
		{kind.Service.WorkloadPath("vpcAccess"), document.NewMap()},
		{kind.Service.WorkloadPath("encryptionKey"), document.Text("")},
		{fieldpath.Of("traffic"), document.ListOf(mapping("percent", "100"))},
	}
}

// statedIn returns the rows whose field the document sets. It asks the document,
// since a decoded service does not tell false or "" from absent.
func statedIn(doc *document.Node, states func(*document.Node, fieldpath.Path) bool) []keptDefault {
	return slices.DeleteFunc(keptDefaults(), func(k keptDefault) bool { return !states(doc, k.path) })
}

// statesV2 takes a field's name in camel case or in snake case, as the API does.
func statesV2(n *document.Node, path fieldpath.Path) bool {
	if len(path) == 0 {
		return !n.Is(document.Null)
	}
	return slices.ContainsFunc(n.Fields, func(f document.Field) bool {
		return diag.Fold(f.Key) == diag.Fold(path[0]) && statesV2(f.Value, path[1:])
	})
}

// writeStatedDefaults puts back into the body the defaults that the author of a file chose.
func (s *service) writeStatedDefaults() {
	if s.observed() {
		return
	}
	for _, k := range s.stated {
		if s.body.Get(k.path...) == nil {
			s.body.Put(k.value, k.path...)
		}
	}
}
