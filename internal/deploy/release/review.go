package release

import (
	"fmt"
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/image"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/merge"
	"github.com/runcue/runcue/internal/deploy/rollout"
	"github.com/runcue/runcue/internal/deploy/snapshot"
)

// This file keeps rejected code from being deployed again.

// A Review checks one resource against its rollout state: the revisions that have served, and the rejections.
type Review struct {
	// The rejections in Resource's record have been completed by rollout.State.Explain.
	snapshot.Resource
	options Options
	read    *snapshot.Reader
	// newestIsRejected is set if the live template belongs to a revision that is rejected and has no traffic.
	newestIsRejected bool
}

// NewReview starts the review of a resource. It looks up the revisions that it needs with read.
func NewReview(r snapshot.Resource, read *snapshot.Reader, o Options) Review {
	var revisions []*runpb.Revision
	for _, name := range r.Record.Rollout.Unexplained() {
		revisions = append(revisions, read.Revision(r.ID, name))
	}
	if len(revisions) > 0 {
		r.Record.Rollout = r.Record.Rollout.Explain(snapshot.ConvertRevisions(revisions, r.Spec, r.Scope, merge.NotManaged(r)), r.Seen)
	}
	v := Review{Resource: r, options: o, read: read}
	v.newestIsRejected = v.isNewestRejected()
	return v
}

func (v Review) state() rollout.State { return v.Record.Rollout }

func (v Review) revision(name string) *runpb.Revision { return v.read.Revision(v.ID, name) }

func (v Review) isNewestRejected() bool {
	state := v.state()
	isCandidate := state.Candidate != nil && !state.IsSuperseded(v.Seen)
	if len(state.Rejected) == 0 || !v.Kind.HasRevisions() || v.newestHasTraffic() || isCandidate {
		return false
	}
	if _, named := state.RejectionOf(v.Seen.Newest); named {
		return true
	}
	t := rollout.TemplateOf(v.Spec, v.Scope)
	if slices.ContainsFunc(t.Images, state.NeedsLookup) { // the revision shows which build its tag stood for
		t.Images = rollout.WithDigests(t.Images, rollout.ImagesOf(v.revision(v.Seen.Newest)))
	}
	_, matches := state.Match(t)
	_, hasFailedImages := state.FailedCanaryWith(t.Images)
	return matches || hasFailedImages
}

func (v Review) newestHasTraffic() bool {
	wanted := v.Seen.Wanted.Split
	return v.Seen.Serving[v.Seen.Newest] > 0 && (wanted[v.Seen.Newest] > 0 || wanted[traffic.Latest] > 0)
}

func inTemplate(paths fieldpath.Set) fieldpath.Set {
	return slices.DeleteFunc(slices.Clone(paths), func(p fieldpath.Path) bool { return !meaning.TemplatePath.Covers(p) })
}

// Stable returns the stable revision's values for the fields that runcue does not manage. Those fields normally inherit
// their values from the live template, so Stable returns nil unless that template is rejected or withdrawn.
func (v Review) Stable() *merge.Stable {
	if !v.newestIsRejected && !v.state().IsWithdrawn() {
		return nil
	}
	paths := inTemplate(v.Unmanaged)
	if rejection, _ := v.state().RejectionOf(v.Seen.Newest); rejection.Cause == rollout.ByRollback && len(rejection.Images) == 0 {
		paths = append(paths, v.changedKeptPaths()...)
	}
	if len(paths) == 0 {
		return nil
	}
	revision := v.revision(v.state().Stable)
	if revision == nil {
		return nil
	}
	spec := meaning.SpecOfRevision(v.Kind, revision)
	v.restoreImagesAsSent(kind.WorkloadOf(spec))
	return &merge.Stable{Spec: spec, Paths: paths}
}

// changedKeptPaths returns the undeclared fields that are normally kept, and in which the newest revision differs from the stable one.
// If a rollback did not reject an image, one of these fields may have caused the problem.
func (v Review) changedKeptPaths() fieldpath.Set {
	stable, newest := v.revision(v.state().Stable), v.revision(v.Seen.Newest)
	if stable == nil || newest == nil {
		return nil
	}
	diffs := meaning.Diff(snapshot.SpecOfRevision(stable, v.Spec), snapshot.SpecOfRevision(newest, v.Spec), v.Scope)
	return slices.DeleteFunc(inTemplate(merge.KeptPaths(v.Resource)), func(path fieldpath.Path) bool { return !meaning.Touches(diffs, path) })
}

