package release

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/merge"
	"github.com/runcue/runcue/internal/deploy/rollout"
)

// This file tells the user why a revision does not get its traffic, and how to go on.

func deployedName(state rollout.State) string {
	return cmp.Or(state.Deployed().Revision, "its new revision")
}

// explain returns the reason for a resource that is blocked, held or paused, and otherwise "".
func (v Review) explain(r Result, d Decision, isNew bool) string {
	goOn := fmt.Sprintf(`"runcue promote %s" goes on, and "runcue rollback %[1]s" goes back`, v.Key)
	switch {
	case r.Action == rollout.Blocked:
		return d.Blocked
	case r.Action == rollout.Done, r.Promotes(), r.Action == rollout.SetPercent, r.Action == rollout.StartPaused:
		return ""
	case !isNew && r.State.IsSuperseded(v.Seen):
		return fmt.Sprintf(`someone has deployed since its canary began; "runcue rollback %s" goes back to %s, and `+
			`"runcue apply --force --only %[1]s" deploys its configuration again`, v.Key, r.State.Stable)
	case r.State.Split == nil:
		return v.explainPinnedTraffic(r.State, isNew)
	case r.Action == rollout.StayPaused:
		return fmt.Sprintf("%s is held at %d%%; %s", deployedName(r.State), r.State.Percent(v.Seen), goOn)
	}
	return fmt.Sprintf("its traffic was paused or split by hand, so %s is held at 0%%; %s", deployedName(r.State), goOn)
}

// describeAllowed says what --allow-rejected deploys. The plan's changes may not show it, because the live template can have it already.
func (v Review) describeAllowed(t rollout.Template) string {
	text := "--allow-rejected lifts the rejection of what it deploys"
	stable := v.state().ImagesAsSent(v.state().Stable, v.Seen)
	if len(t.Images) > 0 && len(stable) > 0 && t.Images[0].Reference != stable[0].Reference {
		text += fmt.Sprintf(", so %s replaces %s", t.Images[0].Reference, stable[0].Reference)
	}
	return text
}

// explainPinnedTraffic is for a revision that gets no traffic because another tool routes it to older revisions by name.
func (v Review) explainPinnedTraffic(state rollout.State, isNew bool) string {
	split := merge.SplitNoun(v.Kind)
	fact := fmt.Sprintf("another tool has pinned %s to %s, so %s serves 0%%",
		split, strings.Join(v.Seen.Wanted.Split.Revisions(), " and "), deployedName(state))
	switch c := state.Candidate; {
	case c != nil && c.InheritedImage != "" && len(v.Replaced) == 0:
		return fmt.Sprintf(`%s. It has the unmanaged image %s, which is not serving and may have been rolled back; `+
			`deploy the right image with "runcue apply --image %s=IMAGE"`, fact, c.InheritedImage, v.Key)
	case !isNew && state.Deployed().Revision != v.Seen.Newest:
		return fmt.Sprintf(`%s. Someone has deployed since, so first run "runcue apply --force --only %s", and then promote it`, fact, v.Key)
	}
	return fmt.Sprintf(`%s; "runcue promote %s" moves %s to it`, fact, v.Key, split)
}

func (v Review) warnings(r Result, wanted merge.Result, d Decision, writesTemplate bool) []string {
	newRevision := writesTemplate && v.Kind.HasRevisions()
	warnings := []string{r.Reason}
	if r.Action == rollout.Done && v.Exists() && v.Kind.HasRevisions() {
		warnings = append(warnings, v.trafficWarning(r, d, newRevision))
	}
	if newRevision && len(wanted.FromStable) > 0 {
		warnings = append(warnings, fmt.Sprintf("the unmanaged values come from %s, since the newest revision went back", v.state().Stable))
	}
	for _, tag := range slices.Sorted(maps.Keys(r.Routing.Tags)) {
		if newRevision && r.Routing.Tags[tag] == traffic.Latest && tag != r.State.Tag {
			warnings = append(warnings, fmt.Sprintf("tag %s follows the latest revision: it moves to the new revision", tag))
		}
	}
	switch {
	case !v.options.NoTraffic || r.Action.Pauses() || !newRevision:
	case v.Kind == kind.WorkerPool:
		warnings = append(warnings, "--no-traffic cannot pause a worker pool: its new revision goes live")
	case !traffic.Serves(v.Live):
		warnings = append(warnings, "--no-traffic cannot pause a service's first revision: it goes live")
	}
	return slices.DeleteFunc(warnings, func(w string) bool { return w == "" })
}

// trafficWarning returns the warning, if any, for a step that has no traffic updates after its write.
// Most of these warnings say that the newest revision does not get the traffic.
func (v Review) trafficWarning(r Result, d Decision, newRevision bool) string {
	pinned := merge.SplitNoun(v.Kind) + " is pinned to " + strings.Join(r.Routing.Split.Revisions(), " and ")
	switch {
	case d.StableIsCurrent && r.State.RolledBack:
		return fmt.Sprintf(`%s by a rollback, until the next new revision or "runcue rollback %s --release"`, pinned, v.Key)
	case d.StableIsCurrent && r.State.Split != nil:
		return pinned + " until the next new revision, since the last canary went back"
	case v.state().Tag != "" && v.state().Candidate == nil:
		return fmt.Sprintf("its canary was promoted by hand, or replaced, so the tag %s is removed", v.state().Tag)
	case !newRevision || r.Routing.Split[traffic.Latest] > 0:
		return ""
	case v.DeclaresTraffic():
		return pinned + ": the new revision will serve 0%; give a share to a target without a revision to release it"
	}
	return pinned + ", and is unmanaged: the new revision will serve 0%"
}
