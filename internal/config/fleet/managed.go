package fleet

import (
	"cmp"
	"maps"
	"slices"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/iam"
	"github.com/runcue/runcue/internal/api/traffic"
)

// This file determines which of a resource's values the configuration manages.

// The fields that list IAM members.
const (
	InvokersField = "invokers"
	IAMField      = "iam"
)

// GrantPath returns the path at which a configuration declares a grant.
func GrantPath(grant string) fieldpath.Path {
	role, member := iam.SplitGrant(grant)
	if role == iam.InvokerRole {
		return fieldpath.Path{InvokersField, member}
	}
	return fieldpath.Path{IAMField, role, member}
}

// GrantIsUnmanaged reports whether the grant is left to another tool once the resource exists.
func (r *Resource) GrantIsUnmanaged(grant string) bool { return r.Unmanaged.Covers(GrantPath(grant)) }

// ImageIsUnmanaged reports whether the container's image is left to another tool.
func (r *Resource) ImageIsUnmanaged(container string) bool {
	return r.Unmanaged.Covers(r.Kind.ContainerPath(container, "image"))
}

// InheritsImage reports whether the container keeps its live image, because that is unmanaged and --image has not set it.
func (r *Resource) InheritsImage(container string) bool {
	_, chosen := r.Replaced[container]
	return !chosen && r.ImageIsUnmanaged(container)
}

// IsChosenImage reports whether path is the path of an image that --image has set.
func (r *Resource) IsChosenImage(path fieldpath.Path) bool {
	for container := range r.Replaced {
		if r.Kind.ContainerPath(container, "image").Matches(path) {
			return true
		}
	}
	return false
}

// TrafficIsUnmanaged reports whether a service's traffic, or a pool's instance split, is left to another tool.
func (r *Resource) TrafficIsUnmanaged() bool { return r.Unmanaged.Overlaps(r.Kind.SplitPath()) }

// DeclaresTraffic reports whether the configuration enforces a service's traffic, or a pool's instance split.
func (r *Resource) DeclaresTraffic() bool {
	return len(traffic.TargetsOf(r.Written)) > 0 && !r.TrafficIsUnmanaged()
}

// DeclaredRouting returns the declared traffic. Without a declaration, all traffic goes to the latest revision.
func (r *Resource) DeclaredRouting() traffic.Routing {
	if r.DeclaresTraffic() {
		return traffic.Wanted(r.Written)
	}
	return traffic.RoutingOf(nil)
}

// Locations returns the regions that the configuration names, and the extra regions in each of its projects, sorted.
func (f *Fleet) Locations(extraRegions []string) []addr.Location {
	locations := map[addr.Location]bool{}
	for _, r := range f.Resources {
		locations[r.Location] = true
		for _, region := range extraRegions {
			locations[addr.Location{Project: r.Project, Region: region}] = true
		}
	}
	return slices.SortedFunc(maps.Keys(locations), func(a, b addr.Location) int { return cmp.Compare(a.Parent(), b.Parent()) })
}
