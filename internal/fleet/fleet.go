// Package fleet is the compiled fleet as plain data: each service's payload,
// runcue's own fields, and where in the user's files they were written. It
// knows nothing of CUE and nothing of what is live.
package fleet

import (
	"slices"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/fieldpath"
)

// A Fleet is one compiled CUE package.
type Fleet struct {
	Name      string      // the `fleet` field; may be empty
	Services  []*Service  // sorted by key
	External  []*External // sorted by key
	SkipRules []string
	// Broken holds the keys of services that did not compile, and so are not in Services.
	Broken []string
	// Source finds top-level fields, such as "skipRules".
	Source Locator
}

// Service returns the service with the key, or nil.
func (f *Fleet) Service(key string) *Service {
	i, found := slices.BinarySearchFunc(f.Services, key, func(s *Service, key string) int {
		return strings.Compare(s.Key, key)
	})
	if !found {
		return nil
	}
	return f.Services[i]
}

// Keys returns the services' keys, sorted.
func (f *Fleet) Keys() []string {
	keys := make([]string, len(f.Services))
	for i, s := range f.Services {
		keys[i] = s.Key
	}
	return keys
}

// A Service is one entry of `services`.
type Service struct {
	Key string
	Address

	// Written holds the API fields as the user wrote them, with the short forms
	// spelt out and nothing added. Its Name is empty. It must not be modified.
	Written *runpb.Service
	// Zeros lists the fields that were written but that Written cannot show,
	// because their value is false, 0, "", an unspecified enum or an empty list.
	Zeros fieldpath.Set

	DependsOn []string
	Unmanaged fieldpath.Set
	// Invokers is nil unless the field was written.
	Invokers      []string
	AllowCallers  bool
	PreventDelete bool
	SkipRules     []string

	Source Locator
}

// An External is a service that someone else deploys.
type External struct {
	Key string
	Address
	Source Locator
}

// A Locator finds where a field was written. It does its work when asked, so
// that a fleet without errors pays nothing for positions.
type Locator interface {
	// Locate returns the position of the field, or of the nearest field above it
	// that the service itself wrote. The empty path gives the service. An item of
	// a list may be named by its index in the compiled list, or by its name; an
	// item of a list of strings, by its text.
	Locate(fieldpath.Path) diag.Pos
}
