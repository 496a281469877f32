package snapshot

import (
	"cmp"
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/deploy/rollout"
)

// Client is what runcue calls itself in a resource's client field.
const Client = "runcue"

// NewestFirst returns the revisions sorted by their creation time, without those that are nil.
func NewestFirst(revisions []*runpb.Revision) []*runpb.Revision {
	sorted := slices.DeleteFunc(slices.Clone(revisions), func(r *runpb.Revision) bool { return r == nil })
	slices.SortFunc(sorted, func(a, b *runpb.Revision) int {
		return cmp.Or(b.GetCreateTime().AsTime().Compare(a.GetCreateTime().AsTime()), cmp.Compare(b.GetName(), a.GetName()))
	})
	return sorted
}

// FindRevision returns the revision with the short name, or nil.
func FindRevision(revisions []*runpb.Revision, name string) *runpb.Revision {
	if i := slices.IndexFunc(revisions, func(r *runpb.Revision) bool { return addr.ShortName(r.GetName()) == name }); i >= 0 {
		return revisions[i]
	}
	return nil
}

// SpecOfRevision returns a spec with the revision's template. Its containers get the names that they have in like.
func SpecOfRevision(revision *runpb.Revision, like kind.Root) kind.Root {
	spec := meaning.SpecOfRevision(kind.Of(like), revision)
	meaning.Align(kind.WorkloadOf(spec), kind.WorkloadOf(like))
	return spec
}

// ConvertRevisions returns a resource's revisions as package rollout takes them. It leaves out the settings under the ignored paths.
func ConvertRevisions(revisions []*runpb.Revision, owner kind.Root, scope meaning.Scope, ignored fieldpath.Set) rollout.Revisions {
	var converted rollout.Revisions
	for _, r := range NewestFirst(revisions) {
		converted = append(converted, rollout.Revision{
			Name: addr.ShortName(r.GetName()), Ready: readiness.OfRevision(r) == readiness.Ready,
			ByOtherTool: r.GetClient() != "" && r.GetClient() != Client,
			Template:    rollout.TemplateOf(SpecOfRevision(r, owner), scope).Without(ignored),
		})
	}
	return converted
}
