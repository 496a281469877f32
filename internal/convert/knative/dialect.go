package knative

import (
	"slices"
	"strings"
	"sync"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/convert/document"
)

var annotationsPath, labelsPath = fieldpath.Of("metadata.annotations"), fieldpath.Of("metadata.labels")

// A dialect is the Knative form of one kind.
type dialect struct {
	kind        *kind.Kind
	group, name string         // in a document's apiVersion and kind
	workload    fieldpath.Path // the path of the mapping that has the containers

	rows         []row
	templateRows []row // those inside spec.template
	spreads      []spread
}

// dialects returns the dialect of each kind. They are built on first use, because most commands do not need them.
var dialects = sync.OnceValue(func() map[*kind.Kind]*dialect {
	return map[*kind.Kind]*dialect{
		kind.Service:    newDialect(kind.Service, "serving.knative.dev", "spec.template.spec", templateRows()),
		kind.Job:        newDialect(kind.Job, "run.googleapis.com", "spec.template.spec.template.spec", nestTask(templateRows())),
		kind.WorkerPool: newDialect(kind.WorkerPool, "run.googleapis.com", "spec.template.spec", templateRows()),
	}
})

func newDialect(k *kind.Kind, group, workload string, template []row) *dialect {
	return &dialect{
		kind: k, group: group, name: string(k.Descriptor().Name()), workload: fieldpath.Of(workload),
		rows:         rowsFor(k.Descriptor(), rootRows(template)),
		templateRows: rowsFor(k.Descriptor().Fields().ByName("template").Message(), template),
		spreads:      spreadsOf(k),
	}
}

// nestTask adapts the template rows for a job.
// It moves the rows for task template fields one level down, and leaves those for execution template fields.
// A task has no metadata in the Knative form, so annotations keep their Knative paths.
func nestTask(rows []row) []row {
	execution := kind.Job.Descriptor().Fields().ByName("template").Message()
	for i, r := range rows {
		if r.v2 == nil || fieldAt(execution, r.v2) != nil {
			continue
		}
		rows[i].v2 = fieldpath.Of("template").Child(r.v2...)
		if r.v1[0] == "spec" {
			rows[i].v1 = fieldpath.Of("spec.template").Child(r.v1...)
		}
	}
	return rows
}

// rowsFor returns the rows whose v2 field exists in the message, and the rows that have no v2 field.
func rowsFor(message protoreflect.MessageDescriptor, rows []row) []row {
	var kept []row
	for _, r := range rows {
		field := fieldAt(message, r.v2)
		if field == nil && r.v2 != nil {
			continue
		}
		if r.inner != nil {
			r.inner = rowsFor(field.Message(), r.inner)
		}
		kept = append(kept, r)
	}
	return kept
}

// fieldAt returns the field at the path, or nil.
func fieldAt(message protoreflect.MessageDescriptor, path fieldpath.Path) protoreflect.FieldDescriptor {
	var field protoreflect.FieldDescriptor
	for _, name := range path {
		field = message.Fields().ByJSONName(name)
		if field == nil {
			return nil
		}
		message = field.Message()
	}
	return field
}

// KindOf returns the kind of a document in the Knative form, or nil for any other, such as a Kubernetes Job.
func KindOf(doc *document.Node) *kind.Kind {
	version := doc.Get("apiVersion").Scalar()
	for k, d := range dialects() {
		// Without an apiVersion, only the nesting of the templates distinguishes a Cloud Run Job from a Kubernetes Job.
		shaped := doc.Get(d.workload[:len(d.workload)-1]...) != nil
		if doc.Get("kind").Scalar() == d.name && (strings.HasPrefix(version, d.group+"/") || version == "" && shaped) {
			return k
		}
	}
	return nil
}

// templateAnnotations returns the keys that mean something in spec.template.metadata.annotations.
func (d *dialect) templateAnnotations() []string {
	keys := keysAfter(annotationsPath, d.templateRows)
	for _, s := range d.spreads {
		keys = append(keys, s.key)
	}
	return keys
}

func (d *dialect) hasAnnotation(key string) bool {
	return slices.Contains(keysAfter(annotationsPath, d.rows), key) || slices.Contains(d.templateAnnotations(), key)
}
