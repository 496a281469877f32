// Package importer converts services, jobs and worker pools, either live or from YAML and JSON files, into a CUE
// package that compiles to the same resources. It returns the text of the files, with a diagnostic for everything that
// it omits or changes. It never evaluates CUE, calls an API or writes to disk.
package importer

import (
	"slices"

	"cloud.google.com/go/iam/apiv1/iampb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/schedule"
	"github.com/runcue/runcue/internal/api/subscription"
	"github.com/runcue/runcue/internal/convert/document"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/diag"
)

// RuleSkipped is the rule of a diagnostic about something that is not imported at all.
const RuleSkipped = "import-skipped"

// The other rules of this package's diagnostics, besides those of package document.
const (
	rulePlace       = "import-location"
	rulePartial     = "import-partial"
	rulePlaceholder = "import-placeholder"
	ruleFailed      = "import-failed-rollout"
	ruleCredential  = "import-credential"
)

// An Original is a resource to import, as it was read from the API or from a file.
type Original struct {
	addr.ID // as much as is known; the project may be a number
	Root    kind.Root
	Live    bool // read from the API just now

	pos   diag.Pos
	texts map[string]diag.Pos // the first position of each scalar and placeholder in its file
	// stated lists the keptDefaults whose field the file sets, to any value.
	stated []keptDefault
	// autoscales is set on a worker pool whose file has autoscaling settings, which Root cannot represent.
	autoscales bool
}

// observed reports whether the resource came from a server, in which case some values are defaults and not the user's choices.
// A file that gcloud exports for editing does not count. It has URLs in an annotation, but no UID or status.
func (s Original) observed() bool {
	return s.Live || s.Root.GetUid() != "" || kind.AsService(s.Root).GetUri() != ""
}

// managerLabel marks a resource or a subscription that another Google product manages.
const managerLabel = "goog-managed-by"

// Manager returns the other product that manages the resource, or "". Import skips such a resource.
func (s Original) Manager() string { return s.Root.GetLabels()[managerLabel] }

func (s Original) urls() []string {
	svc := kind.AsService(s.Root)
	if uri := svc.GetUri(); uri != "" {
		return append([]string{uri}, svc.GetUrls()...)
	}
	return svc.GetUrls()
}

// A resource is an Original that is being converted to CUE.
type resource struct {
	Original
	key    string
	number string // of its project; empty if unknown
	// declared is the record of what runcue last deployed. The CUE must repeat it, or the first plan would undo it.
	declared record.Record

	spec kind.Root      // the values to declare in the CUE
	own  *document.Node // runcue's own fields
	body *document.Node // spec in the short forms

	schedules     []schedule.Schedule
	subscriptions []subscription.Subscription
}

// Related holds what was read besides the resources themselves. It is empty for an import from files.
type Related struct {
	Scheduler     SchedulerJobs
	Subscriptions Subscriptions
	// Policies holds the IAM policies that could be read, of the originals for which NeedsPolicy is true.
	Policies map[addr.ID]*iampb.Policy
}

// A Fleet is the imported CUE package.
type Fleet struct {
	header    *document.Node // the top-level fields
	defaults  map[*kind.Kind]*document.Node
	resources []*resource // sorted by key
	links     *links
}

// Import converts the originals to a fleet. fallback supplies the project and region for originals that have none.
// The Scheduler jobs and the subscriptions that call a resource are imported with it. The fleet is nil if there are errors.
func Import(originals []Original, omitted Omitted, fallback meaning.Scope, related Related) (*Fleet, diag.List) {
	var diags diag.List
	var resources []*resource
	for _, original := range originals {
		if manager := original.Manager(); manager != "" {
			diags.Notef(RuleSkipped, original.pos, original.Name, "skipped, because %s manages it", manager)
			continue
		}
		resources = append(resources, &resource{Original: original, declared: record.Of(original.Root), own: document.NewMap()})
	}
	if len(resources) == 0 {
		diags.Errorf(RuleSkipped, diag.Pos{}, "", "found no %s to import", anyKind)
		return nil, diags
	}

	f := &Fleet{header: document.NewMap(), resources: resources}
	locate(resources, fallback, &diags)
	assignKeys(resources, &diags)
	f.nameFleet(omitted, &diags)
	f.placeFleet(&diags)
	f.noteUnrecorded(&diags)
	callers, pushers := related.Scheduler.byCallee(), related.Subscriptions.index()
	for _, s := range resources {
		s.tidy(&diags)
		s.redeclare(&diags)
		s.addSchedules(callers, &diags)
		s.addMissedSchedules(related.Scheduler, &diags)
		s.addSubscriptions(pushers, &diags)
		s.redeclareExclusive(related.Policies[s.ID], &diags)
		s.warnIfRefused(&diags)
		if err := s.shape(); err != nil {
			diags.Errorf(document.RuleValue, s.pos, s.key, "%v", err)
		}
		s.inspect(&diags)
	}
	if diags.HasErrors() {
		return nil, diags
	}
	f.notePubSubDefaults(&diags)
	f.links = newLinks(f.of(kind.Service))
	f.links.addDependencies(resources, &diags)
	f.defaults = map[*kind.Kind]*document.Node{}
	for _, k := range kind.All {
		f.defaults[k] = lift(f.of(k))
	}
	return f, diags
}

func (f *Fleet) of(k *kind.Kind) []*resource {
	return slices.DeleteFunc(slices.Clone(f.resources), func(s *resource) bool { return s.Kind != k })
}

// Count returns the number of resources of the kind.
func (f *Fleet) Count(k *kind.Kind) int { return len(f.of(k)) }
