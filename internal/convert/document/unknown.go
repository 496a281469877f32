package document

import (
	"slices"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"
	"github.com/agnivade/levenshtein"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/runcue/runcue/internal/diag"
)

// newerFields lists the fields that are in the v2 API but not in the client library, as PARENT.FIELD.
var newerFields = []string{
	"template.terminationGracePeriod", "template.priorityTier", "buildInfo.buildId", "readinessProbe.successThreshold",
	"containers.buildConfig",
}

// Unsupported reports that the node is left out although Cloud Run has the setting.
func (d *Decoder) Unsupported(n *Node) {
	d.Drop(n, "%q is a Cloud Run setting that this release of runcue does not support, and is left out", n.Name)
}

// unknown reports a non-empty value that matches no field of the message.
// The API gains new fields, so the diagnostic says only that runcue does not know the field.
func (d *Decoder) unknown(parent, n *Node, message protoreflect.MessageDescriptor) {
	if n.IsEmpty() || n.HasNoEffect() || n.IsZero() && isForServicesOnly(n.Name, message) {
		return
	}
	path := diag.Fold(strings.TrimPrefix(parent.Name, "an item of ") + "." + n.Name)
	if slices.ContainsFunc(newerFields, func(field string) bool { return diag.Fold(field) == path }) {
		d.Unsupported(n)
		return
	}
	names := make([]string, message.Fields().Len())
	for i := range names {
		names[i] = message.Fields().Get(i).JSONName()
	}
	d.Drop(n, "%q is not a field that runcue knows in this place, and is left out%s", n.Name, diag.Propose(LikelyTypoOf(n.Name, names)))
}

// isForServicesOnly reports whether the message is the workload of a job or a pool, and name is a field of a service's template.
func isForServicesOnly(name string, message protoreflect.MessageDescriptor) bool {
	isWorker := message.Name() == "TaskTemplate" || message.Name() == "WorkerPoolRevisionTemplate"
	return isWorker && new(runpb.RevisionTemplate).ProtoReflect().Descriptor().Fields().ByJSONName(name) != nil
}

// LikelyTypoOf returns the name that differs from word by one letter or by two swapped letters, or "".
// A looser match would often suggest a different setting, such as ingress for egress.
func LikelyTypoOf(word string, names []string) string {
	name := diag.Closest(word, names)
	a, b := diag.Fold(word), diag.Fold(name)
	distance := levenshtein.ComputeDistance(a, b)
	if distance <= 1 || distance == 2 && sortedLetters(a) == sortedLetters(b) {
		return name
	}
	return ""
}

func sortedLetters(word string) string { return string(slices.Sorted(slices.Values([]rune(word)))) }