// restoreImagesAsSent replaces the digests that the stable revision shows with the image references that were originally sent.
// If the newest revision has the same tag but another digest, the tag has moved, so the reference keeps the stable revision's digest.
func (v Review) restoreImagesAsSent(stable kind.Workload) {
	shown, sent := rollout.ImagesOf(stable), v.state().ImagesAsSent(v.state().Stable, v.Seen)
	if len(sent) != len(shown) {
		return
	}
	newest := rollout.ImagesOf(v.revision(v.Seen.Newest))
	for i, img := range sent {
		sameTag := func(other rollout.Image) bool { return other.ID().Tag == img.ID().Tag }
		sameDigest := func(other rollout.Image) bool { return other.Reference == shown[i].Reference }
		reference := image.Parse(img.Reference)
		if reference.Digest == "" && slices.ContainsFunc(v.Seen.Images, sameTag) && !slices.ContainsFunc(newest, sameDigest) {
			reference.Digest = image.Parse(shown[i].Reference).Digest
		}
		kind.Container(stable, shown[i].Container).Image = reference.String()
	}
}

// A Decision says whether the wanted template may be written.
type Decision struct {
	// State is the rollout state without the rejections that --allow-rejected lifts.
	State rollout.State
	// Blocked says why the template must not be written, and what to do. It is empty if it may be.
	Blocked string
	// NeedsRevision is set if the live template is as configured, but only a new revision can make it serve.
	NeedsRevision bool
	// StableIsCurrent is set if an older revision serves, and differs from the newest only in values that runcue does not manage.
	StableIsCurrent bool
	Warnings        []string
}

// Allow returns the decision for a step that deploys nothing new, or creates the resource.
func (v Review) Allow() Decision { return Decision{State: v.state()} }

// Decide checks the wanted template against the rejections. differs says whether it differs from the live template.
// isWritten says whether it is going to be written, which can happen without a difference, as with --force or after a failed rollout.
func (v Review) Decide(wanted merge.Result, differs, isWritten bool) Decision {
	d := v.Allow()
	if len(d.State.Rejected) > 0 {
		t, revisions, why := v.findRejected(wanted, isWritten || v.Seen.Status.Failed())
		if why != "" && !v.options.AllowRejected {
			d.Blocked = why
			return d
		}
		if why != "" {
			d.State, d.NeedsRevision = d.State.Allow(t, revisions...), !differs && v.Kind.HasRevisions()
			d.Warnings = []string{v.describeAllowed(t)}
		}
	}
	if !isWritten && !d.NeedsRevision {
		d.NeedsRevision, d.StableIsCurrent = v.compareWithStable(wanted)
	}
	return d
}

// findRejected returns the template that it checked, the rejected revisions that the declared traffic names,
// and the message that explains why the resource is blocked. The message is empty if nothing is rejected.
func (v Review) findRejected(wanted merge.Result, isWritten bool) (t rollout.Template, revisions []string, why string) {
	revisions = slices.DeleteFunc(v.enforcedSplit().Revisions(), func(name string) bool {
		_, rejected := v.state().RejectionOf(name)
		return !rejected || v.Seen.Wanted.Split[name] > 0
	})
	if isWritten || v.newestIsRejected {
		t = v.withDigests(wanted.Template(v.Resource))
		why = v.whyRejected(t)
	}
	if why == "" && len(revisions) > 0 {
		why = fmt.Sprintf("%s declares a share for %s, which is rejected. Take it out, or pass --allow-rejected %s.",
			v.Kind.SplitPath(), revisions[0], v.Key)
	}
	return t, revisions, why
}

// withDigests adds the digests that are needed to compare the template's images with the rejected ones.
func (v Review) withDigests(t rollout.Template) rollout.Template {
	for i, img := range t.Images {
		if v.state().NeedsLookup(img) {
			t.Images[i].Digests = v.read.Digests(img.Reference)
		}
	}
	return t
}

