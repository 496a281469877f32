package knative

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/convert/document"
	"github.com/runcue/runcue/internal/diag"
)

const noField = "%q has no field in the Cloud Run v2 API and is left out%s"

// unsupported lists the Cloud Run settings for which the client library has no field.
var unsupported = []string{
	"terminationGracePeriodSeconds", "terminationGracePeriod", "priorityTier",
	run + "build-config", run + "gc-traffic-tags", run + "mesh-dataplane", run + "overflow-scaling", run + "presets",
	run + "secure-session-agent",
}

// correctPaths maps settings that users often misplace to their correct location in the Knative form.
// A key is a field name, or an annotation name without its namespace, normalized with diag.Fold.
func (d *dialect) correctPaths() map[string]string {
	spec := d.workload.String()
	correctPaths := map[string]string{
		"containers":         spec + ".containers",
		"cpu":                spec + ".containers[].resources.limits.cpu",
		"memory":             spec + ".containers[].resources.limits.memory",
		"accelerator":        spec + `.nodeSelector, as "` + run + `accelerator"`,
		"serviceaccount":     spec + ".serviceAccountName",
		"serviceaccountname": spec + ".serviceAccountName",
		"volumes":            spec + ".volumes",
		"vpcaccess":          inTemplate + `"` + run + `vpc-access-connector" or "` + run + `network-interfaces"`,
	}
	if d.kind != kind.WorkerPool {
		correctPaths["timeout"] = spec + ".timeoutSeconds"
		correctPaths["timeoutseconds"] = spec + ".timeoutSeconds"
		correctPaths["executionenvironment"] = inTemplate + `"` + environment + `"`
	}
	maps.Copy(correctPaths, kindPaths[d.kind])
	return correctPaths
}

// kindPaths holds the entries of correctPaths that are specific to one kind.
var kindPaths = map[*kind.Kind]map[string]string{
	kind.Service: {
		"concurrency":          "spec.template.spec.containerConcurrency",
		"containerconcurrency": "spec.template.spec.containerConcurrency",
		"traffic":              "spec.traffic",
		"ingress":              `metadata.annotations, as "` + run + `ingress"`,
		"scaling":              inTemplate + `"` + autoscaling + `minScale" and "` + autoscaling + `maxScale"`,
		"mininstances":         inTemplate + `"` + autoscaling + `minScale"`,
		"maxinstances":         inTemplate + `"` + autoscaling + `maxScale"`,
	},
	kind.Job: {
		"metadata":     "spec.template.metadata",
		"taskcount":    "spec.template.spec.taskCount",
		"parallelism":  "spec.template.spec.parallelism",
		"maxretries":   "spec.template.spec.template.spec.maxRetries",
		"backofflimit": "spec.template.spec.template.spec.maxRetries",
	},
	kind.WorkerPool: {
		"instancesplits": "spec.instanceSplits",
		"traffic":        "spec.instanceSplits",
		"scaling":        `metadata.annotations, as "` + instanceCount + `"`,
		"replicas":       `metadata.annotations, as "` + instanceCount + `"`,
	},
}

const inTemplate = "spec.template.metadata.annotations, as "

// longNames maps common abbreviations of annotation names to the full names.
var longNames = map[string]string{
	"cpu-boost":     "startup-cpu-boost",
	"vpc-connector": "vpc-access-connector",
	"vpc-egress":    "vpc-access-egress",
}

// unknownField reports a field that no row matches at its location.
func (r *reader) unknownField(n *document.Node, siblings []string) {
	name := diag.Fold(n.Name)
	hint := diag.Propose(document.LikelyTypoOf(n.Name, siblings))
	switch {
	case n.HasNoEffect() || r.switchesOffServiceSetting(n):
	case slices.Contains(unsupported, n.Name):
		r.Unsupported(n)
	case hint == "" && r.correctPaths()[name] != "":
		r.misplaced(n, r.correctPaths()[name])
	case v2Names()[r.kind][name] || v2Names()[kind.Service][name]:
		r.Drop(n, "%q has no effect here in Knative YAML and is left out%s", n.Name, hint)
	default:
		r.Drop(n, noField, n.Name, hint)
	}
}

// unknownKey reports a label or annotation in one of Cloud Run's namespaces that no row matches at any location.
func (r *reader) unknownKey(n *document.Node, siblings []string) {
	name := withoutNamespace(n.Name)
	hint := diag.Propose(intendedKey(name, siblings))
	switch {
	case slices.Contains(unsupported, n.Name):
		r.Unsupported(n)
	case r.switchesOffServiceSetting(n):
	case dialects()[kind.Service].hasAnnotation(n.Name):
		r.Drop(n, "%q has no effect on a %s and is left out", n.Name, r.kind.Noun)
	case hint == "" && r.correctPaths()[diag.Fold(name)] != "":
		r.misplaced(n, r.correctPaths()[diag.Fold(name)])
	default:
		r.Drop(n, noField, n.Name, hint)
	}
}

// switchesOffServiceSetting reports whether the node sets a service-only setting to 0 or false.
// Exported jobs and pools contain such values, and dropping them has no effect.
func (r *reader) switchesOffServiceSetting(n *document.Node) bool {
	service := dialects()[kind.Service]
	isField := service.correctPaths()[diag.Fold(n.Name)] != "" && r.correctPaths()[diag.Fold(n.Name)] == ""
	return n.IsZero() && (isField || service.hasAnnotation(n.Name) && !r.hasAnnotation(n.Name))
}

func (r *reader) misplaced(n *document.Node, correctPath string) {
	r.Drop(n, "%q has no effect here and is left out; it belongs in %s", n.Name, correctPath)
}

// intendedKey returns the key that name probably misspells, or "".
// It compares names without their namespaces, which would make all keys look similar.
func intendedKey(name string, keys []string) string {
	names := make([]string, len(keys))
	for i, key := range keys {
		names[i] = withoutNamespace(key)
	}
	if i := slices.Index(names, document.LikelyTypoOf(cmp.Or(longNames[name], name), names)); i >= 0 {
		return keys[i]
	}
	return ""
}

func withoutNamespace(key string) string {
	_, name, _ := strings.Cut(key, "/")
	return name
}

// v2Names holds, for each kind, the folded name of every field in its v2 form, at any depth.
var v2Names = sync.OnceValue(func() map[*kind.Kind]map[string]bool {
	names := map[*kind.Kind]map[string]bool{}
	for _, k := range kind.All {
		names[k] = map[string]bool{}
		addNames(names[k], k.Descriptor())
	}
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
