package plan

import (
	"fmt"
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/proto"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/image"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/rollout"
)

// This file keeps rejected code from being deployed again.

// revision returns a revision of the draft's resource, or nil if it is gone. If it has not been read, the step asks for it.
func (d *draft) revision(name string) *runpb.Revision {
	id := RevisionID{d.ID, name}
	revision, read := d.revisions[id]
	if !read {
		d.step.unread = append(d.step.unread, id)
	}
	return revision
}

// specOfRevision returns the template that a revision shows. Its containers have the names that they have in like.
func specOfRevision(revision *runpb.Revision, like kind.Root) kind.Root {
	spec := meaning.SpecOfRevision(kind.Of(like), revision)
	meaning.Align(kind.WorkloadOf(spec), kind.WorkloadOf(like))
	return spec
}

// revisionsOf converts revisions for package rollout, newest first. The unmanaged settings are left out.
func revisionsOf(revisions []*runpb.Revision, live kind.Root, scope meaning.Scope, unmanaged fieldpath.Set) rollout.Revisions {
	var converted rollout.Revisions
	for _, r := range newestFirst(slices.DeleteFunc(slices.Clone(revisions), func(r *runpb.Revision) bool { return r == nil })) {
		converted = append(converted, rollout.Revision{
			Name: addr.ShortName(r.GetName()), Ready: readiness.OfRevision(r) == readiness.Ready,
			ByOtherTool: r.GetClient() != "" && r.GetClient() != Client,
			Template:    rollout.TemplateOf(specOfRevision(r, live), scope).Without(unmanaged),
		})
	}
	return converted
}

// explainRejections completes the rejections that do not say yet what was at fault.
func (d *draft) explainRejections() {
	var revisions []*runpb.Revision
	for _, name := range d.was.Rollout.Unexplained() {
		revisions = append(revisions, d.revision(name))
	}
	if len(revisions) > 0 {
		d.was.Rollout = d.was.Rollout.Explain(revisionsOf(revisions, d.have, d.scope, d.Unmanaged), d.seen)
	}
	d.allowed, d.now.Rollout = d.was.Rollout, d.was.Rollout
}

// newestIsRejected reports whether the live template belongs to a revision that is rejected, and has no traffic.
func (d *draft) newestIsRejected() bool {
	state := d.was.Rollout
	if len(state.Rejected) == 0 || !d.Kind.HasRevisions() || d.newestHasTraffic() || state.Candidate != nil && !state.IsSuperseded(d.seen) {
		return false
	}
	if _, named := state.RejectionOf(d.seen.Newest); named {
		return true
	}
	t := rollout.TemplateOf(d.have, d.scope)
	if slices.ContainsFunc(t.Images, state.NeedsLookup) { // the revision shows which build its tag meant
		t.Images = rollout.WithDigests(t.Images, rollout.ImagesOf(d.revision(d.seen.Newest)))
	}
	_, matches := state.Match(t)
	return matches
}

func (d *draft) newestHasTraffic() bool {
	return d.seen.Serving[d.seen.Newest] > 0 && (d.seen.Wanted.Split[d.seen.Newest] > 0 || d.seen.Wanted.Split[traffic.Latest] > 0)
}

func (d *draft) unmanagedInTemplate() fieldpath.Set {
	return slices.DeleteFunc(slices.Clone(d.Unmanaged), func(p fieldpath.Path) bool { return !meaning.TemplatePath.Covers(p) })
}

// takeUnmanagedFromStable replaces the unmanaged values that want has inherited from a revision that must not serve.
func (d *draft) takeUnmanagedFromStable() {
	patterns, state := d.unmanagedInTemplate(), d.was.Rollout
	if len(patterns) == 0 || !d.newestRejected && !state.IsWithdrawn() {
		return
	}
	revision := d.revision(state.Stable)
	if revision == nil {
		return
	}
	stable := specOfRevision(revision, d.want)
	d.restoreImagesAsSent(stable)
	inherited := d.want
	d.want = proto.CloneOf(d.want) // it shares memory with have
	for _, pattern := range patterns {
		meaning.CopyPath(d.want, stable, pattern)
	}
	for _, x := range meaning.Diff(inherited, d.want, d.scope) {
		if !d.isChosenImage(x.Path) {
			d.fromStable = append(d.fromStable, x.Path)
		}
	}
	d.tolerated = append(d.tolerated, d.fromStable...)
}

