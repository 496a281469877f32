package importer

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/document"
	"github.com/runcue/runcue/internal/meaning"
)

// What the server is known to fill in where its default varies. A plan keeps
// such a value when it is not declared, so a wrong guess changes nothing live.
const (
	usualConcurrency = 80 // at 1 CPU
	usualRevisionMax = 100
	usualServiceMax  = 20
)

var (
	// toolKey matches the labels and annotations that deployment tools leave for themselves.
	toolKey = regexp.MustCompile(`^(managed-by|commit-sha|delivery-pipeline-id|release-id|target-id|deployment-tool|(gcb|goog|pipecd-dev)-.*|` +
		`(skaffold\.dev|deploy\.cloud\.google\.com|kubectl\.kubernetes\.io|cnrm\.cloud\.google\.com)/.*|managed-by-cnrm)$`)
	// cloudDeployKey matches those that are a tool's only beside Cloud Deploy's other labels.
	cloudDeployKey = regexp.MustCompile(`^(project-id|location)$`)
)

func (s *service) scope() meaning.Scope {
	return meaning.Scope{Project: s.Project, Number: s.number, Region: s.Region}
}

// tidy sets the spec to what a person would have declared.
func (s *service) tidy(diags *diag.List) {
	s.spec = meaning.Spec(s.Service)
	s.dropToolKeys(diags)
	s.tidyTraffic(diags)
	s.dropUsualScaling()
	if s.Live && s.spec.GetBuildConfig() != nil {
		s.spec.BuildConfig = nil
		diags.Notef(document.RuleDropped, s.pos, s.key, "buildConfig belongs to the last source deploy and is left out; runcue keeps it")
	}
	if vpc := s.spec.GetTemplate().GetVpcAccess(); vpc != nil && s.Project != "" && s.Region != "" {
		vpc.Connector = s.scope().FullConnector(vpc.GetConnector())
	}
	meaning.DropDefaults(s.spec, s.scope())
}

func (s *service) dropToolKeys(diags *diag.List) {
	keyed := func(svc *runpb.Service) []map[string]string {
		return []map[string]string{svc.GetLabels(), svc.GetAnnotations(), svc.GetTemplate().GetLabels(), svc.GetTemplate().GetAnnotations()}
	}
	dropped := map[string]bool{}
	for i, found := range keyed(s.Service) {
		kept := keyed(s.spec)[i]
		for key := range found {
			if toolKey.MatchString(key) || cloudDeployKey.MatchString(key) && found["delivery-pipeline-id"] != "" {
				delete(kept, key)
			}
			_, stays := kept[key]
			if !stays && key != meaning.FleetLabel && key != meaning.RecordAnnotation && !strings.HasPrefix(key, "client.knative.dev/") {
				dropped[key] = true
			}
		}
	}
	if len(dropped) > 0 {
		diags.Notef(document.RuleDropped, s.pos, s.key, "left out other tools' labels and annotations, which runcue keeps on a live service: %s",
			strings.Join(slices.Sorted(maps.Keys(dropped)), ", "))
	}
}

func (s *service) tidyTraffic(diags *diag.List) {
	// A pipeline tags the revisions that it makes, and moves the tags at will.
	var tags []string
	for _, t := range s.spec.GetTraffic() {
		if s.observed() && t.GetRevision() != "" && t.GetTag() != "" {
			tags, t.Tag = append(tags, t.GetTag()), ""
		}
	}
	if len(tags) > 0 {
		s.spec.Traffic = slices.DeleteFunc(s.spec.Traffic, func(t *runpb.TrafficTarget) bool { return t.GetPercent() == 0 && t.GetTag() == "" })
		diags.Notef(document.RuleDropped, s.find(tags[0]), s.key, "left out the tags of single revisions, which runcue keeps on a live service: %s", strings.Join(tags, ", "))
	}

	// runcue lets Cloud Run name revisions, so the template's own can only be reached as the latest.
	own := s.Service.GetTemplate().GetRevision()
	if own != "" && !s.Live {
		rule, outcome := document.RuleDropped, ""
		for i, t := range s.spec.GetTraffic() {
			if t.GetRevision() == own {
				s.spec.Traffic[i] = meaning.Target(meaning.Latest, t.GetPercent(), t.GetTag())
				rule, outcome = document.RuleChanged, ", and the traffic to it goes to the latest revision (LATEST)"
			}
		}
		diags.Notef(rule, s.find(own), s.key, "the revision name %s is left out%s", own, outcome)
	}
	if len(s.spec.GetTraffic()) > 0 && meaning.RoutingOf(s.spec.GetTraffic()).Split[meaning.Latest] == 0 {
		diags.Notef(document.RuleChanged, s.pos, s.key, "traffic is pinned, so a new revision will serve none until you change traffic in the CUE")
	}
}

func (s *service) dropUsualScaling() {
	t := s.spec.GetTemplate()
	if len(t.GetContainers()) == 1 && t.GetMaxInstanceRequestConcurrency() == usualConcurrency {
		if cpu, given := meaning.Milli(t.GetContainers()[0].GetResources().GetLimits()["cpu"]); !given || cpu == 1000 {
			t.MaxInstanceRequestConcurrency = 0
		}
	}
	// A maximum in a hand-written file is a choice, whatever its value.
	if s.observed() && t.GetScaling().GetMaxInstanceCount() == usualRevisionMax {
		t.Scaling.MaxInstanceCount = 0
	}
	if s.observed() && s.spec.GetScaling().GetMaxInstanceCount() == usualServiceMax {
		s.spec.Scaling.MaxInstanceCount = 0
	}
}

// nameFleet carries over the fleet label of services that runcue has deployed.
func (f *Fleet) nameFleet(diags *diag.List) {
	labelOf := func(s *service) string { return s.Service.GetLabels()[meaning.FleetLabel] }
	name := commonest(f.services, labelOf)
	if name != "" {
		f.header.Put(document.Text(name), "fleet")
	}
	for _, s := range f.services {
		if other := labelOf(s); other != "" && other != name {
			diags.Warnf(rulePlace, s.pos, s.key, "belongs to the fleet %q, not %q; import it apart with --only, or apply with --take-over", other, name)
		}
	}
}
