package importer

import (
	"slices"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/convert/document"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/diag"
)

// Omitted describes the resources that exist alongside the originals but are not imported.
type Omitted struct {
	Known []Original
	// MayBeMore is set if Known may be incomplete, for example when importing from a file or when a kind could not be listed.
	MayBeMore bool
}

func (s Original) fleetName() string { return s.Root.GetLabels()[meaning.FleetLabel] }

// namesIn returns the names of the known resources of that fleet.
func (o Omitted) namesIn(fleetName string) []string {
	var names []string
	for _, original := range o.Known {
		if original.fleetName() == fleetName {
			names = append(names, original.Name)
		}
	}
	return names
}

// nameFleet names the fleet after the fleet label of resources that runcue has deployed.
// Unless the whole fleet is known to be imported, the name is omitted, because --prune and destroy would delete the rest.
func (f *Fleet) nameFleet(omitted Omitted, diags *diag.List) {
	name := mostCommon(f.resources, (*resource).fleetName)
	if name == "" {
		return
	}
	for _, s := range f.resources {
		if other := s.fleetName(); other != "" && other != name {
			diags.Warnf(rulePlace, s.pos, s.key,
				"belongs to the fleet %q, not %q; import it separately with --only, or apply with --take-over", other, name)
		}
	}
	if rest := omitted.namesIn(name); len(rest) > 0 {
		diags.Warnf(rulePartial, diag.Pos{}, "",
			`the fleet %q also has %s, so its name is left out; add fleet: "NEW-NAME", and apply with --take-over`,
			name, diag.Abridge(rest, maxNamesShown))
		return
	}
	if omitted.MayBeMore {
		diags.Warnf(rulePartial, diag.Pos{}, "",
			`the fleet %q may have more than this, so its name is left out; add fleet: %[1]q if this is all of it, `+
				`or else add fleet: "NEW-NAME" and apply with --take-over`, name)
		return
	}
	f.header.Put(document.Text(name), "fleet")
}

const maxNamesShown = 5

// noteUnrecorded adds notes about what runcue has not recorded on a resource, and so cannot import.
func (f *Fleet) noteUnrecorded(diags *diag.List) {
	if slices.ContainsFunc(f.resources, func(s *resource) bool { return s.declared.Origin == record.Intact }) {
		diags.Notef(document.RuleDropped, diag.Pos{}, "",
			"canary, dependsOn, pinImages, unmanaged and waves are not recorded on live resources; copy them from the CUE that deployed this")
	}
	isForeignService := func(s *resource) bool { return s.Live && s.Kind == kind.Service && s.declared.Origin != record.Intact }
	if slices.ContainsFunc(f.resources, isForeignService) {
		diags.Notef(document.RuleDropped, diag.Pos{}, "", "IAM grants such as allUsers are not imported; they stay on the live services, "+
			"but a copy in another region or project gets none until you add invokers or allowCallers")
	}
}

// redeclare restores runcue's own fields from the record of a resource that runcue has deployed.
func (s *resource) redeclare(diags *diag.List) {
	s.redeclareGrants(diags)
	if s.declared.PreventDelete {
		s.own.Put(document.Bare("true"), "preventDelete")
	}
	if runOn := s.runOn(); runOn != "" {
		s.own.Put(document.Text(string(runOn)), "runOn")
		diags.Notef(document.RuleDropped, s.pos, s.key,
			"runcue does not record which resources wait for this job; add dependsOn: [%q] to each of them", s.key)
	}
}
