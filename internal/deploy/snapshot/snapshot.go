// Package snapshot holds what has been read from Google Cloud, in the form that the planner takes. It does no I/O.
//
// The planner cannot know in advance which revisions, image digests and policies it needs.
// It looks them up through a [Reader], which notes those that are missing. The engine then reads them and plans again.
package snapshot

import (
	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
)

// A Snapshot is everything that has been read.
type Snapshot struct {
	// Resources holds the live resources. A resource that was looked for and does not exist has an absent value.
	Resources map[addr.ID]kind.Root
	Policies  map[addr.ID]*iampb.Policy
	// Revisions holds nil for a revision that was looked for and does not exist.
	Revisions map[RevisionID]*runpb.Revision
	// AllRevisions holds every revision of the resources that a rollback may move.
	AllRevisions map[addr.ID][]*runpb.Revision
	// Executions holds the last execution of each migration whose last run is not recorded as a success.
	// The value is nil if the execution does not exist.
	Executions map[addr.ID]*runpb.Execution
	// Digests holds what the registry says about images. It holds nil for an image that could not be looked up.
	Digests map[string][]string
	// Unlisted holds the locations that were searched for callers, and could not be listed.
	Unlisted []addr.Location
}

// A RevisionID identifies a revision by its service or pool, and its short name.
type RevisionID struct {
	Owner addr.ID
	Name  string
}

// Of returns a snapshot of the resources, to which more can be added.
func Of(resources map[addr.ID]kind.Root) Snapshot {
	return Snapshot{
		Resources: resources, Policies: map[addr.ID]*iampb.Policy{}, Revisions: map[RevisionID]*runpb.Revision{},
		AllRevisions: map[addr.ID][]*runpb.Revision{}, Digests: map[string][]string{},
	}
}

// Get returns the resource with the ID. It is absent if none was read.
func (s Snapshot) Get(id addr.ID) kind.Root {
	if live, read := s.Resources[id]; read {
		return live
	}
	return id.Kind.Absent()
}

// Missing lists what a plan needs and the snapshot lacks. A plan is final only when nothing is missing.
type Missing struct {
	Revisions []RevisionID
	Images    []string
	Policies  []addr.ID
}

// Add adds the other's items.
func (m *Missing) Add(other Missing) {
	m.Revisions = append(m.Revisions, other.Revisions...)
	m.Images = append(m.Images, other.Images...)
	m.Policies = append(m.Policies, other.Policies...)
}

// A Reader looks things up in a snapshot, and notes those that have not been read. It is not safe for concurrent use.
type Reader struct {
	Snapshot Snapshot
	Missing  Missing
}

// Revision returns a revision, or nil if it is gone or has not been read.
func (r *Reader) Revision(owner addr.ID, name string) *runpb.Revision {
	id := RevisionID{owner, name}
	revision, read := r.Snapshot.Revisions[id]
	if !read {
		r.Missing.Revisions = append(r.Missing.Revisions, id)
	}
	return revision
}

// Digests returns the digests that an image stands for, or nil if they are not known.
func (r *Reader) Digests(image string) []string {
	digests, read := r.Snapshot.Digests[image]
	if !read {
		r.Missing.Images = append(r.Missing.Images, image)
	}
	return digests
}

// Policy returns a resource's IAM policy, or nil if it has not been read.
func (r *Reader) Policy(id addr.ID) *iampb.Policy {
	policy, read := r.Snapshot.Policies[id]
	if !read {
		r.Missing.Policies = append(r.Missing.Policies, id)
	}
	return policy
}
