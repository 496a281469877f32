package knative

import (
	"slices"
	"strings"

	"github.com/runcue/runcue/internal/convert/document"
)

// autoscalingKeys lists the worker pool annotations, other than scalingMode, for which the client library has no field.
var autoscalingKeys = []string{run + "minScale", run + "maxScale", run + "scaling-cpu-target", run + "pubsubScalings"}

const manual = "manual"

// Autoscales reports whether the document of a worker pool shows that Cloud Run chooses its number of instances.
func Autoscales(doc *document.Node) bool {
	annotations := doc.Get(annotationsPath...)
	if mode := annotations.Get(scalingMode).Scalar(); mode != "" {
		return !strings.EqualFold(mode, manual)
	}
	return slices.ContainsFunc(autoscalingKeys, func(key string) bool { return !annotations.Get(key).IsEmpty() })
}

// takePoolSettings removes the annotations whose values are implicit in v2, and reports the autoscaling annotations as unsupported.
func (r *reader) takePoolSettings(doc *document.Node) {
	annotations, inTemplate := doc.Get(annotationsPath...), doc.Get("spec", "template").Get(annotationsPath...)
	if inTemplate.Get(environment).Scalar() == "gen2" {
		inTemplate.Take(environment)
	}
	mode := annotations.Take(scalingMode)
	if !mode.IsEmpty() && !strings.EqualFold(mode.Scalar(), manual) {
		r.Unsupported(mode)
	}
	for _, key := range autoscalingKeys {
		value := annotations.Take(key)
		if !value.IsZero() {
			r.Unsupported(value)
		}
	}
}

// writeScalingMode adds the manual scaling mode if the pool has an instance count, which applies only in that mode.
func writeScalingMode(doc *document.Node) {
	if annotations := doc.Get(annotationsPath...); annotations.Get(instanceCount) != nil {
		annotations.Put(document.Text(manual), scalingMode)
	}
}
