package rollout

import (
	"maps"
	"slices"
	"time"
)

const (
	// keptRejections limits the rejections of images and whole templates that are kept. The same limit applies separately to the rest.
	keptRejections = 20
	// keptRemovals limits the removed settings in one rejection, since their paths are stored as text.
	keptRemovals = 30
)

// A Cause says why something was rejected.
type Cause string

// The causes.
const (
	ByRollback Cause = "rollback"
	ByCanary   Cause = "canary"
)

// A Rejection keeps a revision's images or settings from getting traffic again.
//
// After a rollback, a template matches if it has any of the Images or Settings, or lacks any of the Removed settings.
// After a failed canary, it matches if it has all the Images and the same settings. A rejection may also name only its revision.
type Rejection struct {
	// Revision is empty for a job.
	Revision string    `json:"revision,omitempty"`
	Cause    Cause     `json:"cause"`
	Time     time.Time `json:"time,omitzero"`
	Reason   string    `json:"reason,omitempty"`
	// InForce is set until the rollback that made the rejection ends. rollback --release lifts the rejections that have it set.
	InForce bool `json:"inForce,omitempty"`

	Images []ImageID `json:"images,omitempty"`
	// Settings holds a hash of each rejected setting with its value. For a canary, it holds digests of all the settings.
	Settings []string `json:"settings,omitempty"`
	Removed  []string `json:"removed,omitempty"`
	// ServedWith holds the images that the rejected settings ran with.
	ServedWith []ImageID `json:"servedWith,omitempty"`
	// Unproven is set after a failed canary, for as long as no revision has served with its Images.
	Unproven bool `json:"unproven,omitempty"`
	// Exact is a Template's Digest or ImagesDigest. It is used when nothing more is known about the rejected template.
	Exact string `json:"exact,omitempty"`
	// CompareWith names the rollback's target until Explain has compared the revision with it.
	CompareWith string `json:"compareWith,omitempty"`
}

// A Match is a rejection that applies to a template.
type Match struct {
	Rejection
	// Image or Setting names the rejected part of the template. Both are empty if it is rejected as a whole.
	Image   Image
	Setting string
}

// Match returns the newest rejection that the template matches.
func (s State) Match(t Template) (Match, bool) {
	for _, r := range s.Rejected {
		if m, found := r.match(t); found {
			return m, true
		}
	}
	return Match{}, false
}

func (r Rejection) match(t Template) (Match, bool) {
	m := Match{Rejection: r}
	switch {
	case r.Exact != "" && r.Exact == t.Digest:
		return m, true
	case r.Exact != "" && len(t.Images) > 0 && r.Exact == ImagesDigest(t.Images):
		m.Image = t.Images[0]
		return m, true
	case r.Cause == ByCanary:
		return m, MatchAll(r.Images, t.Images) && slices.Contains(r.Settings, t.SettingsDigest())
	}
	for _, id := range r.Images {
		if i := slices.IndexFunc(t.Images, id.Matches); i >= 0 {
			m.Image = t.Images[i]
			return m, true
		}
	}
	if t.Settings == nil { // the caller is checking only the images
		return m, false
	}
	for _, key := range slices.Sorted(maps.Keys(t.Settings)) {
		if slices.Contains(r.Settings, hash(key, t.Settings[key].Value)) {
			m.Setting = "the value of " + t.Settings[key].Path.String()
			return m, true
		}
	}
	for _, key := range r.Removed {
		if _, present := t.Settings[key]; !present {
			m.Setting = "the removal of " + key
			return m, true
		}
	}
	return m, false
}

// FailedCanaryWith returns the rejection of a canary that failed with these images, unless they have served in another template.
// Such images may only be tried again through a canary.
func (s State) FailedCanaryWith(images []Image) (Rejection, bool) {
	i := slices.IndexFunc(s.Rejected, func(r Rejection) bool { return r.Unproven && MatchAll(r.Images, images) })
	if i < 0 {
		return Rejection{}, false
	}
	return s.Rejected[i], true
}

// RejectionOf returns the rejection that names the revision.
func (s State) RejectionOf(revision string) (Rejection, bool) {
	i := slices.IndexFunc(s.Rejected, func(r Rejection) bool { return r.Revision == revision && revision != "" })
	if i < 0 {
		return Rejection{}, false
	}
	return s.Rejected[i], true
}

func (s State) rejects(revision string) bool {
	_, found := s.RejectionOf(revision)
	return found
}

// NeedsLookup reports whether only the registry can tell if the image is a rejected one.
func (s State) NeedsLookup(i Image) bool {
	return slices.ContainsFunc(s.Rejected, func(r Rejection) bool {
		return slices.ContainsFunc(r.Images, func(id ImageID) bool { return id.needsLookup(i) })
	})
}

