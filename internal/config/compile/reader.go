package compile

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"cuelang.org/go/cue"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/diag"
)

// A reader reads one evaluation of a package.
type reader struct {
	source  *Source
	files   *files
	root    cue.Value
	purpose purpose

	entries   []*entry          // by collection, then by key
	numbers   map[string]string // by project, including placeholders
	pinImages bool              // the fleet-level pinImages setting
	fields    map[protoreflect.MessageDescriptor][]kind.Field
	// integers records the 32-bit integers that were read, for withinLimits.
	integers map[integer]bool

	diags             diag.List
	explained         map[string]bool                   // paths outside the entries whose conflict has been reported
	topLevel          func() map[string]cue.Value       // see findTopLevel
	unsetTags         func() map[string]diag.Diagnostic // see findUnsetTags
	missingLocationAt map[string]cue.Value              // by field, the first entry that lacks a project or a region
	keys              map[string][]string               // by collection; filled on demand for hints
	keyHints          map[[2]string]string              // by collection and missing key
}

// A purpose is the reason for reading an evaluation.
type purpose int

const (
	compiling purpose = iota
	tracing           // some project numbers are left incomplete to see what fails; errors are not reported
)

func (s *Source) newReader(root cue.Value) *reader {
	r := &reader{
		source: s, files: s.files, root: root, fields: map[protoreflect.MessageDescriptor][]kind.Field{}, integers: map[integer]bool{},
		explained: map[string]bool{}, missingLocationAt: map[string]cue.Value{}, keys: map[string][]string{}, keyHints: map[[2]string]string{},
	}
	r.topLevel = sync.OnceValue(r.findTopLevel)
	r.unsetTags = sync.OnceValue(r.findUnsetTags)
	return r
}

// evaluated reports whether the package could be evaluated at all.
func (r *reader) evaluated() bool {
	return lookup(r.root, kind.Service.Collection).Exists() // the prelude declares it
}

// readAddresses finds the entries and reads their addresses.
func (r *reader) readAddresses(discovered map[string]string) {
	if !r.evaluated() {
		r.explain(r.root.Validate(cue.Concrete(true)))
		return
	}
	top := &decoder{reader: r}
	declared := map[string]declaredNumber{}
	defaults := top.location(r.root, addr.Location{}, declared)
	if v := lookup(r.root, "projectNumber"); v.Exists() && !lookup(r.root, "project").Exists() {
		top.fail(checkMissingField, v, "projectNumber needs a project beside it")
	}
	for _, collection := range collections {
		r.entries = append(r.entries, top.entriesOf(collection)...)
	}
	for _, e := range r.entries {
		e.readAddress(defaults, declared)
	}
	r.assignNumbers(declared, discovered)
}

func (r *reader) assignNumbers(declared map[string]declaredNumber, discovered map[string]string) {
	r.numbers = map[string]string{}
	maps.Copy(r.numbers, discovered)
	for project, d := range declared {
		r.numbers[project] = d.number
	}
	placeholders := map[string]bool{}
	for _, e := range r.entries {
		project := e.address.Project
		if r.numbers[project] == "" {
			r.numbers[project] = placeholder(len(placeholders))
			placeholders[project] = true
		}
		e.address.Number, e.address.NumberIsPlaceholder = r.numbers[project], placeholders[project]
	}
}

// outline returns a fleet that has only its name and the addresses of its resources.
func (r *reader) outline() *fleet.Fleet {
	f := &fleet.Fleet{}
	f.Name, _ = lookup(r.root, "fleet").String() // readFleet reports a mistake
	for _, e := range r.entries {
		if e.collection != externalCollection {
			f.Resources = append(f.Resources, &fleet.Resource{Key: e.key, Address: e.address})
		}
	}
	return f
}

// readFleet decodes every entry.
func (r *reader) readFleet() *fleet.Fleet {
	f := &fleet.Fleet{Source: locator{files: r.files, value: r.root}}
	// Validate first, because walking the fields would silently skip an `if` that cannot be decided.
	invalid := r.root.Validate(cue.Concrete(true))
	r.explain(invalid)

	top := &decoder{reader: r}
	for name, v := range top.structFields(r.root) {
		switch name {
		case "fleet":
			f.Name, _ = top.at(name).text(v)
		case "pinImages":
			r.pinImages, _ = top.at(name).boolean(v)
		case "skipRules":
			f.SkipRules = top.at(name).set(v)
		case "waves":
			d := &decoder{reader: r}
			f.Waves = d.at(name).waves(v)
			f.WavesUncompiled = !d.hasRead(v)
		default:
			if !slices.Contains(fleetFields, name) {
				top.fail(checkUnknownField, v, "unknown top-level field %q%s", name, topLevelHint(name))
			}
		}
	}
	r.checkKeys()
	for _, e := range r.entries {
		if invalid != nil { // validating only the root lets one entry's conflict hide another's incomplete value
			e.validate()
		}
		e.addTo(f)
	}
	sortResources(f)
	if r.purpose == compiling && !r.diags.HasErrors() {
		r.checkFallbacks()
	}
	whole := diag.Pos{File: r.source.path}
	switch {
	case r.diags.HasErrors():
	case len(f.Uncompiled) > 0:
		r.diags.Errorf(checkIncomplete, whole, f.Uncompiled[0], "the resource has no concrete value")
	case len(f.Resources) == 0:
		r.diags.Errorf(checkNoServices, whole, "", "no services; declare one as `services: NAME: template: containers: app: image: \"...\"`")
	}
	return f
}

// checkKeys reports each resource whose key is already used by a resource of another kind.
func (r *reader) checkKeys() {
	first := map[string]*entry{}
	for _, e := range r.entries {
		switch other := first[e.key]; {
		case e.collection == externalCollection:
		case other == nil:
			first[e.key] = e
		default:
			e.fail(checkDuplicateKey, e.value, "the %s at %s has this key too; give the %s another key, and keep its ID with name: %q",
				other.kind.Noun, r.files.declaredAt(other.value), e.kind.Noun, e.address.Name)
		}
	}
}

func sortResources(f *fleet.Fleet) {
	slices.SortFunc(f.Resources, func(a, b *fleet.Resource) int { return cmp.Compare(a.Key, b.Key) })
}

// aboveResources returns the root and the collections. An undecided condition in one of them could add fields to any resource.
func (r *reader) aboveResources() []cue.Value {
	values := []cue.Value{r.root}
	for _, k := range kind.All {
		if v := lookup(r.root, k.Collection); v.Exists() {
			values = append(values, v)
		}
	}
	return values
}
