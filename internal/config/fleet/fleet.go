// Package fleet represents a compiled fleet as plain data: each resource's payload, runcue's own fields, and their
// positions in the user's files. It does not depend on CUE or on live state.
package fleet

import (
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/invoke"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/diag"
)

// A Fleet is one compiled CUE package.
type Fleet struct {
	Name      string      // the `fleet` field; may be empty
	Resources []*Resource // sorted by key
	External  []*External // sorted by key
	SkipRules []string
	// Waves is empty unless the field was written. WavesUncompiled is set if that field has an error.
	Waves           []Wave
	WavesUncompiled bool
	// UncompiledExternal is set if an external service did not compile, and so is not in External.
	UncompiledExternal bool
	// Uncompiled holds the keys of resources that did not compile, and so are not in Resources.
	Uncompiled []string
	// Source finds top-level fields, such as "skipRules".
	Source Locator
}

// A Wave is a set of regions that are released together.
type Wave struct {
	Regions []string
	// Wait is how long the next wave waits after this one is done.
	Wait time.Duration
}

// WaveOf returns the number of the region's wave, counted from 1. The regions that are not listed form a last wave.
func (f *Fleet) WaveOf(region string) int {
	if i := slices.IndexFunc(f.Waves, func(w Wave) bool { return slices.Contains(w.Regions, region) }); i >= 0 {
		return i + 1
	}
	return len(f.Waves) + 1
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

// Clone returns a copy of the fleet whose resources' images can be changed independently.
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

	// Written holds the API fields as the user wrote them, with short forms expanded.
	// Nothing is added except the settings that runOn implies. Its Name is empty. It must not be modified.
	Written kind.Root
	// Zeros lists the fields that were explicitly set to false, 0, "", an unspecified enum or an empty list.
	// Written cannot distinguish these from unset fields.
	Zeros fieldpath.Set

	Own

	// CanaryUncompiled is set on a partially compiled resource whose canary field has an error.
	CanaryUncompiled bool

	// Replaced has an entry for each container whose image a flag has overridden for this run.
	// It maps the container's path segment to the configured image.
	Replaced map[string]string
	// Pinned lists the path segments of the containers whose images were resolved to digests for this run.
	Pinned []string
	// Unconfigured is set if the user has given the resource's full name in place of a configuration. Only its address is known.
	Unconfigured bool
	// RoutingIsCertain is set on a partially compiled resource whose traffic or instance splits are known despite its errors.
	RoutingIsCertain bool

	Source Locator
}

// SetImage replaces a container's image, in a copy of Written.
func (r *Resource) SetImage(segment, image string) {
	r.Written = proto.CloneOf(r.Written)
	kind.Container(kind.WorkloadOf(r.Written), segment).Image = image
}

// Payload returns a new message to send to the API.
// It has the fields that the user wrote, the full resource name, an explicit cpuIdle, and the fields that meaning.Complete adds.
func (r *Resource) Payload() kind.Root {
	payload := proto.CloneOf(r.Written)
	kind.SetText(payload, "name", r.FullName())
	meaning.DefaultCPUIdle(payload, r.Zeros)
	meaning.Complete(kind.WorkloadOf(payload))
	return payload
}

// Target returns the resource as the target of its schedules and subscriptions. live may be absent.
func (r *Resource) Target(live kind.Root) invoke.Target {
	t := invoke.TargetOf(r.Address, r.Written)
	t.URLs = kind.AsService(live).GetUrls()
	if kind.Exists(live) && r.Unmanaged.Covers(r.Kind.WorkloadPath("timeout")) {
		t.Timeout = invoke.TargetOf(r.Address, live).Timeout
	}
	return t
}

// An External is a service that someone else deploys.
type External struct {
	Key string
	addr.Address
	Source Locator
}

// A Locator finds where a field was written. It computes positions on demand, so they cost nothing for a fleet without errors.
type Locator interface {
	// Locate returns the position of the field, or of its nearest ancestor that the resource itself declares.
	// The empty path locates the resource. A list item may be identified by its name or by its index in the compiled list.
	// An item in a list of strings may be identified by its text.
	Locate(fieldpath.Path) diag.Pos
}
