package simulation

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/grpc/codes"

	"github.com/runcue/runcue/internal/emulator"
)

// A shareLog holds the share of each revision of the services with canaries, as it was last seen.
type shareLog struct {
	mu sync.Mutex
	// byRevision is keyed by uid, since a service that is made again has the same names.
	byRevision map[string]share
	// commands are those of the episode at hand.
	commands []command
}

type share struct {
	percent int32
	since   time.Time
	// stable is set once the revision has had all the traffic, which it may then get back at any time.
	stable bool
	// lingering is the share that it still serves, after someone has sent the traffic to a revision that cannot take it.
	lingering int32
}

func (l *shareLog) expect(commands []command) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.commands = commands
}

func (l *shareLog) current() []command {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.commands
}

// A mover is who has made the writes since the shares were last seen.
type mover int

const (
	byRuncue mover = iota
	byOutsider
)

// percentOf gives the share that the service's spec sends to the revision.
func percentOf(live *runpb.Service, r, newest *runpb.Revision) (percent int32) {
	for _, t := range live.GetTraffic() {
		if t.GetRevision() == path.Base(r.GetName()) || t.GetType() == toLatest && r == newest {
			percent += t.GetPercent()
		}
	}
	return percent
}

// checkShares makes sure that each share that has grown since the last look was earned, or was a person's choice.
func (h *history) checkShares(m mover) {
	h.shares.mu.Lock()
	defer h.shares.mu.Unlock()
	for name := range h.canaries {
		h.checkSharesOf(name, m)
	}
}

func (h *history) checkSharesOf(name string, m mover) {
	live, revisions := h.cloud.Service(resource(name)), h.cloud.Revisions(resource(name))
	for _, r := range revisions {
		newest := revisions[len(revisions)-1]
		was, percent := h.shares.byRevision[r.GetUid()], percentOf(live, r, newest)
		if percent == was.percent {
			continue
		}
		h.logf("%s goes from %d%% to %d%%", path.Base(r.GetName()), was.percent, percent)
		couldServe := func(other *runpb.Revision) bool { return other != r && isReady(other) }
		free := m == byOutsider || was.stable || !slices.ContainsFunc(revisions, couldServe) || h.isChosen(name, percent)
		if percent > max(was.percent, was.lingering) && !free {
			h.checkEarned(name, r, was, percent)
		}
		now := share{percent: percent, since: live.GetUpdateTime().AsTime(), stable: was.stable || percent == 100}
		if m == byOutsider && !isReady(newest) {
			now.lingering = was.percent
		}
		h.shares.byRevision[r.GetUid()] = now
	}
}

// isChosen reports whether a command at hand asks for the share with no verdict.
func (h *history) isChosen(name string, percent int32) bool {
	return slices.ContainsFunc(h.shares.commands, func(c command) bool {
		named := c.promotion != nil && c.promotion.percent != nil && *c.promotion.percent == percent
		return (len(c.only) == 0 || slices.Contains(c.only, name)) && (named || c.rollback != nil || c.options.SkipCanary)
	})
}

func (h *history) checkEarned(name string, r *runpb.Revision, was share, percent int32) {
	if lack := h.lackOfVerdict(name, r, was, percent); lack != "" {
		h.violated("traffic follows verdicts", "%s has got %d%%, but %s", path.Base(r.GetName()), percent, lack)
	}
}

// lackOfVerdict says why the revision may not go on to the percentage, or returns "".
func (h *history) lackOfVerdict(name string, r *runpb.Revision, was share, percent int32) string {
	c := h.canaries[name]
	readMetrics := func(call emulator.Call) bool {
		return call.Method == "ListTimeSeries" && call.Resource == "projects/"+homes[name].project
	}
	switch {
	case slices.ContainsFunc(c.steps, func(step int32) bool { return was.percent < step && step < percent }):
		return "it has skipped a step"
	case !isReady(r) || hasImage(r, "crash"):
		return "it does not start"
	case was.percent == 0 && c.check && !h.hasPassedCheck(name, r):
		return "it has passed no check"
	case !slices.Contains(c.steps, was.percent): // it had none, or one that a person chose
		return ""
	case time.Since(was.since) < c.hold:
		return fmt.Sprintf("it has had %d%% for only %v", was.percent, time.Since(was.since))
	case !h.hasAnswered(was.since.Add(c.hold*9/10), readMetrics):
		return "no one has read the metrics of the whole hold"
	case h.isWorse(name, r):
		return "it is worse than the stable revision"
	}
	return ""
}

