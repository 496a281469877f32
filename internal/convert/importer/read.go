package importer

import (
	"cmp"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/convert/document"
	"github.com/runcue/runcue/internal/convert/knative"
	"github.com/runcue/runcue/internal/diag"
)

// Read returns the resources in a YAML or JSON file, in Knative's form or v2's.
func Read(file string, r io.Reader) ([]Original, diag.List) {
	if ext := filepath.Ext(file); ext == ".tf" || ext == ".tofu" {
		var diags diag.List
		diags.Warnf(RuleSkipped, diag.Pos{File: file}, "", "skipped this file: %s", notRead("Terraform"))
		return nil, diags
	}
	docs, diags := document.Read(file, r)
	if len(docs) == 0 && !diags.HasErrors() {
		diags.Warnf(RuleSkipped, diag.Pos{File: file}, "", "the file contains no document")
	}
	var originals []Original
	skipped := 0
	for _, item := range unwrap(docs, nil) {
		k := cmp.Or(knative.KindOf(item.doc), item.v2Kind())
		if k == nil {
			skipped++
			if diags.WithinLimit(skipped, RuleSkipped, "") {
				diags.Warnf(RuleSkipped, item.doc.Pos, "", "%s", whySkipped(item.doc))
			}
			continue
		}
		if n := item.doc.Oversized(); n != nil {
			diags.Errorf(document.RuleValue, n.Pos, "", "%s has more than 10,000 entries, which Cloud Run does not accept; shorten it",
				cmp.Or(n.Name, "the "+k.Noun))
			continue
		}
		original, found := readResource(k, item.doc)
		originals = append(originals, original)
		diags = append(diags, found...)
	}
	return originals, diags
}

func readResource(k *kind.Kind, doc *document.Node) (Original, diag.List) {
	decode, autoscales := decodeV2, autoscalesV2
	states := func(path fieldpath.Path) bool { return statesV2(doc, path) }
	if knative.KindOf(doc) != nil {
		decode, autoscales = knative.Decode, knative.Autoscales
		states = func(path fieldpath.Path) bool { return knative.States(k, doc, path) }
	}
	// Decoding consumes the document, so read everything else first.
	original := Original{pos: doc.Pos, texts: positions(doc), stated: statedIn(k, states), autoscales: k == kind.WorkerPool && autoscales(doc)}
	malformedEnv := takeMalformedEnv(doc)
	var diags diag.List
	original.ID, original.Root, diags = decode(k, doc)

	for _, n := range malformedEnv {
		diags.Errorf(document.RuleValue, n.Pos, original.Name,
			`env must be a list of named items; write each as "- {name: KEY, value: VALUE}"`)
	}
	if original.Name == "" {
		diags.Errorf(document.RuleValue, doc.Pos, "", "this %s has no name; add one", k.Noun)
	}
	if !kind.Exists(kind.WorkloadOf(original.Root)) && !diags.HasErrors() {
		diags.Errorf(document.RuleValue, doc.Pos, original.Name, "this %s has no template; if it is a patch, import the rendered result", k.Noun)
	}
	return original, diags
}

// An item is a single document after lists have been unwrapped.
type item struct {
	doc *document.Node
	// listedAs is the kind of the v2 list response that contained the item, or nil.
	listedAs *kind.Kind
}

// unwrap replaces each array, `kind: List` document and v2 list response with its items.
func unwrap(docs []*document.Node, listedAs *kind.Kind) []item {
	var flat []item
	for _, doc := range docs {
		docKind := doc.Get("kind").Scalar()
		listKinds := slices.DeleteFunc(slices.Clone(kind.All), func(k *kind.Kind) bool { return !doc.Get(k.Collection).Is(document.List) })
		switch {
		case doc.Is(document.List):
			flat = append(flat, unwrap(doc.Items, listedAs)...)
		case strings.HasSuffix(docKind, "List") && doc.Get("items").Is(document.List):
			flat = append(flat, unwrap(doc.Get("items").Items, nil)...)
		case docKind == "" && len(listKinds) > 0:
			for _, k := range listKinds {
				flat = append(flat, unwrap(doc.Get(k.Collection).Items, k)...)
			}
		default:
			flat = append(flat, item{doc, listedAs})
		}
	}
	return flat
}

// v2Kind returns the kind of a resource in the v2 form, or nil for any other document.
// A worker pool that has nothing to distinguish it is treated as a service.
func (it item) v2Kind() *kind.Kind {
	doc := it.doc
	name := doc.Get("name").Scalar()
	switch {
	case isSchedulerJob(doc):
		return nil
	case strings.HasPrefix(name, "projects/"):
		id, _ := addr.ParseID(name)
		return id.Kind
	case doc.Get("kind") != nil || !doc.Get("template").Is(document.Map):
		return nil
	case doc.Get("template", "template") != nil:
		return kind.Job
	case statesV2(doc, kind.WorkerPool.SplitPath()) || scalesLikePool(doc) || strings.HasSuffix(doc.Get("@type").Scalar(), ".WorkerPool"):
		return kind.WorkerPool
	}
	return cmp.Or(it.listedAs, kind.Service)
}

func decodeV2(k *kind.Kind, doc *document.Node) (addr.ID, kind.Root, diag.List) {
	name := doc.Take("name").Scalar()
	doc.Take("@type")
	id, full := addr.ParseID(name)
	if !full {
		id = addr.ID{Kind: k, Name: name}
	}
	decoder := document.Decoder{Service: id.Name}
	if k == kind.WorkerPool {
		takeAutoscaling(&decoder, doc)
	}
	root := k.New()
	decoder.Message(doc, root)
	return id, root, decoder.Diags
}

func positions(doc *document.Node) map[string]diag.Pos {
	texts := map[string]diag.Pos{}
	for n := range doc.All() {
		for _, text := range []string{n.Scalar(), document.Placeholder(n.Text)} {
			if text != "" {
				texts[text] = cmp.Or(texts[text], n.Pos)
			}
		}
	}
	return texts
}

// find returns the position of text in the original's file, or else the position of the original.
func (s Original) find(text string) diag.Pos { return cmp.Or(s.texts[text], s.pos) }
