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
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/record"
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
	for _, revision := range newestFirst(revisions) {
		history = append(history, describeRevision(live, revision))
	}
	return history
}

func describeRevision(live kind.Root, revision *runpb.Revision) Revision {
	name, serving := addr.ShortName(revision.GetName()), traffic.Serving(live)
	r := Revision{
		Name: name, Time: revision.GetCreateTime().AsTime(), Image: mainImage(revision),
		Creator: revision.GetCreator(), Client: revision.GetClient(), State: readiness.OfRevision(revision), Percent: serving.Split[name],
	}
	// A revision shows only the digest. The template, or else the record, may tell how that was written.
	if name == traffic.Newest(live) && readiness.Of(live) != readiness.Reconciling {
		r.Image = mainImage(kind.WorkloadOf(live))
	} else if tag := record.Of(live).TagOf(name); tag != "" {
		r.Image = image.Parse(r.Image).WithTag(tag).String()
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
