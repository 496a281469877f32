package compile

import (
	"cuelang.org/go/cue"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
)

type declaredNumber struct {
	number string
	value  cue.Value
}

// readAddress reads the entry's address, except for the project number.
func (e *entry) readAddress(defaults addr.Location, declared map[string]declaredNumber) {
	location := e.location(e.value, defaults, declared)
	e.address.ID = addr.ID{Kind: e.kind, Location: location, Name: e.key}
	e.override(e.value, "name", &e.address.Name)
	e.checkGap(lookup(e.value, "name"), gapInName)
	e.requireLocation()
	e.shortenName()
}

// override sets *text to the named field of v, if that field exists.
func (d *decoder) override(v cue.Value, name string, text *string) {
	if field := lookup(v, name); field.Exists() {
		*text, _ = d.at(name).text(field)
	}
}

// location returns l overridden by the project and region of v. It adds any project number that v declares to declared.
func (d *decoder) location(v cue.Value, l addr.Location, declared map[string]declaredNumber) addr.Location {
	d.override(v, "project", &l.Project)
	region := lookup(v, "region")
	if value, _ := region.Default(); value.Kind() == cue.ListKind {
		d.fail(checkType, value, "region must be a string, not a list%s", oneForEachRegion)
	} else if region.Exists() {
		l.Region, _ = d.at("region").text(region)
	}
	if region.Exists() && addr.SpansRegions(l.Region) {
		d.fail(checkMultiRegion, region, "region %q is refused: %s", l.Region, kind.MultiRegionRefusal)
	}

	if project := lookup(v, "project"); project.Exists() && addr.IsNumber(l.Project) {
		declared[l.Project] = declaredNumber{l.Project, project}
	}
	field := lookup(v, "projectNumber")
	if !field.Exists() {
		return l
	}
	number, ok := d.at("projectNumber").scalarText(field, cue.StringKind|cue.IntKind, "a string or an integer")
	switch earlier, seen := declared[l.Project]; {
	case !ok || l.Project == "":
	case !addr.IsNumber(number):
		d.fail(checkNumber, field, "projectNumber must be digits, not %q; `gcloud projects describe %s` shows it", number, l.Project)
	case !seen:
		declared[l.Project] = declaredNumber{number, field}
	case earlier.number != number:
		d.fail(checkNumber, field, "project %s has the number %s here, but %s at %s",
			l.Project, number, earlier.number, d.reader.files.declaredAt(earlier.value))
	}
	return l
}

// requireLocation reports an error if the entry has no usable project or region.
func (e *entry) requireLocation() {
	for _, field := range []struct{ name, value string }{{"project", e.address.Project}, {"region", e.address.Region}} {
		if field.value != "" || e.failed {
			continue
		}
		at := lookup(e.value, field.name)
		if !at.Exists() {
			at = lookup(e.reader.root, field.name)
		}
		if !at.Exists() {
			// One top-level field would fix every entry, so report all these errors at the same position.
			if !e.reader.missingLocationAt[field.name].Exists() {
				e.reader.missingLocationAt[field.name] = e.value
			}
			at = e.reader.missingLocationAt[field.name]
		} else if _, err := at.String(); err != nil { // reported where it is declared
			e.failed = true
			continue
		}
		e.fail(checkMissingField, at, "no %s; set `%[1]s` at the top level or on the %s", field.name, e.kind.Noun)
	}
	e.failed = e.failed || addr.SpansRegions(e.address.Region)
}

// shortenName replaces a full resource name, as the API writes it, with the short name.
// It reports an error if the full name has a different kind, project or region, so that the name cannot move the resource.
func (e *entry) shortenName() {
	id, full := addr.ParseID(e.address.Name)
	if !full {
		return
	}
	e.address.Name = id.Name
	switch {
	case e.failed:
	case id.Kind != e.kind:
		e.fail(checkNameMismatch, lookup(e.value, "name"), "the name is that of a %s; shorten it to %q, or declare it under %s",
			id.Kind.Noun, id.Name, id.Kind.Collection)
	case id.Location != e.address.Location:
		e.fail(checkNameMismatch, lookup(e.value, "name"),
			"the name is in %s, but the %s is in %s; shorten it to %q, or set project and region to match",
			id.Parent(), e.kind.Noun, e.address.Parent(), id.Name)
	}
}

// derivedAddress returns the address that CUE derived for references to the entry, and the correct address.
// The address is the host for a service, and the full name for any other resource.
func (e *entry) derivedAddress() (got, want string, err error) {
	if e.kind == kind.Service {
		got, err = selectFrom(e.value, cue.Def("host")).String()
		return got, e.address.Host(), err
	}
	got, err = lookup(selectFrom(e.value, cue.Def("resolved")), "resource").String()
	return got, e.address.FullName(), err
}

// addressDiffers reports whether references to the entry evaluated to the wrong address.
func (e *entry) addressDiffers() bool {
	got, want, err := e.derivedAddress()
	return !e.failed && err == nil && got != want
}

// checkDerived reports an error if CUE derived the address before the name or region was final.
// This can happen when conditions depend on each other.
func (e *entry) checkDerived() {
	if e.failed || e.reader.purpose == tracing {
		return
	}
	field := "#host"
	if e.kind != kind.Service {
		field = "#resolved.resource"
	}
	if got, want, _ := e.derivedAddress(); got != want {
		e.fail(checkHost, e.value, "%s does not evaluate to %s; "+
			"do not let name, project or region depend on a condition that reads the %s's own fields or URL", field, want, e.kind.Noun)
	}
}
