package plan

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/image"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/rollout"
)

// A Revision is what a person needs to know of one, to choose between revisions.
type Revision struct {
	Name    string
	Time    time.Time
	Image   string // of its main container
	Creator string
	Client  string
	State   readiness.State
	Percent int32
	Tags    []string
}

// History describes the revisions of a live resource, the newest first.
func History(live kind.Root, revisions []*runpb.Revision) []Revision {
	var history []Revision
	state := record.Of(live).Rollout.Identify(revisionsOf(revisions, live, meaning.Scope{}, nil))
	for _, revision := range newestFirst(revisions) {
		history = append(history, describeRevision(live, state, revision))
	}
	return history
}

func describeRevision(live kind.Root, state rollout.State, revision *runpb.Revision) Revision {
	name, serving := addr.ShortName(revision.GetName()), traffic.Serving(live)
	r := Revision{
		Name: name, Time: revision.GetCreateTime().AsTime(), Image: mainImage(revision),
		Creator: revision.GetCreator(), Client: revision.GetClient(), State: readiness.OfRevision(revision), Percent: serving.Split[name],
	}
	// A revision shows only the digest. The template, or else the record, may tell how that was written.
	if name == traffic.Newest(live) && readiness.Of(live) != readiness.Reconciling {
		r.Image = mainImage(kind.WorkloadOf(live))
	} else if sent := state.EntryOf(name).Images; len(sent) > 0 {
		reference := image.Parse(sent[0].Reference)
		reference.Digest = cmp.Or(reference.Digest, image.Parse(r.Image).Digest)
		r.Image = reference.String()
	}
	for _, tag := range slices.Sorted(maps.Keys(serving.Tags)) {
		if serving.Tags[tag] == name {
			r.Tags = append(r.Tags, tag)
		}
	}
	return r
}

// mainImage falls back on the first container, where none is the main one.
func mainImage(w kind.Workload) string {
	if main := kind.Main(w); main != nil || len(w.GetContainers()) == 0 {
		return main.GetImage()
	}
	return w.GetContainers()[0].GetImage()
}

func newestFirst(revisions []*runpb.Revision) []*runpb.Revision {
	return slices.SortedFunc(slices.Values(revisions), func(a, b *runpb.Revision) int {
		return cmp.Or(b.GetCreateTime().AsTime().Compare(a.GetCreateTime().AsTime()), cmp.Compare(b.GetName(), a.GetName()))
	})
}

// revisionNamed returns the revision with the short name, or nil.
func revisionNamed(revisions []*runpb.Revision, name string) *runpb.Revision {
	if i := slices.IndexFunc(revisions, func(r *runpb.Revision) bool { return addr.ShortName(r.GetName()) == name }); i >= 0 {
		return revisions[i]
	}
	return nil
}
