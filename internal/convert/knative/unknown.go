package knative

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/convert/document"
	"github.com/runcue/runcue/internal/diag"
)

const noField = "%q has no field in the Cloud Run v2 API and is left out%s"

// unsupported are the settings of Cloud Run for which the client library has no field.
var unsupported = []string{
	"terminationGracePeriodSeconds", "terminationGracePeriod",
	run + "build-config", run + "gc-traffic-tags", run + "mesh-dataplane", run + "overflow-scaling", run + "presets",
	run + "secure-session-agent",
}

// homes say where the Knative form has the settings that are often written somewhere else.
// A key is the name of a field, or of an annotation without its namespace, folded.
var homes = map[string]string{
	"cpu":                  "spec.template.spec.containers[].resources.limits.cpu",
	"memory":               "spec.template.spec.containers[].resources.limits.memory",
	"accelerator":          `spec.template.spec.nodeSelector, as "` + run + `accelerator"`,
	"serviceaccount":       "spec.template.spec.serviceAccountName",
	"serviceaccountname":   "spec.template.spec.serviceAccountName",
	"concurrency":          "spec.template.spec.containerConcurrency",
	"containerconcurrency": "spec.template.spec.containerConcurrency",
	"timeout":              "spec.template.spec.timeoutSeconds",
	"timeoutseconds":       "spec.template.spec.timeoutSeconds",
	"volumes":              "spec.template.spec.volumes",
	"traffic":              "spec.traffic",
	"ingress":              `metadata.annotations, as "` + run + `ingress"`,
	"executionenvironment": inTemplate + `"` + run + `execution-environment"`,
	"scaling":              inTemplate + `"` + autoscaling + `minScale" and "` + autoscaling + `maxScale"`,
	"mininstances":         inTemplate + `"` + autoscaling + `minScale"`,
	"maxinstances":         inTemplate + `"` + autoscaling + `maxScale"`,
	"vpcaccess":            inTemplate + `"` + run + `vpc-access-connector" or "` + run + `network-interfaces"`,
}

const inTemplate = "spec.template.metadata.annotations, as "

// longNames are the annotations that are often cut short.
var longNames = map[string]string{
	"cpu-boost":     "startup-cpu-boost",
	"vpc-connector": "vpc-access-connector",
	"vpc-egress":    "vpc-access-egress",
}

// unknownField reports a field that no row takes where it stands.
func (r *reader) unknownField(n *document.Node, siblings []string) {
	name := diag.Fold(n.Name)
	hint := document.DidYouMean(document.Misspelt(n.Name, siblings))
	switch {
	case slices.Contains(unsupported, n.Name):
		r.Unsupported(n)
	case hint == "" && homes[name] != "":
		r.misplaced(n, homes[name])
	case v2Names()[name]:
		r.Drop(n, "%q has no effect here in Knative YAML and is left out%s", n.Name, hint)
	default:
		r.Drop(n, noField, n.Name, hint)
	}
}

// unknownKey reports a label or annotation in one of Cloud Run's namespaces that no row takes anywhere.
func (r *reader) unknownKey(n *document.Node, siblings []string) {
	name := withoutNamespace(n.Name)
	hint := document.DidYouMean(intendedKey(name, siblings))
	switch {
	case slices.Contains(unsupported, n.Name):
		r.Unsupported(n)
	case hint == "" && homes[diag.Fold(name)] != "":
		r.misplaced(n, homes[diag.Fold(name)])
	default:
		r.Drop(n, noField, n.Name, hint)
	}
}

func (r *reader) misplaced(n *document.Node, home string) {
	r.Drop(n, "%q has no effect here and is left out; it belongs in %s", n.Name, home)
}

// intendedKey compares names without their namespaces, which would make all keys look alike.
func intendedKey(name string, keys []string) string {
	names := make([]string, len(keys))
	for i, key := range keys {
		names[i] = withoutNamespace(key)
	}
	if i := slices.Index(names, document.Misspelt(cmp.Or(longNames[name], name), names)); i >= 0 {
		return keys[i]
	}
	return ""
}

func withoutNamespace(key string) string {
	_, name, _ := strings.Cut(key, "/")
	return name
}

// v2Names holds the folded name of every field in a v2 service, at any depth.
var v2Names = sync.OnceValue(func() map[string]bool {
	names := map[string]bool{}
	addNames(names, kind.Service.Descriptor())
	return names
})

func addNames(names map[string]bool, message protoreflect.MessageDescriptor) {
	for i := range message.Fields().Len() {
		field := message.Fields().Get(i)
		names[diag.Fold(field.JSONName())] = true
		if field.Message() != nil {
			addNames(names, field.Message())
		}
	}
}
