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

// In an incident the configuration may be broken, or not at hand. So the commands that
// need only a resource's address also take its full name in place of a key, and then read no CUE.

// IsFullName reports whether the text is the full name of a service, a job or a worker pool.
func IsFullName(text string) bool {
	id, ok := addr.ParseID(text)
	return ok && id.Project != "" && id.Name != "" && id.Region != "" && !addr.SpansRegions(id.Region)
}

// locate compiles as much as the command needs, or nothing if the selection has full names.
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

// fromFullNames returns a fleet that knows only the addresses of its resources. Each has its full name for a key.
func fromFullNames(names []string) compiled {
	f := &fleet.Fleet{Source: nowhere{}}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		id, _ := addr.ParseID(name)
		if !IsFullName(name) {
			return compiled{diags: withError(nil, fmt.Errorf("give either keys or full names, but %q is no full name", name))}
		}
		f.Resources = append(f.Resources, &fleet.Resource{
			Key: name, Address: addr.Address{ID: id, NumberIsPlaceholder: true}, Written: id.Kind.New(), Unconfigured: true, Source: nowhere{},
		})
	}
	return compiled{from: loaded{selection: Selection{Only: names}}, fleet: f, graph: graph.Build(f), selected: f.Keys()}
}

// isUnconfigured reports whether c comes from full names.
func (c compiled) isUnconfigured() bool { return c.from.source == nil }

// nowhere is the fleet.Locator of what has no place in a file.
type nowhere struct{}

func (nowhere) Locate(fieldpath.Path) diag.Pos { return diag.Pos{} }
