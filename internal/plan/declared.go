package plan

import (
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/fieldpath"
)

// A Declaration is what runcue declared at its last write to a service. A
// configuration that leaves any of it out resets, removes or revokes it.
type Declaration struct {
	Tags, Invokers, Callers []string
	PreventDelete           bool
	RolledBack              bool

	fields []string
}

// Declared returns what a live service's record says, which is nothing if it cannot be read.
func Declared(live *runpb.Service) Declaration {
	r := recordOf(live)
	return Declaration{r.Tags, r.Invokers, r.Callers, r.PreventDelete, r.Pin != "", r.Fields}
}

// Has reports whether the field was declared. It knows only of those that would otherwise be kept.
func (d Declaration) Has(path fieldpath.Path) bool { return slices.Contains(d.fields, path.String()) }
