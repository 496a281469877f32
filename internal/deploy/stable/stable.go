// Package stable finds the images that a fleet serves. It does no I/O.
//
// [List] is the result of the images command. [Inherit] chooses the images that a new resource starts on.
// Both look up revisions through a snapshot.Reader, so their result is final only when the reader has nothing missing.
package stable

import (
	"cmp"
	"slices"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/image"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/rollout"
	"github.com/runcue/runcue/internal/deploy/snapshot"
)

// A resource is a live resource with its stable images.
type resource struct {
	key    string // for messages
	id     addr.ID
	live   kind.Root
	record record.Record
	// images are as they were sent, the main one first. There are none if nothing has served, or if the record is too new to read.
	images []rollout.Image
}

func readResource(id addr.ID, read *snapshot.Reader) resource {
	r := resource{key: id.Name, id: id, live: read.Snapshot.Get(id)}
	var err error
	switch r.record, err = record.Read(r.live); {
	case err != nil || !kind.Exists(r.live):
	case id.Kind.HasRevisions():
		r.images = r.revisionImages(read)
	default:
		if good := r.goodJobImages(); len(good) > 0 {
			r.images = good[0]
		}
	}
	return r
}

// MainImage returns the stable image of the resource's main container, as it was sent. It returns "" if the record does not have it.
func MainImage(live kind.Root) string {
	seen := rollout.LiveOf(live)
	images := seen.Images
	if state := record.Of(live).Rollout; !seen.IsJob {
		images = state.ImagesAsSent(stableRevision(state, seen), seen)
	}
	if len(images) == 0 || !readiness.Usable(live) {
		return ""
	}
	return images[0].Reference
}

func (r resource) isMigration() bool { return r.record.Run != nil }

// goodJobImages returns the images of each template of a job that Cloud Run accepted and that was not rolled back, newest first.
// A migration's template must also have run successfully.
func (r resource) goodJobImages() [][]rollout.Image {
	var good [][]rollout.Image
	for _, e := range r.record.Rollout.History {
		if e.Outcome == rollout.Served {
			good = append(good, e.Images)
		}
	}
	// After a rollback, the job's current template may not be the newest entry.
	current := rollout.ImagesOf(kind.WorkloadOf(r.live))
	if readiness.Of(r.live) == readiness.Ready && (len(good) == 0 || !rollout.SameImages(good[0], current)) {
		good = slices.Insert(good, 0, current)
	}
	return slices.DeleteFunc(good, func(images []rollout.Image) bool {
		return r.isMigration() && !r.record.Run.HasSucceededWith(images, kind.AsJob(r.live))
	})
}

// revisionImages returns the images of the stable revision. If the record does not have them, they are the revision's digests.
func (r resource) revisionImages(read *snapshot.Reader) []rollout.Image {
	seen := rollout.LiveOf(r.live)
	name := stableRevision(r.record.Rollout, seen)
	if name == "" {
		return nil
	}
	sent := slices.Clone(r.record.Rollout.ImagesAsSent(name, seen))
	if len(sent) == 0 {
		return rollout.ImagesOf(read.Revision(r.id, name))
	}
	later := laterRevisions(r.record.Rollout, seen, name)
	for i := range sent {
		if reference := image.Parse(sent[i].Reference); reference.Digest == "" {
			reference.Digest = r.digestIfTagMoved(name, sent, i, later, read)
			sent[i].Reference = reference.String()
		}
	}
	return sent
}

// stableRevision returns the name of the stable revision, or "".
// If another tool has given most of the traffic to a rejected revision, it returns the largest other revision that serves.
func stableRevision(state rollout.State, seen rollout.Live) string {
	serving := seen.Serving.Revisions()
	slices.SortStableFunc(serving, func(a, b string) int { return cmp.Compare(seen.Serving[b], seen.Serving[a]) })
	for _, name := range slices.Insert(serving, 0, state.Stable) {
		_, isRejected := state.RejectionOf(name)
		isCandidate := state.Candidate != nil && name == state.Deployed().Revision
		if name != "" && !isRejected && !isCandidate && len(seen.Serving) > 0 {
			return name
		}
	}
	return ""
}

// laterRevisions returns the known revisions that were deployed after the named one.
func laterRevisions(state rollout.State, seen rollout.Live, name string) []rollout.Entry {
	if name == seen.Newest {
		return nil
	}
	later := []rollout.Entry{{Revision: seen.Newest, Images: seen.Images}}
	for _, e := range state.History {
		if e.Revision == name {
			break
		}
		if e.Revision != "" {
			later = append(later, e)
		}
	}
	return later
}

// digestIfTagMoved returns the digest of a revision's nth image if a later revision may have run another build under the same tag.
// The tag alone would then stand for the later build, which may be the one that was rolled back. Otherwise it returns "".
func (r resource) digestIfTagMoved(revision string, sent []rollout.Image, n int, later []rollout.Entry, read *snapshot.Reader) string {
	for _, e := range later {
		// A revision that failed shows no digests. If it brought a new tag, assume that the other tags have not moved.
		hasNewTag := slices.ContainsFunc(e.Images, func(i rollout.Image) bool { return !hasTag(sent, i) })
		if !hasTag(e.Images, sent[n]) || hasNewTag && readiness.OfRevision(read.Revision(r.id, e.Revision)) != readiness.Ready {
			continue
		}
		shown, shownLater := rollout.ImagesOf(read.Revision(r.id, revision)), rollout.ImagesOf(read.Revision(r.id, e.Revision))
		if n >= len(shown) {
			return ""
		}
		if !slices.ContainsFunc(shownLater, func(other rollout.Image) bool { return other.Reference == shown[n].Reference }) {
			return image.Parse(shown[n].Reference).Digest
		}
	}
	return ""
}

func hasTag(images []rollout.Image, i rollout.Image) bool {
	return slices.ContainsFunc(images, func(other rollout.Image) bool { return other.ID().Tag == i.ID().Tag })
}

// named returns the images with the container names that the configuration uses. Another tool may have chosen other names.
// An image keeps its name if no configured container corresponds to it.
func named(images []rollout.Image, config *fleet.Resource) []rollout.Image {
	images = slices.Clone(images)
	configured := rollout.ImagesOf(kind.WorkloadOf(config.Written))
	for i, c := range configured {
		if slices.ContainsFunc(images, func(other rollout.Image) bool { return other.Container == c.Container }) {
			continue
		}
		isFree := func(other rollout.Image) bool {
			return kind.Container(kind.WorkloadOf(config.Written), other.Container) == nil
		}
		match := slices.IndexFunc(images, func(other rollout.Image) bool {
			return isFree(other) && image.Parse(other.Reference).SameName(image.Parse(c.Reference))
		})
		isMain := i == 0 && kind.Main(kind.WorkloadOf(config.Written)) != nil
		hasMain := len(images) == 1 || len(images) > 1 && config.Kind == kind.Service
		if match < 0 && isMain && hasMain && isFree(images[0]) {
			match = 0
		}
		if match >= 0 {
			images[match].Container = c.Container
		}
	}
	return images
}
