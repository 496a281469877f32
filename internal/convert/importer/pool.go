package importer

import (
	"bytes"
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/convert/document"
	"github.com/runcue/runcue/internal/diag"
)

// The v2 API has worker pool scaling settings that the client library lacks. These are their names, normalized with diag.Fold.
var (
	scalingMode       = diag.Fold("scalingMode")
	autoscalingFields = []string{
		scalingMode, diag.Fold("minInstanceCount"), diag.Fold("maxInstanceCount"),
		diag.Fold("cpuScaling"), diag.Fold("pubsubScalings"), diag.Fold("maxSurge"),
	}
)

// manualMode is scalingMode: MANUAL on the wire. gcloud sends it with every count, and the library keeps it as an unknown field.
var manualMode = protowire.AppendVarint(protowire.AppendTag(nil, 5, protowire.VarintType), 2)

func isAutoscalingField(f document.Field) bool {
	return slices.Contains(autoscalingFields, diag.Fold(f.Key))
}

func isManualMode(f document.Field) bool {
	return diag.Fold(f.Key) == scalingMode && f.Value.Scalar() == "MANUAL"
}

// autoscalesV2 reports whether the document of a worker pool shows that Cloud Run chooses its number of instances.
func autoscalesV2(doc *document.Node) bool {
	fields := doc.Get("scaling").Entries()
	return slices.ContainsFunc(fields, isAutoscalingField) && !slices.ContainsFunc(fields, isManualMode)
}

// scalesLikePool reports whether a v2 document has scaling settings that a service cannot have.
func scalesLikePool(doc *document.Node) bool {
	has := func(name string) bool {
		return slices.ContainsFunc(doc.Get("scaling").Entries(), func(f document.Field) bool { return diag.Fold(f.Key) == diag.Fold(name) })
	}
	return has("manualInstanceCount") && !has("scalingMode") || has("cpuScaling") || has("pubsubScalings")
}

// autoscalesLive is like autoscalesV2, for the settings that the client library has kept as unknown fields.
func autoscalesLive(scaling *runpb.WorkerPoolScaling) bool {
	if fields := kind.JSONFieldsOf(scaling.ProtoReflect()); fields != nil {
		return !slices.Contains([]string{`"MANUAL"`, "2"}, string(fields["scalingMode"])) // REST gives an enum by name or by number
	}
	unknown := scaling.ProtoReflect().GetUnknown()
	return len(unknown) > 0 && !bytes.Equal(unknown, manualMode)
}

// takeAutoscaling removes the autoscaling settings from a worker pool's document.
// It reports each as unsupported, except for the manual mode and zero values.
func takeAutoscaling(d *document.Decoder, doc *document.Node) {
	for _, f := range doc.Get("scaling").Entries() {
		if !isAutoscalingField(f) {
			continue
		}
		doc.Take("scaling", f.Key)
		if !isManualMode(f) && !f.Value.IsZero() {
			d.Unsupported(f.Value)
		}
	}
}

// dropAutoscaledCount omits an instance count that the autoscaler chose. A plan keeps the live count as long as it is undeclared.
func (s *resource) dropAutoscaledCount(spec *runpb.WorkerPool, diags *diag.List) {
	if s.observed() && (s.autoscales || autoscalesLive(spec.GetScaling())) {
		spec.Scaling = nil
		diags.Notef(document.RuleDropped, s.pos, s.key,
			"it has autoscaling settings, so scaling is left out; runcue keeps the live number of instances")
	}
}
