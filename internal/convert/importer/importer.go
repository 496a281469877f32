// Package importer turns services, live or in YAML and JSON files, into a CUE
// package that compiles to the same services. It takes payloads and gives the
// text of files, with a diagnostic for all that it leaves out or changes. It
// never evaluates CUE, calls an API or writes to disk.
package importer

import (
	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/convert/document"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/diag"
)

// The rules of this package's diagnostics, besides those of package document.
const (
	ruleSkipped     = "import-skipped"
	rulePlace       = "import-location"
	rulePlaceholder = "import-placeholder"
	ruleFailed      = "import-failed-rollout"
	ruleCredential  = "import-credential"
)

// An Original is one service as it was found.
type Original struct {
	addr.ID // as much as is known; the project may be a number
	Service *runpb.Service
	Live    bool // read from the API just now

	pos   diag.Pos
	texts map[string]diag.Pos // where each scalar and placeholder of its file first stands
	// stated holds the rows of keptDefaults whose field its file sets, to whatever value.
	stated []keptDefault
}

// observed reports whether a server has filled the service in, so that not all
// of it is somebody's choice. What gcloud exports for editing has URLs in an
// annotation, but neither a UID nor a status.
func (s Original) observed() bool {
	return s.Live || s.Service.GetUid() != "" || s.Service.GetUri() != ""
}

func (s Original) urls() []string {
	if uri := s.Service.GetUri(); uri != "" {
		return append([]string{uri}, s.Service.GetUrls()...)
	}
	return s.Service.GetUrls()
}

// A service is an Original on its way to CUE.
type service struct {
	Original
	key    string
	number string // of its project; empty if unknown
	// declared is the record of what runcue last deployed. The CUE must repeat it, or the first plan would undo it.
	declared record.Record

	spec *runpb.Service // what is worth declaring
	own  *document.Node // runcue's own fields
	body *document.Node // spec in the short forms
}

// A Fleet is the imported CUE package.
type Fleet struct {
	header   *document.Node // the top-level fields
	defaults *document.Node
	services []*service // sorted by key
	links    *links
}

// Import makes a fleet of the originals. The scope supplies what they do not say.
// The fleet is nil if there are errors.
func Import(originals []Original, fallback meaning.Scope) (*Fleet, diag.List) {
	var diags diag.List
	var services []*service
	for _, original := range originals {
		if manager := original.Service.GetLabels()["goog-managed-by"]; manager != "" {
			diags.Notef(ruleSkipped, original.pos, original.Name, "skipped, because %s manages it", manager)
			continue
		}
		services = append(services, &service{Original: original, declared: record.Of(original.Service), own: document.NewMap()})
	}
	if len(services) == 0 {
		diags.Errorf(ruleSkipped, diag.Pos{}, "", "found no Cloud Run service to import")
		return nil, diags
	}

	f := &Fleet{header: document.NewMap(), services: services}
	locate(services, fallback, &diags)
	assignKeys(services, &diags)
	f.nameFleet(&diags)
	f.placeFleet(&diags)
	for _, s := range services {
		s.tidy(&diags)
		s.redeclare(&diags)
		s.warnIfRefused(&diags)
		if err := s.shape(); err != nil {
			diags.Errorf(document.RuleValue, s.pos, s.key, "%v", err)
		}
		s.inspect(&diags)
	}
	if diags.HasErrors() {
		return nil, diags
	}
	f.links = newLinks(services)
	f.links.addDependencies(services, &diags)
	f.defaults = lift(services)
	return f, diags
}

// Len returns the number of services.
func (f *Fleet) Len() int { return len(f.services) }
