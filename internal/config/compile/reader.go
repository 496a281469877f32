package compile

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"cuelang.org/go/cue"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/diag"
)

// The fields that are runcue's own.
var (
	addressFields = []string{"name", "project", "projectNumber", "region"}
	fleetFields   = []string{"fleet", "project", "projectNumber", "region", "services", "external", "skipRules"}
	serviceFields = slices.Concat(addressFields, []string{"dependsOn", "unmanaged", "invokers", "allowCallers", "preventDelete", "skipRules"})
)

// A reader reads one evaluation of a package.
type reader struct {
	*Source
	root cue.Value
	// probing is set when only the outcome matters, so no error need be explained.
	probing bool

	entries []*entry          // services, then external ones, each sorted by key
	numbers map[string]string // by project, stand-ins included
	fields  map[protoreflect.MessageDescriptor][]kind.Field
	// integers holds the 32-bit ones that were read, for withinLimits.
	integers map[integer]bool

	diags     diag.List
	explained map[string]bool                   // paths outside the services whose conflict is reported
	topLevel  func() map[string]cue.Value       // see findTopLevel
	unsetTags func() map[string]diag.Diagnostic // see findUnsetTags
	unplaced  map[string]cue.Value              // the first entry that lacks a project, or a region
	keys      map[string][]string               // of `services` and `external`, once a hint has needed them
	keyHints  map[[2]string]string              // by group and missing key
}

// An entry is a field of `services` or of `external`.
type entry struct {
	*decoder
	value    cue.Value
	external bool
	invalid  error // what CUE finds wrong with it, once it is validated
	address  addr.Address
}

func (s *Source) newReader(root cue.Value) *reader {
	r := &reader{
		Source: s, root: root, fields: map[protoreflect.MessageDescriptor][]kind.Field{}, integers: map[integer]bool{},
		explained: map[string]bool{}, unplaced: map[string]cue.Value{}, keys: map[string][]string{}, keyHints: map[[2]string]string{},
	}
	r.topLevel = sync.OnceValue(r.findTopLevel)
	r.unsetTags = sync.OnceValue(r.findUnsetTags)
	return r
}

// readAddresses finds the entries and settles their addresses. It reports
// whether the package could be evaluated at all.
func (r *reader) readAddresses(learnt map[string]string) bool {
	if !lookup(r.root, "services").Exists() { // the prelude declares it
		r.explain(r.root.Validate(cue.Concrete(true)))
		return false
	}
	top := &decoder{reader: r}
	declared := map[string]declaredNumber{}
	defaults := top.location(r.root, addr.Location{}, declared)
	if v := lookup(r.root, "projectNumber"); v.Exists() && !lookup(r.root, "project").Exists() {
		top.fail(checkMissingField, v, "projectNumber needs a project beside it")
	}
	for _, group := range []string{"services", "external"} {
		var entries []*entry
		if v := lookup(r.root, group); v.Exists() {
			for key, value := range top.at(group).structFields(v) {
				entries = append(entries, &entry{decoder: &decoder{reader: r, key: key}, value: value, external: group == "external"})
			}
		}
		slices.SortFunc(entries, func(a, b *entry) int { return strings.Compare(a.key, b.key) })
		r.entries = append(r.entries, entries...)
	}
	for _, e := range r.entries {
		e.address.ID = addr.ID{Kind: kind.Service, Location: e.location(e.value, defaults, declared), Name: e.key}
		e.override(e.value, "name", &e.address.Name)
		e.checkGap(lookup(e.value, "name"), gapInName)
		e.requireLocation()
		e.shortenName()
	}
	r.settleNumbers(declared, learnt)
	return true
}

func (r *reader) settleNumbers(declared map[string]declaredNumber, learnt map[string]string) {
	r.numbers = map[string]string{}
	maps.Copy(r.numbers, learnt)
	for project, d := range declared {
		r.numbers[project] = d.number
	}
	standIns := map[string]bool{}
	for _, e := range r.entries {
		project := e.address.Project
		if r.numbers[project] == "" {
			r.numbers[project] = standIn(len(standIns))
			standIns[project] = true
		}
		e.address.Number, e.address.StandIn = r.numbers[project], standIns[project]
	}
}