// restoreImagesAsSent writes the images of the stable revision as they were sent. A tag
// that the newest revision has too may have moved since, so there the digest stays.
func (d *draft) restoreImagesAsSent(stable kind.Root) {
	w := kind.WorkloadOf(stable)
	shown, sent := rollout.ImagesOf(w), d.was.Rollout.ImagesAsSent(d.was.Rollout.Stable, d.seen)
	if len(sent) != len(shown) {
		return
	}
	newest := rollout.ImagesOf(d.revision(d.seen.Newest))
	for i, img := range sent {
		sameTag := func(other rollout.Image) bool { return other.ID().Tag == img.ID().Tag }
		sameBytes := func(other rollout.Image) bool { return other.Reference == shown[i].Reference }
		reference := image.Parse(img.Reference)
		if reference.Digest == "" && slices.ContainsFunc(d.seen.Images, sameTag) && !slices.ContainsFunc(newest, sameBytes) {
			reference.Digest = image.Parse(shown[i].Reference).Digest
		}
		kind.Container(w, shown[i].Container).Image = reference.String()
	}
}

// checkRejections blocks a template that matches a rejection, unless the user allows it. It
// takes whether the step would write the template anyway, and reports whether a rejection was lifted.
func (d *draft) checkRejections(writesTemplate bool) (lifted bool) {
	state := d.was.Rollout
	if len(state.Rejected) == 0 {
		return false
	}
	declared := slices.DeleteFunc(d.enforcedSplit().Revisions(), func(name string) bool {
		_, rejected := state.RejectionOf(name)
		return !rejected || d.seen.Wanted.Split[name] > 0
	})
	var t rollout.Template
	var match rollout.Match
	var matches bool
	if writesTemplate || d.newestRejected {
		t = d.templateToCheck()
		match, matches = state.Match(t)
	}
	switch {
	case !matches && len(declared) == 0:
	case slices.Contains(d.opts.AllowRejected, d.Key):
		d.allowed = state.Allow(t, declared...)
		d.step.warnf("--allow-rejected lifts the rejection of what it deploys")
		return true
	case matches && !d.isServing(match):
		d.blockedBy = d.explainMatch(match)
	case len(declared) > 0:
		d.blockedBy = fmt.Sprintf("%s declares a share for %s, which is rejected. Take it out, or pass --allow-rejected %s.",
			d.Kind.SplitPath(), declared[0], d.Key)
	}
	return false
}

// isServing reports whether the match is only an unmanaged image that another tool has already given the traffic to.
func (d *draft) isServing(m rollout.Match) bool {
	return m.Image.Container != "" && d.isInherited(m.Image) && (d.seen.IsJob || d.newestHasTraffic())
}

// templateToCheck returns the wanted template, with the digests that it takes to compare its images with the rejected ones.
func (d *draft) templateToCheck() rollout.Template {
	t := d.wantedTemplate()
	for i, img := range t.Images {
		if !d.was.Rollout.NeedsLookup(img) {
			continue
		}
		digests, lookedUp := d.digests[img.Reference]
		if !lookedUp {
			d.step.unresolved = append(d.step.unresolved, img.Reference)
		}
		t.Images[i].Digests = digests
	}
	return t
}

func (d *draft) wantedTemplate() rollout.Template {
	t := rollout.TemplateOf(d.want, d.scope)
	t.Images = d.wantedImages()
	return t
}

// wantedImages returns want's images. Where the server has dropped the tag beside a digest, that comes from the configuration.
func (d *draft) wantedImages() []rollout.Image {
	images := rollout.ImagesOf(kind.WorkloadOf(d.want))
	for i, img := range images {
		written := kind.Container(kind.WorkloadOf(d.Written), img.Container).GetImage()
		if image.Parse(written).SameBytes(image.Parse(img.Reference)) {
			images[i].Reference = written
		}
	}
	return images
}

