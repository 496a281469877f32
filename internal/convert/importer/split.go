package importer

import (
	"slices"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/convert/document"
	"github.com/runcue/runcue/internal/deploy/rollout"
	"github.com/runcue/runcue/internal/diag"
)

// tidySplit reduces a service's traffic, or a pool's instance splits, to what a user would have declared.
func (s *resource) tidySplit(diags *diag.List) {
	targets := s.withoutRollout(traffic.TargetsOf(s.spec), diags)
	targets = s.withoutRevisionTags(targets, diags)
	s.dropRevisionName(targets, diags)
	traffic.SetTargets(s.spec, targets)
	switch {
	case traffic.RoutingOf(targets).Split[traffic.Latest] > 0:
	case s.Kind == kind.Service:
		diags.Notef(document.RuleChanged, s.pos, s.key,
			"traffic is pinned, so a new revision will serve none until you change traffic in the CUE")
	default:
		diags.Notef(document.RuleChanged, s.pos, s.key,
			"the instances are pinned, so a new revision will get none until you change instanceSplits in the CUE")
	}
}

// withoutRollout omits the split and the tag of a canary or a rollback, because the resource's record keeps track of them.
func (s *resource) withoutRollout(targets []*runpb.TrafficTarget, diags *diag.List) []*runpb.TrafficTarget {
	state, routing := s.declared.Rollout, traffic.RoutingOf(targets)
	if state.Split == nil && state.Tag == "" {
		return targets
	}
	delete(routing.Tags, state.Tag)
	switch {
	case state.Split == nil: // another client has changed the split
		return routing.Targets()
	case state.Candidate != nil:
		diags.Notef(document.RuleChanged, s.pos, s.key,
			"the template is a canary's, whose split and tag are left out; declare `canary` again, or it is promoted without steps")
	case state.Deployed().Outcome == rollout.FailedCanary:
		diags.Notef(document.RuleChanged, s.pos, s.key,
			"the template has failed its canary, and %s serves instead; that split is left out, and apply waits for another template", state.Stable)
	case state.Deployed().Outcome.IsBad():
		diags.Notef(document.RuleChanged, s.pos, s.key,
			"the template was rolled back, and %s serves instead; that split is left out, and apply waits for a fix", state.Stable)
	}
	routing.Split = traffic.RoutingOf(nil).Split
	return routing.Targets()
}

// withoutRevisionTags omits undeclared tags on specific revisions.
// A deployment pipeline typically creates such tags and moves them freely.
func (s *resource) withoutRevisionTags(targets []*runpb.TrafficTarget, diags *diag.List) []*runpb.TrafficTarget {
	var tags []string
	for _, t := range targets {
		if s.observed() && t.GetRevision() != "" && t.GetTag() != "" && !slices.Contains(s.declared.Tags, t.GetTag()) {
			tags = append(tags, t.GetTag())
			t.Tag = ""
		}
	}
	if len(tags) == 0 {
		return targets
	}
	diags.Notef(document.RuleDropped, s.find(tags[0]), s.key,
		"left out the tags of single revisions, which runcue keeps on a live service: %s", strings.Join(tags, ", "))
	return slices.DeleteFunc(targets, func(t *runpb.TrafficTarget) bool { return t.GetPercent() == 0 && t.GetTag() == "" })
}

// dropRevisionName redirects traffic from the revision that the file's template names to the latest revision, because
// runcue lets Cloud Run name revisions.
func (s *resource) dropRevisionName(targets []*runpb.TrafficTarget, diags *diag.List) {
	name := kind.RevisionName(s.Root)
	if name == "" || s.Live {
		return
	}
	share := "the traffic to it"
	if s.Kind == kind.WorkerPool {
		share = "its share of the instances"
	}
	rule, outcome := document.RuleDropped, ""
	for i, t := range targets {
		if t.GetRevision() == name {
			targets[i] = traffic.Target(traffic.Latest, t.GetPercent(), t.GetTag())
			rule, outcome = document.RuleChanged, ", and "+share+" goes to the latest revision (LATEST)"
		}
	}
	diags.Notef(rule, s.find(name), s.key, "the revision name %s is left out%s", name, outcome)
}
