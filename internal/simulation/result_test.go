package simulation

import (
	"maps"
	"slices"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/deploy/plan"
)

// checkAsConfigured makes sure that a service that runcue calls fine is as the configuration says.
func (h *history) checkAsConfigured(c config, name string) {
	const invariant = "fine means fine"
	want, live := c[name], h.cloud.Service(resource(name))
	if live.GetTerminalCondition().GetState() != runpb.Condition_CONDITION_SUCCEEDED {
		h.violated(invariant, "%s is %v", name, live.GetTerminalCondition())
		return
	}
	env := map[string]string{"MODE": want.mode}
	for _, callee := range want.calls {
		env["URL_"+callee] = urlOf(callee)
	}
	template := live.GetTemplate()
	if template.GetContainers()[0].GetImage() != want.image || !maps.Equal(envOf(template.GetContainers()), env) ||
		template.GetServiceAccount() != want.account || gatesOf(live) != want.gates {
		h.violated(invariant, "%s is %v", name, live)
	}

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

// checkUnchanged holds a plan's "no changes" against the live services.
func (h *history) checkUnchanged(c config, p *plan.Plan) {
	for _, step := range p.Steps {
		if step.Action == plan.None {
			h.checkAsConfigured(c, step.Key)
		}
	}
}

// checkRevisions makes sure that no command has made more than the one revision that it planned.
func (h *history) checkRevisions(outcomes []outcome, before snapshot) {
	planned := map[string]int{}
	for _, o := range outcomes {
		for _, r := range o.results {
			copies := o.rollback != nil && before.services[r.Step.Key].GetTemplate().GetRevision() != ""
			if r.Step.NewRevision || copies {
				planned[r.Step.Key]++
			}
		}
	}
	for name := range homes {
		revisions := h.cloud.Revisions(resource(name))
		if h.cloud.Service(resource(name)).GetUid() == before.services[name].GetUid() {
			revisions = revisions[before.revisions[name]:]
		}
		made := slices.DeleteFunc(revisions, func(r *runpb.Revision) bool { return !strings.HasPrefix(r.GetCreator(), "deployer@") })
		if len(made) > planned[name] {
			h.violated("no revision is doubled", "%s got %d revisions for %d planned", name, len(made), planned[name])
		}
	}
}

// checkDeletions makes sure that each service that has gone was unwanted.
func (h *history) checkDeletions(outcomes []outcome, before snapshot) {
	const invariant = "prune deletes only what is unwanted"
	for name, was := range before.services {
		if was == nil || h.cloud.Service(resource(name)).GetUid() == was.GetUid() {
			continue
		}
		drops := func(o outcome) bool {
			_, wanted := o.config[name]
			return o.options.Prune && !wanted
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

// hasVisibleCaller reports whether a service that runcue could have seen still
// holds the URL. Services that go together on a cycle do not count.
func (h *history) hasVisibleCaller(name string, o outcome) bool {
	for caller, home := range homes {
		configured := func(key string) bool {
			return homes[key] == home || homes[key].project == home.project && h.listsAllRegions
		}
		deleted := slices.ContainsFunc(o.plan.Steps, func(s *plan.Step) bool { return s.Key == caller && s.Action == plan.Delete })
		if deleted || !slices.ContainsFunc(o.config.names(), configured) {
			continue
		}
		for _, r := range h.routed(resource(caller), func(*runpb.TrafficTargetStatus) bool { return true }) {
			if envOf(r.GetContainers())["URL_"+name] != "" {
				return true
			}
		}
	}
	return false
}