// explainMatch says what was rejected, when and why, and what to do.
func (d *draft) explainMatch(m rollout.Match) string {
	when := ""
	if !m.Time.IsZero() {
		when = m.Time.UTC().Format(" on 2 January at 15:04 MST")
	}
	allow := "pass --allow-rejected " + d.Key
	switch {
	case m.Cause == rollout.ByCanary:
		return fmt.Sprintf("this template failed its canary%s (%s). Change it, or %s to try it again.", when, m.Reason, allow)
	case m.Setting != "":
		return fmt.Sprintf("%s was rolled back%s. Change it, or %s.", m.Setting, when, allow)
	case m.Image.Reference == "":
		return fmt.Sprintf("this template was rolled back%s. Deploy a fix, or %s.", when, allow)
	}
	revert := "revert it"
	good := d.was.Rollout.ImagesAsSent(d.was.Rollout.Stable, d.seen)
	if d.seen.IsJob {
		good = d.seen.Images
	}
	isOlderBuild := func(i rollout.Image) bool {
		return i.Container == m.Image.Container && i.Reference != m.Image.Reference
	}
	if i := slices.IndexFunc(good, isOlderBuild); i >= 0 {
		revert = "revert to " + good[i].Reference
	}
	return fmt.Sprintf("image %s was rolled back%s. Deploy a fix, %s, or %s.", m.Image.Reference, when, revert, allow)
}

// compareWithStable handles a live template that is as configured, while an older revision serves. It reports
// whether the configuration needs a new revision in order to serve. If it does not, it may set stableIsCurrent.
func (d *draft) compareWithStable() (needsRevision bool) {
	state := d.was.Rollout
	switch {
	case !d.Kind.HasRevisions() || d.newestHasTraffic() || d.seen.Status == readiness.Reconciling:
		return false
	case state.IsWithdrawn() && len(d.fromStable) > 0:
	case state.Candidate != nil:
		return false
	case state.Split != nil || d.newestRejected:
	case state.IsDisplaced(d.seen) && len(d.unmanagedInTemplate()) > 0:
		d.stableIsCurrent = !d.stableDiffers()
		return false
	default:
		return false
	}
	d.stableIsCurrent = !d.stableDiffers()
	return !d.stableIsCurrent
}

// stableDiffers reports whether the stable revision differs from the newest one in anything that the configuration decides.
func (d *draft) stableDiffers() bool {
	stable, newest := d.revision(d.was.Rollout.Stable), d.revision(d.seen.Newest)
	if stable == nil || newest == nil {
		return false
	}
	managed := func(r *runpb.Revision) rollout.Template {
		t := rollout.TemplateOf(specOfRevision(r, d.want), d.scope).Without(d.Unmanaged)
		t.Images = slices.DeleteFunc(t.Images, d.isInherited)
		return t
	}
	a, b := managed(stable), managed(newest)
	return a.SettingsDigest() != b.SettingsDigest() || !rollout.SameImages(a.Images, b.Images)
}

// isInherited reports whether the image is unmanaged, and --image has not set it.
func (d *draft) isInherited(i rollout.Image) bool {
	_, chosen := d.Replaced[i.Container]
	return imageUnmanaged(d.Resource, i.Container) && !chosen
}

// inheritedImage returns an unmanaged image that the new revision takes from the newest one, and that the stable one lacks.
func (d *draft) inheritedImage() string {
	stable := d.was.Rollout.Stable
	inherited := slices.DeleteFunc(d.wantedImages(), func(i rollout.Image) bool { return !d.isInherited(i) })
	if len(inherited) == 0 || stable == d.seen.Newest || d.newestRejected {
		return ""
	}
	serving := kind.WorkloadOf(specOfRevision(d.revision(stable), d.want))
	newest := kind.WorkloadOf(specOfRevision(d.revision(d.seen.Newest), d.want))
	for _, i := range inherited {
		if kind.Container(serving, i.Container).GetImage() != kind.Container(newest, i.Container).GetImage() {
			return i.Reference
		}
	}
	return ""
}
