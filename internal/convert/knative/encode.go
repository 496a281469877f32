package knative

import (
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/convert/document"
	"github.com/runcue/runcue/internal/diag"
)

// A Loss is something that the Knative form cannot express. It is an error if
// it is left out, and a warning if something close is written instead.
type Loss struct {
	Severity diag.Severity
	Path     fieldpath.Path
	Message  string
}

// Encode converts a payload to the form that `gcloud run services replace`, or the same command for another kind, accepts.
// The caller must call NumberSecrets on the payload first.
func Encode(id addr.ID, payload kind.Root) (*document.Node, []Loss, error) {
	root := proto.CloneOf(payload)
	kind.Clear(root, "name")
	w := writer{dialect: dialects()[id.Kind]}
	spreadValues := document.NewMap()
	for _, s := range w.spreads {
		value := s.write(&w, kind.WorkloadOf(root))
		if value != "" {
			spreadValues.Put(document.Text(value), s.key)
		}
	}
	v2, err := document.FromMessage(root)
	if err != nil {
		return nil, nil, err
	}
	if len(spreadValues.Fields) > 0 {
		v2.Put(spreadValues, "template", "annotations")
	}

	doc := document.NewMap()
	doc.Put(document.Text(w.group+"/v1"), "apiVersion")
	doc.Put(document.Text(w.name), "kind")
	doc.Put(document.Text(id.Name), "metadata", "name")
	doc.Put(document.Text(id.Project), "metadata", "namespace")
	doc.Put(document.Text(id.Region), "metadata", "labels", regionLabel)
	for _, f := range w.mapping(v2, nil, w.rows).Fields {
		doc.Put(f.Value, f.Key)
	}
	if id.Kind == kind.WorkerPool {
		writeScalingMode(doc)
	}
	template := doc.Get("spec", "template")
	if spreadValues.Get(baseImages) != nil {
		doc.Put(document.Text(baseImageRuntime), w.workload.Child("runtimeClassName")...)
	}
	for _, owner := range []*document.Node{doc, template} {
		if annotations := owner.Get("metadata", "annotations"); annotations != nil {
			slices.SortFunc(annotations.Fields, func(a, b document.Field) int { return strings.Compare(a.Key, b.Key) })
		}
	}
	return doc, w.losses, nil
}

// A writer converts a v2 document to the Knative form.
type writer struct {
	*dialect
	losses []Loss
}

func (w *writer) lose(severity diag.Severity, path fieldpath.Path, format string, args ...any) {
	w.losses = append(w.losses, Loss{severity, path, fmt.Sprintf(format, args...)})
}

// mapping returns the Knative form of the mapping at path, and reports the fields that no row matches.
func (w *writer) mapping(v2 *document.Node, path fieldpath.Path, rows []row) *document.Node {
	v1 := document.NewMap()
	for _, row := range rows {
		if row.v2 == nil || row.readOnly || v2.Get(row.v2...) == nil {
			continue
		}
		if row.driver != "" {
			v1.Put(document.Text(row.driver), row.v1.Child("driver")...)
		}
		value := w.value(v2.Take(row.v2...), path.Child(row.v2...), row)
		if value != nil {
			v1.Put(value, row.v1...)
		}
	}
	for _, left := range unmappedFields(v2, nil, rows, func(r row) fieldpath.Path { return r.v2 }) {
		lost := path.Child(left.path...)
		w.lose(diag.Error, lost, "Knative YAML has no place for %s; remove it, or export another format", lost)
	}
	return v1
}

func (w *writer) value(n *document.Node, path fieldpath.Path, row row) *document.Node {
	switch {
	case row.form != nil:
		value, err := row.form.write(n)
		if err != nil {
			w.lose(diag.Error, path, "Knative YAML cannot express this value of %s; it takes %v", path, err)
		}
		return value
	case row.inner == nil:
		return n
	case n.Is(document.Map):
		return w.mapping(n, path, row.inner)
	}
	for i, item := range n.Items {
		n.Items[i] = w.mapping(item, path.Child(fieldpath.Item(item.Get("name").Scalar(), i)), row.inner)
	}
	return n
}
