package simulation

import (
	"maps"
	"slices"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/deploy/plan"
)

// checkAsConfigured makes sure that a resource that runcue calls fine is as the configuration says.
func (h *history) checkAsConfigured(c config, name string) {
	const invariant = "fine means fine"
	want, live := c[name], h.root(name)
	if live.GetTerminalCondition().GetState() != runpb.Condition_CONDITION_SUCCEEDED {
		h.violated(invariant, "%s is %v", name, live.GetTerminalCondition())
		return
	}
	if h.awaitsPromotion(name) && maps.Equal(settings(h.template(name)), want.settings(name)) {
		return // its access and its schedules wait too
	}
	if !maps.Equal(settings(h.template(name)), want.settings(name)) || live.GetLabels()["team"] != want.label ||
		isService(name) && gatesOf(h.cloud.Service(resource(name))) != want.gates || want.count != "" && h.instances().count != want.count {
		h.violated(invariant, "%s is %v", name, live)
	}
	if name == migration && !h.hasRun(want, false) {
		h.violated(invariant, "the last run of %s is %+v", name, h.lastRun())
	}
	h.checkSchedulesAsConfigured(want, name)

	granted := h.members(name)
	for _, member := range c.members(name) {
		if !slices.Contains(granted, member) {
			h.violated(invariant, "%s lacks %s", name, member)
		}
	}
	for _, member := range granted {
		// An account may keep its grant while it cannot be told that it is unused.
		if !slices.Contains(c.members(name), member) && !h.isForeign(name, member) && !strings.HasPrefix(member, "serviceAccount:") {
			h.violated(invariant, "%s still admits %s", name, member)
		}
	}
}

// checkUnchanged holds a plan's "no changes" against the live resources.
func (h *history) checkUnchanged(c command, p *plan.Plan) {
	for _, step := range p.Steps {
		if step.Action == plan.None && !slices.Contains(c.options.SkipRun, step.Key) {
			h.checkAsConfigured(c.config, step.Key)
		}
	}
}

// checkRevisions makes sure that no command has made more than the one revision that it planned.
func (h *history) checkRevisions(outcomes []outcome, before snapshot) {
	planned := map[string]int{}
	for _, o := range outcomes {
		for _, r := range o.results {
			service, _ := before.roots[r.Step.Key].(*runpb.Service)
			copies := o.rollback != nil && service.GetTemplate().GetRevision() != ""
			if r.Step.NewRevision || copies {
				planned[r.Step.Key]++
			}
		}
	}
	for _, name := range h.roster {
		revisions := h.cloud.Revisions(resource(name))
		if h.root(name).GetUid() == before.roots[name].GetUid() {
			revisions = revisions[before.revisions[name]:]
		}
		made := slices.DeleteFunc(revisions, func(r *runpb.Revision) bool { return !strings.HasPrefix(r.GetCreator(), "deployer@") })
		if len(made) > planned[name] {
			h.violated("no revision is doubled", "%s got %d revisions for %d planned", name, len(made), planned[name])
		}
	}
}

// checkDeletions makes sure that each resource that has gone was unwanted.
func (h *history) checkDeletions(outcomes []outcome, before snapshot) {
	const invariant = "prune deletes only what is unwanted"
	for name, was := range before.roots {
		if was.GetUid() == "" || h.root(name).GetUid() == was.GetUid() {
			continue
		}
		drops := func(o outcome) bool {
			_, wanted := o.config[name]
			return o.destroy || o.options.Prune && !wanted
		}
		switch {
		case !slices.ContainsFunc(outcomes, drops):
			h.violated(invariant, "%s was in the configuration", name)
		case len(outcomes) > 1: // the other apply may have changed what protected it
		case strings.Contains(was.GetAnnotations()["runcue-owned"], "preventDelete"):
			h.violated(invariant, "%s was protected", name)
		case h.hasVisibleCaller(name, outcomes[0]):
			h.violated(invariant, "%s is still called", name)
		}
	}
}

// hasVisibleCaller reports whether a resource that runcue could have seen still
// holds the URL. Services that go together on a cycle do not count.
func (h *history) hasVisibleCaller(name string, o outcome) bool {
	for caller, home := range homes {
		configured := func(key string) bool {
			return homes[key] == home || homes[key].project == home.project && h.listsAllRegions && isService(caller)
		}
		deleted := slices.ContainsFunc(o.plan.Steps, func(s *plan.Step) bool { return s.Key == caller && s.Action == plan.Delete })
		if deleted || !slices.ContainsFunc(o.config.names(), configured) {
			continue
		}
		for _, r := range h.running(caller) {
			if envOf(r.GetContainers())["URL_"+name] != "" {
				return true
			}
		}
	}
	return false
}
