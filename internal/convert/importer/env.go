package importer

import (
	"slices"

	"github.com/runcue/runcue/internal/convert/document"
)

// takeMalformedEnv removes and returns the env vars that use Docker Compose or shell syntax.
// This keeps them from the decoder, whose messages could quote their values.
func takeMalformedEnv(doc *document.Node) []*document.Node {
	var malformed []*document.Node
	for _, c := range containersOf(doc) {
		env := c.Get("env")
		switch {
		case env.IsEmpty() || env.IsScalar() && document.Placeholder(env.Text) == env.Text:
		case !env.Is(document.List):
			malformed = append(malformed, c.Take("env"))
		default:
			nameless := func(item *document.Node) bool { return item.Get("name").IsEmpty() }
			for _, item := range env.Items {
				if nameless(item) {
					malformed = append(malformed, item)
				}
			}
			env.Items = slices.DeleteFunc(env.Items, nameless)
		}
	}
	return malformed
}

// containersOf returns the containers and sandboxes of a resource of any kind, in Knative's form or v2's.
func containersOf(doc *document.Node) []*document.Node {
	var all []*document.Node
	v1, v2 := doc.Get("spec", "template", "spec"), doc.Get("template")
	for _, workload := range []*document.Node{v1, v1.Get("template", "spec"), v2, v2.Get("template")} {
		all = slices.Concat(all, workload.Get("containers").Elements(), workload.Get("sandboxes", "templates").Elements())
	}
	return all
}
