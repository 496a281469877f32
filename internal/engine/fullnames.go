package engine

import (
	"fmt"
	"slices"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/config/graph"
	"github.com/runcue/runcue/internal/diag"
)

// During an incident the configuration may be broken or unavailable.
// Commands that need only a resource's address therefore accept its full name in place of a key. They read no CUE in that case.

// IsFullName reports whether the text is the full name of a service, a job or a worker pool.
func IsFullName(text string) bool {
	id, ok := addr.ParseID(text)
	return ok && id.Project != "" && id.Name != "" && id.Region != "" && !addr.SpansRegions(id.Region)
}

// locate compiles as much of the configuration as the command needs. If the selection uses full names, it reads no CUE.
func locate(command string, config Config, selection Selection, need need) compiled {
	if slices.ContainsFunc(selection.Only, IsFullName) {
		return fromFullNames(selection.Only)
	}
	c := compileFleet(config, selection, need)
	if c.fleet == nil || len(c.fleet.Uncompiled) > 0 && c.diags.HasErrors() {
		c.diags.Notef("", diag.Pos{}, "",
			`to go on without the configuration, give a full name: "runcue %s projects/PROJECT/locations/REGION/services/NAME"`, command)
	}
	return c
}

// fromFullNames returns a fleet that contains only the addresses of its resources. Each resource's key is its full name.
func fromFullNames(names []string) compiled {
	f := &fleet.Fleet{Source: noPosition{}}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		id, _ := addr.ParseID(name)
		if !IsFullName(name) {
			return compiled{diags: withError(nil, fmt.Errorf("give either keys or full names, but %q is not a full name", name))}
		}
		f.Resources = append(f.Resources, &fleet.Resource{
			Key: name, Address: addr.Address{ID: id, NumberIsPlaceholder: true}, Written: id.Kind.New(), Unconfigured: true, Source: noPosition{},
		})
	}
	return compiled{from: loaded{selection: Selection{Only: names}}, fleet: f, graph: graph.Build(f), selected: f.Keys()}
}

// isUnconfigured reports whether c was built from full names instead of CUE.
func (c compiled) isUnconfigured() bool { return c.from.source == nil }

// noPosition is the fleet.Locator for values that do not come from a file.
type noPosition struct{}

func (noPosition) Locate(fieldpath.Path) diag.Pos { return diag.Pos{} }