// readFleet decodes every entry.
func (r *reader) readFleet() *fleet.Fleet {
	f := &fleet.Fleet{Source: locator{files: r.files, value: r.root}}
	if r.probing && r.aboveServices() != nil {
		return f // an undecided condition above the services might add to any of them
	}
	// Walking alone would pass over an `if` that cannot be decided.
	invalid := r.root.Validate(cue.Concrete(true))
	r.explain(invalid)

	top := &decoder{reader: r}
	for name, v := range top.structFields(r.root) {
		switch name {
		case "fleet":
			f.Name, _ = top.at(name).text(v)
		case "skipRules":
			f.SkipRules = top.at(name).set(v)
		default:
			if !slices.Contains(fleetFields, name) {
				top.fail(checkUnknownField, v, "unknown top-level field %q%s", name,
					cmp.Or(suggestAmong(name, fleetFields), "; start the name of a helper with _ or #"))
			}
		}
	}
	for _, e := range r.entries {
		if invalid != nil { // at the root, one service's conflict hides another's incomplete value
			e.validate()
		}
		if e.external {
			if external := e.readExternal(); !e.failed {
				f.External = append(f.External, external)
			}
		} else if service := e.readService(); e.failed {
			f.Uncompiled = append(f.Uncompiled, e.key)
		} else {
			f.Resources = append(f.Resources, service)
		}
	}
	switch {
	case r.diags.HasErrors():
	case len(f.Uncompiled) > 0:
		r.diags.Errorf(checkIncomplete, diag.Pos{File: r.path}, f.Uncompiled[0], "the service has no concrete value")
	case len(f.Resources) == 0:
		r.diags.Errorf(checkNoServices, diag.Pos{File: r.path}, "", "no services; declare one as `services: NAME: template: containers: app: image: \"...\"`")
	}
	return f
}

// aboveServices returns the error of the root or of `services`, if either has one.
func (r *reader) aboveServices() error {
	if err := r.root.Err(); err != nil {
		return err
	}
	return lookup(r.root, "services").Err()
}

func (e *entry) validate() {
	e.invalid = e.value.Validate(cue.Concrete(true))
	if e.invalid != nil {
		e.failed = true
		e.explain(e.invalid)
	}
}

func (e *entry) readExternal() *fleet.External {
	for name, v := range e.structFields(e.value) {
		if !slices.Contains(addressFields, name) {
			e.fail(checkUnknownField, v, "unknown field %q%s", name,
				cmp.Or(suggestAmong(name, addressFields), "; an external service has only "+strings.Join(addressFields, ", ")))
		}
	}
	e.checkHost()
	return &fleet.External{Key: e.key, Address: e.address, Source: locator{files: e.files, value: e.value, top: e.root}}
}

func (e *entry) readService() *fleet.Resource {
	s := &fleet.Resource{Key: e.key, Address: e.address, Written: kind.Service.New()}
	written := s.Written.ProtoReflect()
	s.Source = locator{files: e.files, value: e.value, top: e.root, compiled: written}
	for name, v := range e.structFields(e.value) {
		switch name {
		case "name", "project", "projectNumber", "region":
		case "dependsOn":
			s.DependsOn = e.at(name).set(v)
		case "unmanaged":
			s.Unmanaged = e.at(name).paths(v)
		case "invokers":
			s.Invokers = e.at(name).set(v)
		case "allowCallers":
			s.AllowCallers, _ = e.at(name).boolean(v)
		case "preventDelete":
			s.PreventDelete, _ = e.at(name).boolean(v)
		case "skipRules":
			s.SkipRules = e.at(name).set(v)
		default:
			e.at().field(written, name, v)
		}
	}
	s.Zeros = slices.SortedFunc(slices.Values(e.zeros), slices.Compare[fieldpath.Path])
	e.checkHost()
	return s
}
