// Package fleet is the compiled fleet as plain data: each resource's payload,
// runcue's own fields, and where in the user's files they were written. It
// knows nothing of CUE and nothing of what is live.
package fleet

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/schedule"
	"github.com/runcue/runcue/internal/diag"
)

// A Fleet is one compiled CUE package.
type Fleet struct {
	Name      string      // the `fleet` field; may be empty
	Resources []*Resource // sorted by key
	External  []*External // sorted by key
	SkipRules []string
	// UncompiledExternal is set if an external service did not compile, and so is not in External.
	UncompiledExternal bool
	// Uncompiled holds the keys of resources that did not compile, and so are not in Resources.
	Uncompiled []string
	// Source finds top-level fields, such as "skipRules".
	Source Locator
}

// Resource returns the resource with the key, or nil.
func (f *Fleet) Resource(key string) *Resource {
	i, found := slices.BinarySearchFunc(f.Resources, key, func(s *Resource, key string) int {
		return strings.Compare(s.Key, key)
	})
	if !found {
		return nil
	}
	return f.Resources[i]
}

// Clone returns a fleet whose resources can be given other images.
func (f *Fleet) Clone() *Fleet {
	clone := *f
	clone.Resources = make([]*Resource, len(f.Resources))
	for i, r := range f.Resources {
		clone.Resources[i] = new(*r)
	}
	return &clone
}

// Keys returns the resources' keys, sorted.
func (f *Fleet) Keys() []string {
	keys := make([]string, len(f.Resources))
	for i, s := range f.Resources {
		keys[i] = s.Key
	}
	return keys
}

// A Resource is one entry of a collection, such as `services`.
type Resource struct {
	Key string
	addr.Address

	// Written holds the API fields as the user wrote them, with the short forms
	// spelt out and nothing added but what runOn implies. Its Name is empty. It must not be modified.
	Written kind.Root
	// Zeros lists the fields that were written but that Written cannot show,
	// because their value is false, 0, "", an unspecified enum or an empty list.
	Zeros fieldpath.Set

	Own

	// CanaryUncompiled is set on a resource that was salvaged, if one of its mistakes is in its canary.
	CanaryUncompiled bool

	// Replaced holds the configured image of each container, by its path segment, whose image a flag has set for this run.
	Replaced map[string]string
	// Pinned holds the path segment of each container whose image has been given its digest for this run.
	Pinned []string
	// Unconfigured is set if the user has given the resource's full name in place of a configuration. Only its address is known.
	Unconfigured bool
	// RoutingIsCertain is set on a resource that did not compile, if it has its traffic or instance splits even so.
	RoutingIsCertain bool

	Source Locator
}

// SetImage replaces a container's image, in a copy of Written.
func (r *Resource) SetImage(segment, image string) {
	r.Written = proto.CloneOf(r.Written)
	kind.Container(kind.WorkloadOf(r.Written), segment).Image = image
}

// Payload returns a new message with what the user wrote, the full resource
// name, cpuIdle settled, and what meaning.Complete adds.
func (r *Resource) Payload() kind.Root {
	payload := proto.CloneOf(r.Written)
	kind.SetText(payload, "name", r.FullName())
	meaning.SettleCPUIdle(payload, r.Zeros)
	meaning.Complete(kind.WorkloadOf(payload))
	return payload
}

// Target returns the resource as its schedules see it. The live one may be absent.
func (r *Resource) Target(live kind.Root) schedule.Target {
	return schedule.Target{Address: r.Address, URLs: kind.AsService(live).GetUrls(), Account: kind.WorkloadOf(r.Written).GetServiceAccount()}
}

// An External is a service that someone else deploys.
type External struct {
	Key string
	addr.Address
	Source Locator
}

// A Locator finds where a field was written. It does its work when asked, so
// that a fleet without errors pays nothing for positions.
type Locator interface {
	// Locate returns the position of the field, or of the nearest field above it
	// that the resource itself wrote. The empty path gives the resource. An item of
	// a list may be named by its index in the compiled list, or by its name; an
	// item of a list of strings, by its text.
	Locate(fieldpath.Path) diag.Pos
}