// Allow returns the state without the rejections that the template matches, or that name one of the revisions.
func (s State) Allow(t Template, revisions ...string) State {
	s = s.clone()
	s.noteServing(t.Images)
	s.Rejected = slices.DeleteFunc(s.Rejected, func(r Rejection) bool {
		_, matches := r.match(t)
		isLifted := matches || slices.Contains(revisions, r.Revision)
		if isLifted && r.Cause == ByCanary {
			s.entryOf(r.Revision).Reason = r.Reason
		}
		return isLifted
	})
	return s
}

// reject adds a rejection as the newest one.
func (s *State) reject(r Rejection) {
	r.Reason = Shorten(r.Reason)
	s.Rejected = slices.Insert(s.Rejected, 0, r)
}

// trimRejections drops the oldest rejections. An image that was rejected several times counts once.
func (s *State) trimRejections() {
	var kept []Rejection
	var withImages, others int
	for _, r := range s.Rejected {
		if slices.ContainsFunc(kept, r.isRepeatedBy) {
			r.Images = nil
		}
		count := &others
		if len(r.Images) > 0 || r.Exact != "" {
			count = &withImages
		}
		if *count++; *count <= keptRejections {
			kept = append(kept, r)
		}
	}
	s.Rejected = kept
}

// isRepeatedBy reports whether newer makes r's images redundant: both come from rollbacks, and have the same images and the same InForce.
func (r Rejection) isRepeatedBy(newer Rejection) bool {
	same := func(a, b ImageID) bool { return a.Tag == b.Tag && slices.Equal(a.Digests, b.Digests) }
	return r.Cause == ByRollback && newer.Cause == ByRollback && r.InForce == newer.InForce && slices.EqualFunc(r.Images, newer.Images, same)
}

// Unexplained returns the revisions that Explain needs.
func (s State) Unexplained() []string {
	var names []string
	for _, r := range s.Rejected {
		if r.CompareWith != "" {
			names = append(names, r.Revision, r.CompareWith)
		}
	}
	return names
}

// Explain decides which images or settings a rollback has rejected, by comparing each rolled-back revision with the rollback's target.
// A rejection stays as it is if either of the two revisions is not in the list.
func (s State) Explain(revisions Revisions, live Live) State {
	s = s.clone()
	for i, r := range s.Rejected {
		bad, good := revisions.index(r.Revision), revisions.index(r.CompareWith)
		if bad < 0 || good < 0 {
			continue
		}
		r.CompareWith = ""
		badImages := s.imagesOf(revisions[bad], live)
		r.Images = suspectImages(badImages, s.imagesOf(revisions[good], live), s.ImagesAsSent(revisions[good].Name, live))
		if len(r.Images) == 0 {
			r.Exact = ""
			r.blameSettings(revisions[bad].Template, revisions[good].Template, badImages)
		}
		s.Rejected[i] = r
	}
	s.trimRejections()
	return s
}

// suspectImages returns the bad main image if it differs from the good one, and otherwise each other image that differs.
func suspectImages(bad, good, goodAsSent []Image) []ImageID {
	if len(bad) == 0 || len(good) == 0 {
		return nil
	}
	if !good[0].ID().Matches(bad[0]) {
		return []ImageID{bad[0].idBeside(goodAsSent)}
	}
	var suspects []ImageID
	for _, sidecar := range bad[1:] {
		if !slices.ContainsFunc(good, sidecar.ID().Matches) {
			suspects = append(suspects, sidecar.idBeside(goodAsSent))
		}
	}
	return suspects
}

// blameSettings rejects each setting in which the bad template differs from the good one.
func (r *Rejection) blameSettings(bad, good Template, images []Image) {
	for _, key := range slices.Sorted(maps.Keys(bad.Settings)) {
		if value := bad.Settings[key].Value; value != good.Settings[key].Value {
			r.Settings = append(r.Settings, hash(key, value))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(good.Settings)) {
		if _, present := bad.Settings[key]; !present && len(r.Removed) < keptRemovals {
			r.Removed = append(r.Removed, key)
		}
	}
	if len(r.Settings)+len(r.Removed) > 0 {
		r.ServedWith = IDsOf(images)
	}
}

// noteServing records that the images need no canary any more, because they serve or the user has asked for them.
func (s *State) noteServing(images []Image) {
	for i, r := range s.Rejected {
		s.Rejected[i].Unproven = r.Unproven && !MatchAll(r.Images, images)
	}
}

// forgetSettings drops rejected settings once the serving images differ from the images that those settings ran with.
func (s *State) forgetSettings(serving []Image) {
	for i, r := range s.Rejected {
		if len(r.ServedWith) > 0 && len(serving) > 0 && !r.InForce && !MatchAll(r.ServedWith, serving) {
			s.Rejected[i].Settings, s.Rejected[i].Removed, s.Rejected[i].ServedWith = nil, nil, nil
		}
	}
}
