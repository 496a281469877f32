package plan

import (
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/proto"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/diag"
)

// A pinState is how a live service stands to the rollback in its record.
type pinState int

const (
	notPinned pinState = iota
	// pinned: no traffic is meant for the latest revision.
	pinned
	// releasing: traffic is meant for the latest revision, but has not arrived, as that has failed or is still starting.
	releasing
	// released: the latest revision has had traffic since the rollback.
	released
)

func pinStateOf(was record.Record, live kind.Root) pinState {
	switch {
	case was.Pin == "":
		return notPinned
	case traffic.Wanted(live).Split[traffic.Latest] == 0:
		return pinned
	case traffic.ServesLatest(live):
		return released
	}
	return releasing
}

// fixIn says what in the wanted spec counts as a fix of the rolled-back fault,
// or returns "". While the pin holds, it must be among the step's own changes.
// A change that only goes back to what was rolled back is no fix.
func (d *draft) fixIn(diffs []meaning.Difference, state pinState) string {
	if d.imagesFixRollback(state) {
		return "the new image"
	}
	mended := d.fault.mendedPaths(d.want, d.scope)
	if state == pinned {
		mended = slices.DeleteFunc(mended, func(path string) bool { return !changes(diffs, path) })
	}
	if len(mended) == 0 {
		return ""
	}
	return "the change of " + diag.Abridge(sortedSet(mended), 3)
}

func changes(diffs []meaning.Difference, path string) bool {
	return slices.ContainsFunc(diffs, func(x meaning.Difference) bool { return x.Path.String() == path })
}

// followRollback decides whether a recorded rollback holds. It takes the routing
// that would be wanted without one, and returns the one that is.
func (d *draft) followRollback(want traffic.Routing, diffs []meaning.Difference) traffic.Routing {
	state := pinStateOf(d.was, d.live)
	if state == notPinned {
		return want
	}
	d.fault = faultOf(d.was.Pin, d.was.Left, d.revisions, d.want, d.scope)
	switch fix := d.fixIn(diffs, state); {
	case state == released && fix == "":
		d.step.warnf("the rollback to %s was undone by hand, and is forgotten", d.was.Pin)
	case state == released:
		d.step.warnf("the rollback to %s is over, and is forgotten", d.was.Pin)
	case fix == "":
		want.Split = d.holdRollback(state)
		if d.was.RolledBack(imagesDigest(d.have)) { // a sidecar that comes or goes does not make the images new
			d.now.AddRolledBack(imagesDigest(d.want))
		}
	case d.declaredLeft() != "":
		want.Split = d.holdRollback(state)
		d.step.warnf("traffic declares a share for %s, which was rolled back, so %s releases nothing; take that out of traffic first",
			d.declaredLeft(), fix)
	default:
		d.step.warnf("%s releases the rollback to %s", fix, d.was.Pin)
		d.warnOfUnfixedImages()
		d.releasesRollback = true
		want.Split = d.declaredRouting().Split
	}
	return want
}

// holdRollback keeps the rollback on record, and returns the split that holds the traffic where it is.
func (d *draft) holdRollback(state pinState) traffic.Split {
	d.now.CopyRollback(d.was)
	d.step.Pinned = true
	if state == releasing {
		return traffic.Serving(d.live).Split
	}
	return traffic.Wanted(d.have).Split
}

// declaredLeft returns a revision that the rollback left and that the configuration gives a share, or "".
func (d *draft) declaredLeft() string {
	for _, name := range d.declaredRouting().Split.Revisions() {
		if slices.Contains(d.was.Left, name) {
			return name
		}
	}
	return ""
}

// warnOfUnfixedImages covers a release by another container's image than the one that was rolled back.
func (d *draft) warnOfUnfixedImages() {
	if len(d.fault.images) == 0 {
		return
	}
	// If only the images at fault were to change, would the result be what was rolled back?
	partial := proto.CloneOf(d.have)
	for _, path := range d.fault.images {
		meaning.CopyPath(partial, d.want, path)
	}
	if d.was.RolledBack(imagesDigest(partial)) {
		d.step.warnf("%s was rolled back and does not change, so it serves again", d.fault.images[0])
	}
}

// howToRelease says what ends a rollback. Only --image changes an image that is unmanaged.
func (in *intent) howToRelease(f fault) string {
	release := `run "runcue rollback ` + in.Key + ` --release"`
	if suspects := f.suspects(); len(suspects) > 0 {
		return "change " + diag.Abridge(suspects, 3) + ", or " + release
	}
	t := kind.WorkloadOf(in.Written)
	if c := kind.Ingress(t); c != nil {
		segment := kind.Segment(c, slices.Index(t.GetContainers(), c))
		if in.Unmanaged.Covers(in.Kind.ContainerPath(segment, "image")) {
			return `the image is unmanaged, so deploy its fix with "runcue apply --image", or with another tool and then ` + release
		}
	}
	return "change the image, or " + release
}

// comparedRevisions returns the revisions that tell what a rollback or a failed
// canary has taken back, and asks for those that are not read yet.
func (p *planner) comparedRevisions(r *fleet.Resource) map[string]*runpb.Revision {
	id, was := r.ID, record.Of(p.Live.Get(r.ID))
	var names []string
	if len(was.Left) > 0 {
		names = append([]string{was.Pin}, was.Left...)
	}
	if c := was.Canary; c != nil && c.State == record.Failed && c.Revision != "" && len(r.Unmanaged) > 0 {
		names = append(names, c.Stable, c.Revision)
	}
	revisions := map[string]*runpb.Revision{}
	for _, name := range names {
		revision, read := p.Live.Revisions[RevisionID{id, name}]
		if !read {
			p.plan.Unread = append(p.plan.Unread, RevisionID{id, name})
		}
		revisions[name] = revision
	}
	return revisions
}
