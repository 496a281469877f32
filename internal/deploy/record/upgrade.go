package record

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/image"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/rollout"
)

// This file converts records of versions 1 and 2 as they are read. No other code knows about those versions.

// oldFields are the JSON fields that version 3 replaced with Rollout and Attachments.
// They are decoded by their Go names, so the fields of this type and of the other old types must not be renamed.
type oldFields struct {
	Schedules  map[string]oldSchedule
	Schedulers []string
	// Pin is the revision that a rollback sent traffic to. Left lists the revisions that it took traffic from.
	Pin  string
	Left []string
	// Shunned and ShunnedBefore are digests of the image sets that rollbacks rejected.
	Shunned       string
	ShunnedBefore []string
	// Earlier holds a few revisions before the newest, oldest first.
	Earlier []oldRevision
	Release *oldRelease
	Canary  *oldCanary
}

type oldSchedule struct {
	Name          string
	DeclaresPause bool
}

type oldRevision struct {
	Name string
	// Images is a digest of the images as they were sent, and Tag is the main image's tag.
	Images, Tag string
}

type oldRelease struct {
	rollout.Release
	Generation      int64
	Time            time.Time
	Created, Access bool
	Follows         string
	Before          traffic.Split
}

type oldCanary struct {
	State                     string // running, held or failed
	Stable, Revision, Follows string
	Generation                int64
	Template, Tag, Reason     string
	Split                     traffic.Split
	Unchecked                 bool
}

// An upgrade builds a rollout state from the old fields. It takes missing information from the live resource where possible.
type upgrade struct {
	oldFields
	resource kind.Root
	live     rollout.Live
	state    rollout.State
}

func (r *Record) upgrade(text string, live kind.Root) error {
	u := upgrade{resource: live, live: rollout.LiveOf(live)}
	if err := json.Unmarshal([]byte(text), &u.oldFields); err != nil {
		return err
	}
	u.addEarlierRevisions()
	u.addRelease()
	u.addRollback()
	u.addCanary()
	r.Rollout, r.AttachmentMembers = u.state, u.Schedulers
	for id, old := range u.Schedules {
		attachment := Attachment{Name: old.Name}
		if old.DeclaresPause {
			attachment.Declares = []string{"paused"}
		}
		r.Attachments.Set("schedules", id, attachment)
	}
	if r.Run == nil {
		return nil
	}
	if t := u.template(); r.Run.Template == t.Digest {
		r.Run.Images, r.Run.Settings = rollout.IDsOf(t.Images), t.SettingsDigest()
	}
	return nil
}

func (u *upgrade) template() rollout.Template {
	id, _ := addr.ParseID(u.resource.GetName()) // if parsing fails, the scope is wrong and no digest matches
	return rollout.TemplateOf(u.resource, meaning.Scope{Project: id.Project, Region: id.Region})
}

func (u *upgrade) add(e rollout.Entry) { u.state.History = slices.Insert(u.state.History, 0, e) }

// addEarlierRevisions adds the older revisions to the history. The old record has only a digest of their images.
// The images can be recovered if they differ from the live images only in the main image's tag.
func (u *upgrade) addEarlierRevisions() {
	for _, old := range u.Earlier {
		e := rollout.Entry{External: true, Revision: old.Name, Outcome: rollout.Sent, Images: u.imagesOf(old)}
		if u.Release != nil && len(u.Release.Before) > 0 && u.Release.Before.Largest() == old.Name {
			e.Outcome = rollout.Served
		}
		if len(e.Images) > 0 || e.Outcome == rollout.Served {
			u.add(e)
		}
	}
}

func (u *upgrade) imagesOf(old oldRevision) []rollout.Image {
	images := slices.Clone(u.live.Images)
	if len(images) > 0 && rollout.ImagesDigest(images) != old.Images {
		images[0].Reference = image.Parse(images[0].Reference).WithoutDigest().WithTag(old.Tag).String()
	}
	if rollout.ImagesDigest(images) != old.Images {
		return nil
	}
	return images
}

