package plan

import (
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/fieldpath"
	"github.com/runcue/runcue/internal/fleet"
	"github.com/runcue/runcue/internal/meaning"
)

var imagePath = fieldpath.Of("template.containers.*.image")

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

func pinStateOf(was record, live *runpb.Service) pinState {
	switch {
	case was.Pin == "":
		return notPinned
	case meaning.RoutingOf(live.GetTraffic()).Split[meaning.Latest] == 0:
		return pinned
	case meaning.ServesLatest(live):
		return released
	}
	return releasing
}

// A fault is what a rollback shows about its cause: how the revisions that it
// left differ from the one that it went to.
type fault struct {
	// images holds the paths of the images in which they differ. If there are any, an image is to blame.
	images []string
	// left holds each revision that was left, as a spec, with the other paths in which it differs.
	left []leftRevision
}

type leftRevision struct {
	spec     *runpb.Service
	suspects []string
}

// faultOf compares the revisions that the record names. Containers go by their
// names in the template. It knows nothing if one of the revisions is gone.
func faultOf(r record, revisions map[string]*runpb.Revision, template *runpb.RevisionTemplate, scope meaning.Scope) fault {
	var f fault
	for _, name := range r.Left {
		if revisions[r.Pin] == nil || revisions[name] == nil {
			return fault{}
		}
		left := leftRevision{spec: meaning.SpecOfRevision(revisions[name])}
		meaning.Align(left.spec.GetTemplate(), template)
		for _, x := range meaning.Diff(meaning.SpecOfRevision(revisions[r.Pin]), left.spec, scope) {
			if replacesImage(x) {
				f.images = append(f.images, x.Path.String())
			} else {
				left.suspects = append(left.suspects, x.Path.String())
			}
		}
		if len(left.suspects) > 0 {
			f.left = append(f.left, left)
		}
	}
	return f
}

func replacesImage(x meaning.Difference) bool {
	return imagePath.Matches(x.Path) && x.Before != nil && x.After != nil
}

// suspects returns the paths of which a change counts as a fix, besides the images.
func (f fault) suspects() []string {
	if len(f.images) > 0 {
		return nil
	}
	var paths []string
	for _, left := range f.left {
		paths = append(paths, left.suspects...)
	}
	return slices.Compact(slices.Sorted(slices.Values(paths)))
}

// mendedPaths returns the suspects in which want is unlike the revisions that
// were left. It returns none if want is still like one of them in all.
func (f fault) mendedPaths(want *runpb.Service, scope meaning.Scope) []string {
	if len(f.images) > 0 {
		return nil
	}
	var mended []string
	for _, left := range f.left {
		before := len(mended)
		for _, x := range meaning.Diff(left.spec, &runpb.Service{Template: want.GetTemplate()}, scope) {
			// A revision names its image by digest, so that never looks the same.
			if path := x.Path.String(); slices.Contains(left.suspects, path) && !replacesImage(x) {
				mended = append(mended, path)
			}
		}
		if len(mended) == before {
			return nil
		}
	}
	return mended
}

// fixIn says what in the wanted spec counts as a fix of the rolled-back fault,
// or returns "". While the pin holds, it must be among the step's own changes.
// A change that only goes back to what was rolled back is no fix.
func (d *draft) fixIn(diffs []meaning.Difference, state pinState) string {
	newImages := !d.was.rolledBack(imagesDigest(d.want))
	if newImages && (state != pinned || slices.ContainsFunc(diffs, replacesImage)) {
		return "the new image"
	}
	mended := d.fault.mendedPaths(d.want, d.scope)
	if state == pinned {
		mended = slices.DeleteFunc(mended, func(path string) bool { return !changes(diffs, path) })
	}
	if len(mended) == 0 {
		return ""
	}
	return "the change of " + diag.Abridge(slices.Compact(slices.Sorted(slices.Values(mended))), 3)
}

func changes(diffs []meaning.Difference, path string) bool {
	return slices.ContainsFunc(diffs, func(x meaning.Difference) bool { return x.Path.String() == path })
}

// followRollback decides whether a recorded rollback holds. It takes the routing
// that would be wanted without one, and returns the one that is.
func (d *draft) followRollback(want meaning.Routing, diffs []meaning.Difference) meaning.Routing {
	state := pinStateOf(d.was, d.Live)
	if state == notPinned {
		return want
	}
	d.fault = faultOf(d.was, d.revisions, d.want.GetTemplate(), d.scope)
	live := meaning.RoutingOf(d.live.GetTraffic())
	switch fix := d.fixIn(diffs, state); {
	case state == released && fix == "":
		d.warnf("the rollback to %s was undone by hand, and is forgotten", d.was.Pin)
	case state == released:
		d.warnf("the rollback to %s is over, and is forgotten", d.was.Pin)
	case fix != "":
		d.warnf("%s releases the rollback to %s", fix, d.was.Pin)
		d.warnOfUnfixedImages(diffs, state)
		d.releasesRollback = true
		return d.routing(live, true)
	case state == releasing:
		d.now.copyRollback(d.was)
		want.Split = meaning.Serving(d.Live).Split
	default:
		d.now.copyRollback(d.was)
		want.Split = live.Split
	}
	d.Pinned = d.now.Pin != ""
	return want
}

// warnOfUnfixedImages covers a release by another container's image than the one that was rolled back.
func (d *draft) warnOfUnfixedImages(diffs []meaning.Difference, state pinState) {
	fixed := func(path string) bool { return changes(diffs, path) }
	if state == pinned && len(d.fault.images) > 0 && !slices.ContainsFunc(d.fault.images, fixed) {
		d.warnf("%s was rolled back and does not change, so it serves again", d.fault.images[0])
	}
}

// howToRelease says what ends a rollback. No apply changes an image that is unmanaged.
func (in *intent) howToRelease(f fault) string {
	release := `run "runcue rollback ` + in.Key + ` --release"`
	if suspects := f.suspects(); len(suspects) > 0 {
		return "change " + diag.Abridge(suspects, 3) + ", or " + release
	}
	t := in.Written.GetTemplate()
	if c := meaning.Ingress(t); c != nil {
		segment := fieldpath.Item(c.GetName(), slices.Index(t.GetContainers(), c))
		if in.Unmanaged.Covers(containerPath(segment, "image")) {
			return "the image is unmanaged, so once its fix is deployed, " + release
		}
	}
	return "change the image, or " + release
}

// rollbackRevisions returns the revisions that the service's rollback names, and asks for those that are not read yet.
func (p *planner) rollbackRevisions(id fleet.ID) map[string]*runpb.Revision {
	was := recordOf(p.Live.Services[id])
	if len(was.Left) == 0 {
		return nil
	}
	revisions := map[string]*runpb.Revision{}
	for _, name := range append([]string{was.Pin}, was.Left...) {
		revision, read := p.Live.Revisions[RevisionID{id, name}]
		if !read {
			p.Unread = append(p.Unread, RevisionID{id, name})
		}
		revisions[name] = revision
	}
	return revisions
}
