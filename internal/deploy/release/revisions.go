package release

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
	"github.com/runcue/runcue/internal/deploy/snapshot"
)

// A Revision holds the details that a user needs in order to choose between revisions.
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

// DescribeRevisions describes all the revisions of a live resource, newest first.
func DescribeRevisions(live kind.Root, revisions []*runpb.Revision) []Revision {
	var described []Revision
	state := record.Of(live).Rollout.Identify(snapshot.ConvertRevisions(revisions, live, meaning.Scope{}, nil))
	for _, revision := range snapshot.NewestFirst(revisions) {
		described = append(described, DescribeRevision(live, state, revision))
	}
	return described
}

// DescribeRevision describes one revision of a live resource, given the resource's rollout state.
func DescribeRevision(live kind.Root, state rollout.State, revision *runpb.Revision) Revision {
	name, serving := addr.ShortName(revision.GetName()), traffic.Serving(live)
	r := Revision{
		Name: name, Time: revision.GetCreateTime().AsTime(), Image: mainImage(revision),
		Creator: revision.GetCreator(), Client: revision.GetClient(), State: readiness.OfRevision(revision), Percent: serving.Split[name],
	}
	// A revision shows only the image's digest. The template or the record may also have its tag.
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

func mainImage(w kind.Workload) string { return kind.LikelyMain(w).GetImage() }
