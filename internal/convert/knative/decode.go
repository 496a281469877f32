package knative

import (
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/convert/document"
	"github.com/runcue/runcue/internal/diag"
)

// Decode converts a Knative document of the given kind to v2. It consumes the document.
// The ID has only the parts that the document specifies. Its project is the namespace, which may be a project number.
func Decode(k *kind.Kind, doc *document.Node) (addr.ID, kind.Root, diag.List) {
	doc.Take("apiVersion")
	doc.Take("kind")
	id := addr.ID{Kind: k}
	id.Name = doc.Take("metadata", "name").Scalar()
	id.Project = doc.Take("metadata", "namespace").Scalar()
	id.Region = doc.Take("metadata", "labels", regionLabel).Scalar()

	r := reader{dialects()[k], document.Decoder{Service: id.Name}}
	if k == kind.WorkerPool {
		r.takePoolSettings(doc)
	}
	template := doc.Get("spec", "template")
	r.dropForeignKeys(doc, template)
	spreadValues := document.NewMap()
	for _, s := range r.spreads {
		value := template.Take("metadata", "annotations", s.key)
		if !value.IsEmpty() {
			spreadValues.Put(value, s.key)
		}
	}
	if spec := doc.Get(r.workload...); spec.Get("runtimeClassName").Scalar() == baseImageRuntime {
		spec.Take("runtimeClassName")
	}

	root := k.New()
	r.Message(r.mapping(doc, r.rows), root)
	workload := kind.WorkloadOf(root)
	for _, s := range r.spreads {
		if value := spreadValues.Get(s.key); value != nil && kind.Exists(workload) {
			s.read(&r, value, workload)
		}
	}
	if k.HasCPUIdle && spreadValues.Get(cpuThrottling) == nil {
		r.setCPUIdle(workload, true)
	}
	completeAllocations(root)
	return id, root, r.Diags
}

// completeAllocations sets the type of each traffic target that has none, based on whether it names a revision.
func completeAllocations(root kind.Root) {
	targets := traffic.TargetsOf(root)
	for _, target := range targets {
		if target.GetType() == runpb.TrafficTargetAllocationType_TRAFFIC_TARGET_ALLOCATION_TYPE_UNSPECIFIED {
			target.Type = traffic.Target(target.GetRevision(), 0, "").GetType()
		}
	}
	traffic.SetTargets(root, targets)
}

// States reports whether the document sets the v2 field, or one below it, to any value.
func States(k *kind.Kind, doc *document.Node, field fieldpath.Path) bool {
	return states(doc, field, dialects()[k].rows)
}

func states(v1 *document.Node, field fieldpath.Path, rows []row) bool {
	return slices.ContainsFunc(rows, func(r row) bool {
		value := v1.Get(r.v1...)
		if value == nil || value.Is(document.Null) || r.v2 == nil {
			return false
		}
		return field.Covers(r.v2) || r.v2.Covers(field) && states(value, field[len(r.v2):], r.inner)
	})
}

// A reader converts a Knative document to the v2 form.
type reader struct {
	*dialect
	document.Decoder
}

// mapping returns the v2 form of one mapping, and reports the fields that no row matches.
func (r *reader) mapping(v1 *document.Node, rows []row) *document.Node {
	if !v1.Is(document.Map) {
		return v1 // the v2 decoder reports the wrong type
	}
	v2 := &document.Node{Kind: document.Map, Name: v1.Name, Pos: v1.Pos}
	for _, row := range rows {
		if row.driver != "" && v1.Get(row.v1...).Get("driver").Scalar() != row.driver {
			continue
		}
		value := r.value(v1.Take(row.v1...), row)
		if value == nil {
			continue
		}
		if other := v2.Get(row.v2...); other.IsScalar() && other.Text != value.Text {
			r.Drop(other, "%q is left out, because %q sets the same thing", other.Name, value.Name)
		}
		v2.Put(value, row.v2...)
	}
	for _, left := range unmappedFields(v1, nil, rows, func(r row) fieldpath.Path { return r.v1 }) {
		path, n := left.path, left.node
		switch {
		case len(keysAfter(path, rows)) > 0:
			r.Mismatch(n, "a mapping")
		case slices.ContainsFunc(rows, func(row row) bool { return slices.Equal(row.v1, path) }):
			r.Drop(n, "Cloud Run has no CSI driver %q, so this source is left out", n.Get("driver").Scalar())
		default:
			r.unknownField(n, keysAfter(path[:len(path)-1], rows))
		}
	}
	return v2
}

func (r *reader) value(n *document.Node, row row) *document.Node {
	switch {
	case n == nil || n.Is(document.Null) || row.v2 == nil:
		return nil
	case row.form != nil && n.IsEmpty():
		return nil
	case row.form != nil:
		return r.convert(n, row.form)
	case row.inner == nil:
		return n
	case row.driver != "":
		n.Take("driver")
	}
	for i, item := range n.Items {
		n.Items[i] = r.mapping(item, row.inner)
	}
	return r.mapping(n, row.inner)
}

// convert returns the v2 form of a value, or reports why there is none.
func (r *reader) convert(n *document.Node, f form) *document.Node {
	value, err := f.read(n)
	if err != nil {
		r.Mismatch(n, err.Error())
		return nil
	}
	value.Name, value.Pos = n.Name, n.Pos
	return value
}

// keysAfter returns the Knative keys directly below path in the rows.
func keysAfter(path fieldpath.Path, rows []row) []string {
	var keys []string
	for _, row := range rows {
		if len(row.v1) > len(path) && slices.Equal(row.v1[:len(path)], path) {
			keys = append(keys, row.v1[len(path)])
		}
	}
	return keys
}

// dropForeignKeys removes the labels and annotations in Cloud Run's reserved namespaces that no row matches at their
// location, because v2 rejects them.
func (r *reader) dropForeignKeys(root, template *document.Node) {
	type place struct {
		name string
		node *document.Node
		keys []string
	}
	places := []place{
		{"metadata.annotations", root.Get(annotationsPath...), keysAfter(annotationsPath, r.rows)},
		{"spec.template.metadata.annotations", template.Get(annotationsPath...), r.templateAnnotations()},
		{"metadata.labels", root.Get(labelsPath...), keysAfter(labelsPath, r.rows)},
		{"spec.template.metadata.labels", template.Get(labelsPath...), keysAfter(labelsPath, r.templateRows)},
	}
	for _, here := range places {
		for _, f := range here.node.Entries() {
			if !meaning.Reserved(f.Key) || slices.Contains(here.keys, f.Key) {
				continue
			}
			here.node.Take(f.Key)
			if i := slices.IndexFunc(places, func(p place) bool { return slices.Contains(p.keys, f.Key) }); i >= 0 {
				r.misplaced(f.Value, places[i].name)
			} else {
				r.unknownKey(f.Value, here.keys)
			}
		}
	}
}
