package importer

import (
	"slices"

	"github.com/runcue/runcue/internal/convert/document"
)

// anyKey represents the pattern [string] in a tree. It is invalid UTF-8, so no real key equals it.
const anyKey = "\xff"

// lift removes the values that all the resources share from their bodies, and returns those values, or nil.
// The resources must be of one kind.
func lift(resources []*resource) *document.Node {
	if len(resources) < 2 {
		return nil
	}
	bodies := make([]*document.Node, len(resources))
	for i, s := range resources {
		bodies[i] = s.body
	}
	return liftFields(bodies, resources[0].Kind.SplitPath()...)
}

// liftFields removes and returns the fields that the maps share, except for those named in stay.
// The maps are at the same path in different resources.
func liftFields(maps []*document.Node, stay ...string) *document.Node {
	shared := document.NewMap()
	for _, f := range maps[0].Entries() {
		values := make([]*document.Node, len(maps))
		for i, m := range maps {
			values[i] = m.Get(f.Key)
		}
		if slices.Contains(stay, f.Key) || slices.ContainsFunc(values, func(v *document.Node) bool { return !v.Is(f.Value.Kind) }) {
			continue
		}
		lifted, whole := liftValues(maps[0].Name, f.Key, values)
		if lifted == nil {
			continue
		}
		shared.Put(lifted, f.Key)
		for i, m := range maps {
			if whole || values[i].IsEmpty() {
				m.Take(f.Key)
			}
		}
	}
	if shared.IsEmpty() {
		return nil
	}
	return shared
}

// liftValues returns the part that the values share, and reports whether that part is the whole value.
// The values must have the same node kind.
func liftValues(parent, key string, values []*document.Node) (shared *document.Node, whole bool) {
	first := values[0]
	switch {
	case first.Is(document.List) && slices.Contains([]string{"containers", "env", "volumes", "volumeMounts"}, key):
		// A resource could not add items to a shared list.
		return nil, false
	case !first.Is(document.Map) || isAtomic(parent, key):
		if slices.ContainsFunc(values, func(v *document.Node) bool { return !v.Equal(first) }) {
			return nil, false
		}
		return first, true
	case key == "containers" && parent == "template":
		return liftContainers(values), false
	}
	return liftFields(values), false
}

// isAtomic reports whether the field must be lifted as a whole, because its parts make no sense separately.
func isAtomic(parent, key string) bool {
	return slices.Contains([]string{"env", "volumes", "volumeMounts"}, parent) ||
		slices.Contains([]string{"startupProbe", "livenessProbe", "readinessProbe", "sourceCode"}, key)
}

// liftContainers lifts what containers with the same name share.
// If there is nothing, it lifts what all containers share, under the pattern [string].
func liftContainers(byResource []*document.Node) *document.Node {
	if shared := liftFields(byResource); shared != nil {
		return shared
	}
	var all []*document.Node
	for _, containers := range byResource {
		for _, f := range containers.Fields {
			all = append(all, f.Value)
		}
	}
	// A sidecar that is added later must not inherit these.
	each := liftFields(all, "image", "command", "args", "ports", "startupProbe", "livenessProbe", "readinessProbe")
	if each == nil {
		return nil
	}
	shared := document.NewMap()
	shared.Put(each, anyKey)
	return shared
}
