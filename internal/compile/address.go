package compile

import (
	"cuelang.org/go/cue"

	"github.com/runcue/runcue/internal/fleet"
)

type declaredNumber struct {
	number string
	value  cue.Value
}

// address reads the fields of v that override id, and notes a declared number.
func (d *decoder) address(v cue.Value, id fleet.ID, declared map[string]declaredNumber) fleet.ID {
	read := func(name string, into *string) {
		if field := lookup(v, name); field.Exists() {
			*into, _ = d.at(name).text(field)
		}
	}
	if d.key != "" {
		read("name", &id.Name)
	}
	read("project", &id.Project)
	read("region", &id.Region)
	if region := lookup(v, "region"); region.Exists() && (id.Region == "global" || id.Region == "-") {
		d.fail(checkMultiRegion, region, "region %q is refused: a multi-region service has no etag and ignores dry runs, so declare one service for each region", id.Region)
	}

	field := lookup(v, "projectNumber")
	if !field.Exists() {
		return id
	}
	number, ok := d.at("projectNumber").scalarText(field, cue.StringKind|cue.IntKind, "a string or an integer")
	switch earlier, seen := declared[id.Project]; {
	case !ok || id.Project == "":
	case !fleet.IsNumber(number):
		d.fail(checkNumber, field, "projectNumber must be digits, not %q; `gcloud projects describe %s` shows it", number, id.Project)
	case !seen:
		declared[id.Project] = declaredNumber{number, field}
	case earlier.number != number:
		d.fail(checkNumber, field, "project %s has the number %s here, but %s at %s",
			id.Project, number, earlier.number, d.files.pos(d.files.declaration(earlier.value)))
	}
	return id
}

// requireLocation fails an entry that has no usable project or region.
func (e *entry) requireLocation() {
	for _, field := range []struct{ name, value string }{{"project", e.address.Project}, {"region", e.address.Region}} {
		if field.value != "" || e.failed {
			continue
		}
		at := lookup(e.value, field.name)
		if !at.Exists() {
			at = lookup(e.root, field.name)
		}
		if !at.Exists() {
			at = e.value
		} else if _, err := at.String(); err != nil { // reported where it is declared
			e.failed = true
			continue
		}
		e.fail(checkMissingField, at, "no %s; set `%[1]s` at the top level or on the service", field.name)
	}
	e.failed = e.failed || e.address.Region == "global" || e.address.Region == "-"
}

func (e *entry) host() (string, error) {
	return e.value.LookupPath(cue.MakePath(cue.Def("host"))).String()
}

// hostDiffers reports whether references to the entry saw another host than its address gives.
func (e *entry) hostDiffers() bool {
	host, err := e.host()
	return !e.failed && err == nil && host != e.address.Host()
}

// checkHost guards against conditions so entangled that CUE derived the host
// before the name or region was final.
func (e *entry) checkHost() {
	if e.failed || e.probing {
		return
	}
	if host, _ := e.host(); host != e.address.Host() {
		e.fail(checkHost, e.value, "#host does not evaluate to %s; do not let name, project or region depend on a condition that reads the service's own fields or URL", e.address.Host())
	}
}
