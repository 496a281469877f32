package simulation

import (
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/deploy/apply"
	"github.com/runcue/runcue/internal/deploy/plan"
)

// This file checks the rules of rollouts against a log of its own, and never against runcue's record.

// settings gives all in which the workloads of a history can differ.
func settings(r workload) map[string]string {
	all := envOf(r.GetContainers())
	all["image"], all["account"] = r.GetContainers()[0].GetImage(), r.GetServiceAccount()
	return all
}

// A servedLog holds what the revisions of the services have done, and what people have found wrong with them.
type servedLog struct {
	mu sync.Mutex
	// revisions is keyed by uid, since a service that is made again has the same names.
	revisions map[string]*servedRevision
	faults    []fault
	// lastWhole holds the revision of each service that last had all its traffic.
	lastWhole map[string]string
	// pausedByUser holds the services on which someone has asked for a pause, until the latest revision serves again.
	pausedByUser map[string]bool
}

type servedRevision struct {
	// settings has the image as it was sent.
	settings map[string]string
	percent  int32
	// hadAll is set once it has been sent all the traffic. unwanted is set once it has failed its canary or been rolled back.
	hadAll, unwanted bool
	// overruled is set once another tool has given it traffic. runcue may still count it as bad.
	overruled bool
}

// A fault is something that a user has seen to be bad. A revision has it if it has all these settings.
type fault struct {
	service, uid string
	settings     map[string]string
	// ranWith is set for the fault of a setting, which no longer counts once another image has served.
	ranWith string
	// isWhole is set if the fault is a failed canary's whole template. A template with an extra setting is different, and may be tried.
	isWhole bool
}

func (f fault) isIn(r *servedRevision) bool {
	if f.isWhole {
		return maps.Equal(f.settings, r.settings)
	}
	for key, value := range f.settings {
		if r.settings[key] != value {
			return false
		}
	}
	return true
}

// noteTraffic brings the log up to date, and checks each share that runcue has increased since the last look.
func (h *history) noteTraffic(m mover) {
	h.checkShares(m)
	h.served.mu.Lock()
	defer h.served.mu.Unlock()
	for _, name := range h.roster {
		if isService(name) {
			h.noteTrafficOf(name, m)
		}
	}
}

func (h *history) noteTrafficOf(name string, m mover) {
	revisions := h.cloud.Revisions(resource(name)) // first, since a write may land between the two reads
	live := h.cloud.Service(resource(name))
	for _, r := range revisions {
		if h.served.revisions[r.GetUid()] == nil { // the log sees every write, so this is the template's revision
			h.served.revisions[r.GetUid()] = &servedRevision{settings: settings(live.GetTemplate())}
		}
		logged, percent := h.served.revisions[r.GetUid()], percentOf(live, r, revisions[len(revisions)-1])
		if r.GetName() == live.GetLatestReadyRevision() { // until a newer one has started, "latest" may mean this one
			percent = max(percent, percentOf(live, r, r))
		}
		if percent > logged.percent {
			h.noteLargerShare(name, r, m)
		}
		logged.percent, logged.hadAll = percent, logged.hadAll || percent == 100
	}
	if serving := h.serving(name); len(serving) == 1 {
		h.served.lastWhole[name] = path.Base(serving[0].GetName())
		image := h.served.revisions[serving[0].GetUid()].settings["image"]
		h.served.forget(func(f fault) bool { return f.uid == live.GetUid() && f.ranWith != "" && f.ranWith != image })
	}
}

func (l *servedLog) forget(which func(fault) bool) { l.faults = slices.DeleteFunc(l.faults, which) }

// noteLargerShare checks a revision that has got more traffic.
func (h *history) noteLargerShare(name string, r *runpb.Revision, m mover) {
	logged, uid := h.served.revisions[r.GetUid()], h.root(name).GetUid()
	hasFault := func(f fault) bool { return f.uid == uid && f.isIn(logged) }
	asked := slices.ContainsFunc(h.shares.current(), func(c command) bool { return c.asksForRejected(name) })
	onlyRollbacks := !slices.ContainsFunc(h.shares.current(), func(c command) bool { return c.rollback == nil })
	stillServes := slices.ContainsFunc(h.serving(name), func(s *runpb.Revision) bool { return s.GetUid() == r.GetUid() }) && logged.hadAll
	switch {
	case m == byOutsider || asked:
		logged.unwanted, logged.overruled = false, logged.overruled || m == byOutsider
		h.served.forget(hasFault)
	case stillServes:
	case logged.unwanted, slices.ContainsFunc(h.served.faults, hasFault):
		h.violated("rejected code gets no traffic", "%s has %v", path.Base(r.GetName()), logged.settings)
	case onlyRollbacks && !logged.hadAll && strings.HasPrefix(r.GetCreator(), "deployer@") && logged.percent == 0:
		h.violated("a rollback goes to what has served", "%s has not", path.Base(r.GetName()))
	}
}

// asksForRejected reports whether the command explicitly allows what was rejected on the service.
func (c command) asksForRejected(name string) bool {
	overrules := c.rollback != nil && (c.rollback.Release || c.rollback.To != "") && slices.Contains(c.only, name)
	return overrules || slices.Contains(c.options.AllowRejected, name)
}