func (u *upgrade) addRelease() {
	old := u.Release
	if old == nil {
		return
	}
	e := rollout.Entry{
		Release: old.Release, Generation: old.Generation, Time: old.Time, Created: old.Created, Access: old.Access,
		Follows: old.Follows, Before: old.Before,
	}
	if old.Follows != "" {
		e.Outcome = rollout.Sent
		if rollout.Follows(u.live.Newest, old.Follows) || old.Generation == u.live.Generation {
			e.Images = u.live.Images
		}
	}
	u.add(e)
}

// addRollback converts a recorded rollback into rejections.
// The old record does not say which images or settings were at fault, so the rejections ask the planner to compare the revisions.
func (u *upgrade) addRollback() {
	if u.Pin == "" {
		return
	}
	liveImages, goodImages := rollout.ImagesDigest(u.live.Images), ""
	if i := slices.IndexFunc(u.Earlier, func(e oldRevision) bool { return e.Name == u.Pin }); i >= 0 {
		goodImages = u.Earlier[i].Images
	}
	rejected := append([]string{u.Shunned}, u.ShunnedBefore...)
	liveIsRejected, left := slices.Contains(rejected, liveImages), u.Left
	if liveIsRejected && traffic.ServesLatest(u.resource) {
		return // someone has undone the rollback by hand
	}
	if liveIsRejected && len(left) == 0 && u.live.Newest != u.Pin {
		left = []string{u.live.Newest}
	}
	inForce := u.live.Wanted.Split[u.Pin] > 0 && u.live.Wanted.Split[traffic.Latest] == 0
	if inForce {
		u.state.Stable, u.state.Split = u.Pin, u.live.Wanted.Split
	}
	u.state.RolledBack = inForce || u.Canary != nil
	rejection := rollout.Rejection{Cause: rollout.ByRollback, InForce: u.state.RolledBack}
	// The good revision may have had the same images as the live template.
	// In that case, the planner's comparison decides whether those images stay rejected.
	compared := ""
	for _, name := range left {
		r := rejection
		r.Revision, r.CompareWith = name, u.Pin
		if name == u.live.Newest && liveIsRejected && goodImages == "" {
			r.Exact, compared = liveImages, liveImages
		}
		u.state.Rejected = append(u.state.Rejected, r)
	}
	if u.live.Newest == u.Pin {
		goodImages = liveImages
	}
	for _, images := range rejected {
		if images != "" && images != goodImages && images != compared {
			r := rejection
			r.Exact = images
			u.state.Rejected = append(u.state.Rejected, r)
		}
	}
}

func (u *upgrade) addCanary() {
	old := u.Canary
	if old == nil || old.Stable == "" {
		return
	}
	if len(u.state.History) == 0 || u.state.History[0].External || u.state.History[0].Follows != old.Follows {
		u.add(rollout.Entry{Follows: old.Follows, Generation: old.Generation, Before: traffic.AllTo(old.Stable)})
	}
	entry, t := &u.state.History[0], u.template()
	entry.Revision, entry.Outcome = old.Revision, rollout.Unpromoted
	isLive := old.Template == t.Digest || old.Revision == u.live.Newest
	if isLive {
		entry.Images = t.Images
	}
	u.state.Stable, u.state.Split = old.Stable, old.Split
	if len(old.Split) == 0 {
		u.state.Split = traffic.AllTo(old.Stable)
	}
	switch old.State {
	case "running":
		u.state.Candidate, u.state.Tag = &rollout.Candidate{NeedsCheck: old.Unchecked}, old.Tag
	case "held":
		u.state.Candidate, u.state.Tag = &rollout.Candidate{NeedsCheck: old.Unchecked, Pause: rollout.Requested}, old.Tag
	default:
		entry.Outcome = rollout.FailedCanary
		r := rollout.Rejection{Revision: old.Revision, Cause: rollout.ByCanary, Reason: old.Reason, Exact: old.Template}
		if old.Reason == "it was rolled back by hand" {
			entry.Outcome, r.Cause, r.Reason, r.CompareWith = rollout.Aborted, rollout.ByRollback, "", old.Stable
		} else if isLive {
			r.Images, r.Settings = rollout.IDsOf(t.Images), []string{t.SettingsDigest()}
		}
		u.state.Rejected = slices.Insert(u.state.Rejected, 0, r)
	}
}
