package compile

import (
	"cmp"
	"slices"
	"strings"

	"cuelang.org/go/cue"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/config/fleet"
)

// An entry is one field of a collection, with the decoder that reads it.
type entry struct {
	decoder
	collection string
	value      cue.Value
	invalid    error // the result of CUE's validation, set by validate
	address    addr.Address
}

// entriesOf returns a collection's entries, sorted by key.
func (d *decoder) entriesOf(collection string) []*entry {
	v := lookup(d.reader.root, collection)
	if !v.Exists() {
		return nil
	}
	var entries []*entry
	k := kindIn(collection)
	for key, value := range d.at(collection).structFields(v) {
		entries = append(entries, &entry{decoder: decoder{reader: d.reader, kind: k, key: key}, collection: collection, value: value})
	}
	slices.SortFunc(entries, func(a, b *entry) int { return cmp.Compare(a.key, b.key) })
	return entries
}

func (e *entry) validate() {
	e.invalid = e.value.Validate(cue.Concrete(true))
	if e.invalid != nil {
		e.failed = true
		e.reader.explain(e.invalid)
	}
}

// addTo decodes the entry, and adds the outcome to the fleet.
func (e *entry) addTo(f *fleet.Fleet) {
	if e.collection == externalCollection {
		external := e.readExternal()
		if e.failed {
			f.UncompiledExternal = true
		} else {
			f.External = append(f.External, external)
		}
		return
	}
	resource := e.readResource()
	if e.failed {
		f.Uncompiled = append(f.Uncompiled, e.key)
	} else {
		f.Resources = append(f.Resources, resource)
	}
}

func (e *entry) readExternal() *fleet.External {
	for name, v := range e.structFields(e.value) {
		if !slices.Contains(addressFields, name) {
			e.fail(checkUnknownField, v, "unknown field %q%s", name,
				cmp.Or(suggestAmong(name, addressFields), "; an external service has only "+strings.Join(addressFields, ", ")))
		}
	}
	e.checkDerived()
	return &fleet.External{Key: e.key, Address: e.address, Source: locator{files: e.reader.files, value: e.value, top: e.reader.root}}
}

// newResource returns a resource that has only its address.
func (e *entry) newResource() *fleet.Resource {
	written := e.kind.New()
	source := locator{files: e.reader.files, value: e.value, top: e.reader.root, compiled: written.ProtoReflect()}
	return &fleet.Resource{Key: e.key, Address: e.address, Written: written, Source: source}
}

func (e *entry) readResource() *fleet.Resource {
	r := e.newResource()
	r.PinImages = e.reader.pinImages
	for name, v := range e.structFields(e.value) {
		switch {
		case slices.Contains(addressFields, name): // already read
		case e.kind.HasOwn(name):
			e.at(name).ownField(&r.Own, name, v)
		default:
			e.at().field(r.Written.ProtoReflect(), name, v)
		}
	}
	if r.RunOn != "" {
		disableRetries(kind.AsJob(r.Written))
	}
	r.Zeros = slices.SortedFunc(slices.Values(e.zeros), slices.Compare[fieldpath.Path])
	e.checkDerived()
	return r
}

// ownField reads one of a kind's OwnFields.
func (d *decoder) ownField(own *fleet.Own, name string, v cue.Value) {
	switch name {
	case "dependsOn":
		own.DependsOn = d.set(v)
	case "unmanaged":
		own.Unmanaged = d.paths(v)
	case "invokers":
		own.Invokers = d.set(v)
	case "allowCallers":
		own.AllowCallers, _ = d.boolean(v)
	case "preventDelete":
		own.PreventDelete, _ = d.boolean(v)
	case "skipRules":
		own.SkipRules = d.set(v)
	case "pinImages":
		own.PinImages, _ = d.boolean(v)
	case "canary":
		own.Canary = d.canary(v)
	case "runOn":
		own.RunOn = fleet.RunOn(d.choice(v, string(fleet.OnChange), string(fleet.OnCreate)))
	case "schedules":
		own.Schedules = d.schedules(v)
	case "subscriptions":
		own.Subscriptions = d.subscriptions(v)
	case "exclusiveInvokers":
		own.ExclusiveInvokers, _ = d.boolean(v)
	case "iam":
		own.IAM = mapOf(d, v, d.set)
	}
}