func (w *world) hasPassedCheck(name string, r *runpb.Revision) bool {
	return w.hasAnswered(r.GetCreateTime().AsTime(), func(call emulator.Call) bool {
		return call.Method == "Check" && call.Resource == resource(name) && call.Revision == path.Base(r.GetName())
	})
}

// checkHoldIsChecked looks at a service that an apply has called fine. A revision that it holds under its tag has passed its check.
func (h *history) checkHoldIsChecked(name string) {
	if !h.awaitsPromotion(name) || !h.canaries[name].check {
		return
	}
	revisions, serving := h.cloud.Revisions(resource(name)), h.serving(name)
	newest := revisions[len(revisions)-1]
	if len(serving) != 1 || serving[0].GetUid() == newest.GetUid() || !strings.HasPrefix(newest.GetCreator(), "deployer@") {
		return // a person has chosen its share, or has deployed since
	}
	tagged := slices.ContainsFunc(h.cloud.Service(resource(name)).GetTraffic(), func(t *runpb.TrafficTarget) bool {
		return t.GetTag() == "canary" && (t.GetType() == toLatest || t.GetRevision() == path.Base(newest.GetName()))
	})
	if tagged && !h.hasPassedCheck(name, newest) {
		h.violated("a hold comes after the check", "%s has passed none", path.Base(newest.GetName()))
	}
}

// hasAnswered reports whether such a call has succeeded since the time.
func (w *world) hasAnswered(since time.Time, matches func(emulator.Call) bool) bool {
	return slices.ContainsFunc(w.cloud.Calls(), func(call emulator.Call) bool {
		return matches(call) && !call.Time.Before(since) && call.Status != nil && call.Status.Code() == codes.OK
	})
}

// hasImage finds a part of the image's name only, since a revision shows a digest in place of the tag.
func hasImage(r *runpb.Revision, part string) bool {
	return strings.Contains(settings(r)["image"], part)
}

// isWorse reports whether the revision has a fault that metrics show, and that no other serving revision has.
func (w *world) isWorse(name string, r *runpb.Revision) bool {
	return slices.ContainsFunc([]string{"flaky", "slow"}, func(fault string) bool {
		alike := func(other *runpb.Revision) bool { return other.GetUid() != r.GetUid() && hasImage(other, fault) }
		return hasImage(r, fault) && !slices.ContainsFunc(w.serving(name), alike)
	})
}

// awaitsPromotion reports whether the service's spec keeps any of the traffic from its newest revision.
func (w *world) awaitsPromotion(name string) bool {
	revisions := w.cloud.Revisions(resource(name))
	if !isService(name) || len(revisions) == 0 {
		return false
	}
	newest := revisions[len(revisions)-1]
	return percentOf(w.cloud.Service(resource(name)), newest, newest) < 100
}

// checkBadCanariesGoBack makes sure that an apply that was left in peace has not left a bad revision of its own with a share.
func (h *history) checkBadCanariesGoBack(o outcome, before snapshot) {
	for name := range h.canaries {
		revisions, serving := h.cloud.Revisions(resource(name)), h.serving(name)
		if o.cut || len(revisions) <= before.revisions[name] || len(serving) < 2 {
			continue
		}
		if newest := revisions[len(revisions)-1]; serving[len(serving)-1].GetUid() == newest.GetUid() && h.isWorse(name, newest) {
			h.violated("a bad canary goes back", "%s still has a share", path.Base(newest.GetName()))
		}
	}
}

// checkCanariesOpenNothing makes sure that no service admits anyone new before its promotion, but for the callers on its cycle.
func (h *history) checkCanariesOpenNothing(c config, before snapshot) {
	for _, name := range c.services() {
		isCanary := func(t *runpb.TrafficTarget) bool { return t.GetTag() == "canary" }
		hasTag := slices.ContainsFunc(h.cloud.Service(resource(name)).GetTraffic(), isCanary)
		if !h.awaitsPromotion(name) || len(before.serving[name]) == 0 || !hasTag && h.servesAsConfigured(name, c[name]) {
			continue
		}
		if name == h.overruled && !hasTag { // another tool may have moved the traffic back after the promotion
			continue
		}
		if r, found := h.accessOf(name).beyond([]access{c.withCallersOnCycle(name, before.access[name])}); found && !h.t.Failed() {
			h.violated("access widens only at promotion", "%s admits %+v", name, r)
		}
	}
}
