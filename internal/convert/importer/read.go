package importer

import (
	"cmp"
	"io"
	"path/filepath"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/convert/document"
	"github.com/runcue/runcue/internal/convert/knative"
	"github.com/runcue/runcue/internal/diag"
)

// Read returns the services in a YAML or JSON file, in Knative's form or v2's.
func Read(file string, r io.Reader) ([]Original, diag.List) {
	if ext := filepath.Ext(file); ext == ".tf" || ext == ".tofu" {
		var diags diag.List
		diags.Warnf(ruleSkipped, diag.Pos{File: file}, "", "skipped this file: %s", notRead("Terraform"))
		return nil, diags
	}
	docs, diags := document.Read(file, r)
	if len(docs) == 0 && !diags.HasErrors() {
		diags.Warnf(ruleSkipped, diag.Pos{File: file}, "", "the file holds no document")
	}
	var originals []Original
	for _, doc := range unwrap(docs) {
		if !knative.IsService(doc) && !isV2Service(doc) {
			diags.Warnf(ruleSkipped, doc.Pos, "", "%s", whySkipped(doc))
			continue
		}
		original, found := readService(doc)
		originals = append(originals, original)
		diags = append(diags, found...)
	}
	return originals, diags
}

func readService(doc *document.Node) (Original, diag.List) {
	decode, states := decodeV2, statesV2
	if knative.IsService(doc) {
		decode, states = knative.Decode, knative.States
	}
	// Decoding uses the document up, so it comes last.
	original := Original{pos: doc.Pos, texts: positions(doc), stated: statedIn(doc, states)}
	malformedEnv := takeMalformedEnv(doc)
	var diags diag.List
	original.ID, original.Service, diags = decode(doc)
	original.Kind = kind.Service

	for _, n := range malformedEnv {
		diags.Errorf(document.RuleValue, n.Pos, original.Name,
			`env must be a list of named items; write each as "- {name: KEY, value: VALUE}"`)
	}
	if original.Name == "" {
		diags.Errorf(document.RuleValue, doc.Pos, "", "this service has no name; add one")
	}
	if original.Service.GetTemplate() == nil && !diags.HasErrors() {
		diags.Errorf(document.RuleValue, doc.Pos, original.Name, "this service has no template; if it is a patch, import the rendered result")
	}
	return original, diags
}

// unwrap replaces an array, a `kind: List` and the answer to a v2 list call with their items.
func unwrap(docs []*document.Node) []*document.Node {
	var flat []*document.Node
	for _, doc := range docs {
		list := doc
		if docKind := doc.Get("kind").Scalar(); strings.HasSuffix(docKind, "List") {
			list = doc.Get("items")
		} else if docKind == "" && doc.Is(document.Map) {
			list = doc.Get(kind.Service.Collection)
		}
		if list.Is(document.List) {
			flat = append(flat, unwrap(list.Items)...)
		} else {
			flat = append(flat, doc)
		}
	}
	return flat
}

// isV2Service tells a service from a job, whose template holds another, and
// from a worker pool, by its resource name.
func isV2Service(doc *document.Node) bool {
	name := doc.Get("name").Scalar()
	if strings.HasPrefix(name, "projects/") {
		id, _ := addr.ParseID(name)
		return id.Kind == kind.Service
	}
	return doc.Get("kind") == nil && doc.Get("template").Is(document.Map) && doc.Get("template", "template") == nil
}

func decodeV2(doc *document.Node) (addr.ID, *runpb.Service, diag.List) {
	name := doc.Take("name").Scalar()
	doc.Take("@type")
	id, full := addr.ParseID(name)
	if !full {
		id.Name = name
	}
	decoder := document.Decoder{Service: id.Name}
	svc := &runpb.Service{}
	decoder.Message(doc, svc)
	return id, svc, decoder.Diags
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

// find returns where the text stands in the original's file, or else where the original does.
func (s Original) find(text string) diag.Pos { return cmp.Or(s.texts[text], s.pos) }