// noteCommands notes what the users of an episode are about to ask for.
func (h *history) noteCommands(commands []command) {
	h.shares.expect(commands)
	h.served.mu.Lock()
	defer h.served.mu.Unlock()
	for _, name := range h.roster {
		h.served.pausedByUser[name] = h.served.pausedByUser[name] && h.awaitsPromotion(name)
		for _, c := range commands {
			if c.options.NoTraffic || c.promotion != nil && c.promotion.percent != nil {
				h.served.pausedByUser[name] = true
			}
			if c.asksForRejected(name) {
				h.served.forget(func(f fault) bool { return f.service == name })
			}
		}
	}
}

// noteFaults adds to the log what a command that ran alone has told its user: that a canary has failed, or that a rollback has worked.
func (h *history) noteFaults(o outcome, before snapshot) {
	h.served.mu.Lock()
	defer h.served.mu.Unlock()
	for _, r := range o.results {
		name := r.Step.Key
		switch revisions := h.cloud.Revisions(resource(name)); {
		case !isService(name):
		case strings.HasPrefix(r.Error, "its canary has failed") && strings.Contains(r.Error, "all traffic is on"):
			failed := h.served.revisions[revisions[len(revisions)-1].GetUid()]
			failed.unwanted = true
			h.addFault(name, fault{settings: failed.settings, isWhole: true})
		case o.rollback != nil && !o.rollback.Release && r.Outcome == apply.Done:
			h.noteRolledBack(name, before.serving[name])
		}
	}
}

// noteRolledBack blames what the scenario has made bad, if that is known. Otherwise it blames a new image, or else the whole revision.
func (h *history) noteRolledBack(name string, servedBefore []*runpb.Revision) {
	serving := h.serving(name)
	good := h.served.revisions[serving[0].GetUid()]
	for _, r := range servedBefore {
		left := h.served.revisions[r.GetUid()]
		isNewer := r.GetCreateTime().AsTime().After(serving[len(serving)-1].GetCreateTime().AsTime())
		if !isNewer {
			continue
		}
		left.unwanted = true
		image, mode := left.settings["image"], left.settings["MODE"]
		switch {
		case image != good.settings["image"]:
			h.addFault(name, fault{settings: map[string]string{"image": image}})
		case strings.HasPrefix(mode, badMode) && mode != good.settings["MODE"]:
			h.addFault(name, fault{settings: map[string]string{"MODE": mode}, ranWith: image})
		default:
			h.addFault(name, fault{settings: left.settings, ranWith: image})
		}
	}
}

// addFault leaves out a fault that a serving revision has too, since that cannot be what went wrong.
func (h *history) addFault(name string, f fault) {
	if !slices.ContainsFunc(h.serving(name), func(r *runpb.Revision) bool { return f.isIn(h.served.revisions[r.GetUid()]) }) {
		f.service, f.uid = name, h.root(name).GetUid()
		h.served.faults = append(h.served.faults, f)
	}
}

// servesAsConfigured reports whether a revision with the spec's settings has a share.
func (h *history) servesAsConfigured(name string, s spec) bool {
	h.served.mu.Lock()
	defer h.served.mu.Unlock()
	return slices.ContainsFunc(h.serving(name), func(r *runpb.Revision) bool {
		logged := h.served.revisions[r.GetUid()]
		return logged != nil && maps.Equal(logged.settings, s.settings(name))
	})
}

// checkDeployedVersionsServe looks at an apply that ran alone.
func (h *history) checkDeployedVersionsServe(o outcome) {
	excused := func(name string) bool {
		return h.served.pausedByUser[name] || len(o.only) > 0 && !slices.Contains(o.only, name) || h.servesAsConfigured(name, o.config[name])
	}
	for _, r := range o.results {
		name := r.Step.Key
		if r.Outcome != apply.Done || r.Step.Action == plan.Delete || !r.Step.NewRevision {
			continue
		}
		if isService(name) && !h.servesAsConfigured(name, o.config[name]) {
			h.violated("done means that the new version serves", "%s does not", name)
		}
		for _, callee := range o.config[name].calls {
			if !o.config.reaches(callee, name) && !excused(callee) {
				h.violated("no dependant is deployed against a version that does not serve", "%s calls %s", name, callee)
			}
		}
	}
}

// checkMessagesNameAWayOut looks at the results of any command. converge follows such advice.
func (h *history) checkMessagesNameAWayOut(o outcome) {
	for _, r := range o.results {
		isStuck := r.Outcome == apply.Held && !r.OK() || strings.HasPrefix(r.Error, "blocked") && o.promotion == nil
		if isStuck && !strings.Contains(r.Error, `"runcue `) && !strings.Contains(r.Error, "--allow-rejected ") {
			h.violated("there is always a way out", "%s: %s", r.Step.Key, r.Error)
		}
	}
}

// checkRollbackWorks looks at a rollback of one service that ran alone, and was approved.
func (h *history) checkRollbackWorks(o outcome) {
	// A revision that never had traffic may turn out not to start.
	name := o.only[0]
	wasIdle := func(r *runpb.Revision) bool { return !isReady(r) && slices.Contains(h.idle[name], r.GetName()) }
	if o.plan != nil && !o.cut && !o.rollback.Release && !o.succeeded() && !slices.ContainsFunc(h.cloud.Revisions(resource(name)), wasIdle) {
		h.violated("a rollback works", "%s: %s", name, o.results[0].Error)
	}
}

// idleRevisions returns, for each service, the revisions that are ready without ever having been started.
func (w *world) idleRevisions() map[string][]string {
	idle := map[string][]string{}
	for name := range homes {
		for _, r := range w.cloud.Revisions(resource(name)) {
			if r.GetConditions()[0].GetRevisionReason() == runpb.Condition_RETIRED {
				idle[name] = append(idle[name], r.GetName())
			}
		}
	}
	return idle
}