// whyRejected says what in the template was rejected, when and why, and what to do. It returns "" if nothing was.
func (v Review) whyRejected(t rollout.Template) string {
	m, matches := v.state().Match(t)
	failed, hasFailedImages := v.state().FailedCanaryWith(t.Images)
	// Another tool may have given the traffic to a rejected image that is unmanaged. runcue respects that tool's decision.
	isOverruled := m.Image.Container != "" && v.InheritsImage(m.Image.Container) && (v.Seen.IsJob || v.newestHasTraffic())
	allow := "pass --allow-rejected " + v.Key
	switch {
	case !matches && hasFailedImages && !v.usesCanary() && !v.options.NoTraffic:
		return fmt.Sprintf("image %s failed its canary%s (%s), and would now get the traffic without one. Deploy a fix, use the canary, or %s.",
			t.Images[0].Reference, when(failed), failed.Reason, allow)
	case !matches || isOverruled:
		return ""
	case m.Cause == rollout.ByCanary:
		return fmt.Sprintf("this template failed its canary%s (%s). Change it, or %s to try it again.", when(m.Rejection), m.Reason, allow)
	case m.Setting != "":
		return fmt.Sprintf("%s was rolled back%s. Change it, or %s.", m.Setting, when(m.Rejection), allow)
	case m.Image.Reference == "":
		return fmt.Sprintf("this template was rolled back%s. Deploy a fix, or %s.", when(m.Rejection), allow)
	}
	return fmt.Sprintf("image %s was rolled back%s. Deploy a fix, %s, or %s.",
		m.Image.Reference, when(m.Rejection), v.howToRevert(m.Image), allow)
}

func when(r rollout.Rejection) string {
	if r.Time.IsZero() {
		return ""
	}
	return r.Time.UTC().Format(" on 2 January at 15:04 MST")
}

func (v Review) howToRevert(rejected rollout.Image) string {
	good := v.state().ImagesAsSent(v.state().Stable, v.Seen)
	if v.Seen.IsJob {
		good = v.Seen.Images
	}
	for _, i := range good {
		if i.Container == rejected.Container && i.Reference != rejected.Reference {
			return "revert to " + i.Reference
		}
	}
	return "revert it"
}

// compareWithStable handles the case in which the live template matches the configuration, but an older revision serves.
// Its results are the values for Decision.NeedsRevision and Decision.StableIsCurrent.
func (v Review) compareWithStable(wanted merge.Result) (needsRevision, stableIsCurrent bool) {
	state := v.state()
	switch {
	case !v.Kind.HasRevisions() || v.newestHasTraffic() || v.Seen.Status == readiness.Reconciling:
	case state.IsWithdrawn() && len(wanted.FromStable) > 0, state.Candidate == nil && (state.Split != nil || v.newestIsRejected):
		differs := v.stableDiffers(wanted)
		return differs, !differs
	case state.IsDisplaced(v.Seen) && len(inTemplate(v.Unmanaged)) > 0:
		return false, !v.stableDiffers(wanted)
	}
	return false, false
}

// stableDiffers reports whether the stable revision differs from the newest one in anything that the configuration decides.
func (v Review) stableDiffers(wanted merge.Result) bool {
	stable, newest := v.revision(v.state().Stable), v.revision(v.Seen.Newest)
	if stable == nil || newest == nil {
		return false
	}
	managedPart := func(r *runpb.Revision) rollout.Template {
		t := rollout.TemplateOf(snapshot.SpecOfRevision(r, wanted.Spec), v.Scope).Without(slices.Concat(v.Unmanaged, wanted.FromStable))
		t.Images = slices.DeleteFunc(t.Images, func(i rollout.Image) bool { return v.InheritsImage(i.Container) })
		return t
	}
	a, b := managedPart(stable), managedPart(newest)
	return a.SettingsDigest() != b.SettingsDigest() || !rollout.SameImages(a.Images, b.Images)
}

// inheritedImage returns an unmanaged image that the new revision takes from the newest one, and that the stable one does not have.
func (v Review) inheritedImage(wanted merge.Result) string {
	inherited := slices.DeleteFunc(wanted.Images(v.Resource.Resource), func(i rollout.Image) bool { return !v.InheritsImage(i.Container) })
	if len(inherited) == 0 || v.state().Stable == v.Seen.Newest || v.newestIsRejected {
		return ""
	}
	stable := kind.WorkloadOf(snapshot.SpecOfRevision(v.revision(v.state().Stable), wanted.Spec))
	newest := kind.WorkloadOf(snapshot.SpecOfRevision(v.revision(v.Seen.Newest), wanted.Spec))
	for _, i := range inherited {
		if kind.Container(stable, i.Container).GetImage() != kind.Container(newest, i.Container).GetImage() {
			return i.Reference
		}
	}
	return ""
}
