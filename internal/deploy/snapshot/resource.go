package snapshot

import (
	"slices"
	"strings"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/rollout"
	"github.com/runcue/runcue/internal/diag"
)

// A Resource is a configured resource together with its live counterpart. Each part of the planner takes one, and none modifies it.
type Resource struct {
	*fleet.Resource
	// Live is the resource as it was read. It is absent if it does not exist.
	Live kind.Root
	// Spec is the part of Live that a user may declare. Its containers have the names that they have in the configuration.
	Spec kind.Root
	// LiveNames maps those names to the containers' real ones.
	LiveNames map[string]string
	Record    record.Record
	// Seen is Live in the form that package rollout uses.
	Seen  rollout.Live
	Scope meaning.Scope
}

// Pair returns the configured resource together with the live one and its record.
func Pair(config *fleet.Resource, live kind.Root, stored record.Record) Resource {
	spec := meaning.Spec(live)
	return Resource{
		Resource: config, Live: live, Spec: spec, LiveNames: meaning.Align(kind.WorkloadOf(spec), kind.WorkloadOf(config.Written)),
		Record: stored, Seen: rollout.LiveOf(live), Scope: ScopeOf(config.Address, live),
	}
}

// Exists reports whether there is a live resource.
func (r Resource) Exists() bool { return kind.Exists(r.Live) }

// ScopeOf returns the scope of a resource. If the address has only a placeholder for the project number, the live URL may give it.
func ScopeOf(a addr.Address, live kind.Root) meaning.Scope {
	if a.NumberIsPlaceholder {
		a.Number = traffic.ProjectNumber(a.ID, live)
	}
	return meaning.Scope{Project: a.Project, Number: a.Number, Region: a.Region}
}

// FleetOf returns the fleet that a live resource's label names, or "".
func FleetOf(live kind.Root) string { return live.GetLabels()[meaning.FleetLabel] }

// LastWriter names the account and the tool that last wrote the resource, as far as they are known.
func LastWriter(live kind.Root) string {
	known := slices.DeleteFunc([]string{live.GetLastModifier(), live.GetClient()}, func(s string) bool { return s == "" })
	return strings.Join(known, " with ")
}

// Claim returns the record of a resource that the fleet is about to write. It fails if the resource belongs to someone else.
func Claim(live kind.Root, fleetName string, takeOver bool) (record.Record, error) {
	stored, err := record.Read(live)
	noun, spread := kind.Of(live).Noun, kind.AsService(live).GetMultiRegionSettings()
	owner, product := FleetOf(live), live.GetLabels()["goog-managed-by"]
	switch {
	case len(spread.GetRegions()) > 0 || spread.GetMultiRegionId() != "":
		err = diag.Refuse("multi-region",
			"the live service is part of a multi-region service, which runcue never writes; give this one another name")
	case owner != "" && owner != fleetName && !takeOver:
		err = diag.Refuse("other-fleet", "the live %s belongs to fleet %q; check the project and `fleet`, or pass --take-over", noun, owner)
	case err != nil:
		err = diag.Refuse("newer-record", "%v", err)
	case product != "" && stored.Origin != record.Intact && !takeOver:
		err = diag.Refuse("other-product", "the live %s is managed by %s, as its label goog-managed-by says; "+
			"give this one another name, or pass --take-over", noun, product)
	}
	return stored, err
}
