package importer

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/convert/document"
	"github.com/runcue/runcue/internal/diag"
)

// What the server is known to fill in where its default varies. A plan keeps
// such a value when it is not declared, so a wrong guess changes nothing live.
const (
	usualConcurrency = 80 // in all or for each CPU, depending on the client
	usualRevisionMax = 100
	usualServiceMax  = 20
)

var (
	// toolKey matches the labels and annotations that deployment tools leave for themselves.
	toolKey = regexp.MustCompile(`^(managed-by|commit-sha|delivery-pipeline-id|release-id|target-id|deployment-tool|managed-by-cnrm|` +
		`(gcb|goog|pipecd-dev)-.*|(skaffold\.dev|deploy\.cloud\.google\.com|kubectl\.kubernetes\.io|cnrm\.cloud\.google\.com)/.*)$`)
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
	s.dropRevisionTags(diags)
	s.dropRollback()
	s.dropRevisionName(diags)
	if len(s.spec.GetTraffic()) > 0 && traffic.RoutingOf(s.spec.GetTraffic()).Split[traffic.Latest] == 0 {
		diags.Notef(document.RuleChanged, s.pos, s.key,
			"traffic is pinned, so a new revision will serve none until you change traffic in the CUE")
	}
	s.dropUsualScaling()
	if s.Live && s.spec.GetBuildConfig() != nil && !s.declared.Declares(fieldpath.Of("buildConfig")) {
		s.spec.BuildConfig = nil
		diags.Notef(document.RuleDropped, s.pos, s.key, "buildConfig belongs to the last source deploy and is left out; runcue keeps it")
	}
	if vpc := s.spec.GetTemplate().GetVpcAccess(); vpc != nil && s.Project != "" && s.Region != "" {
		vpc.Connector = s.scope().FullConnector(vpc.GetConnector())
	}
	s.dropDefaults()
	if s.Live && s.Service.GetTerminalCondition().GetState() == runpb.Condition_CONDITION_FAILED {
		diags.Warnf(ruleFailed, s.pos, s.key, "its last rollout failed, so the CUE holds the settings that failed, and a plan will retry them")
	}
}

// dropDefaults leaves out the server's defaults. Without the project's number the
// service account stays, since it may be the default of another project.
func (s *service) dropDefaults() {
	account := s.spec.GetTemplate().GetServiceAccount()
	meaning.DropDefaults(s.spec, s.scope())
	if account != "" && s.number == "" {
		s.spec.Template.ServiceAccount = account
	}
}

func (s *service) dropToolKeys(diags *diag.List) {
	dropped := map[string]bool{}
	kept := kind.Maps(s.spec)
	for i, found := range kind.Maps(s.Service) {
		for key := range found.Entries {
			ofTool := toolKey.MatchString(key) || cloudDeployKey.MatchString(key) && found.Entries["delivery-pipeline-id"] != ""
			if ofTool && !s.declared.Declares(found.Path.Child(key)) {
				delete(kept[i].Entries, key)
			}
			_, stays := kept[i].Entries[key]
			if !stays && key != meaning.FleetLabel && key != meaning.RecordAnnotation && !strings.HasPrefix(key, meaning.ClientNamespace) {
				dropped[key] = true
			}
		}
	}
	if len(dropped) > 0 {
		diags.Notef(document.RuleDropped, s.pos, s.key, "left out other tools' labels and annotations, which runcue keeps on a live service: %s",
			strings.Join(slices.Sorted(maps.Keys(dropped)), ", "))
	}
}

// dropRevisionTags leaves out the tags that a pipeline gives the revisions that it makes, and moves at will.
func (s *service) dropRevisionTags(diags *diag.List) {
	var tags []string
	for _, t := range s.spec.GetTraffic() {
		if s.observed() && t.GetRevision() != "" && t.GetTag() != "" && !slices.Contains(s.declared.Tags, t.GetTag()) {
			tags = append(tags, t.GetTag())
			t.Tag = ""
		}
	}
	if len(tags) > 0 {
		s.spec.Traffic = slices.DeleteFunc(s.spec.Traffic, func(t *runpb.TrafficTarget) bool { return t.GetPercent() == 0 && t.GetTag() == "" })
		diags.Notef(document.RuleDropped, s.find(tags[0]), s.key,
			"left out the tags of single revisions, which runcue keeps on a live service: %s", strings.Join(tags, ", "))
	}
}

// dropRollback leaves out the split that a rollback made, since the service's record keeps it.
func (s *service) dropRollback() {
	if s.declared.Pin != "" {
		routing := traffic.RoutingOf(s.spec.GetTraffic())
		routing.Split = traffic.RoutingOf(nil).Split
		s.spec.Traffic = routing.Targets()
	}
}

// dropRevisionName sends the traffic of a file's named revision to the latest one, since runcue lets Cloud Run name revisions.
func (s *service) dropRevisionName(diags *diag.List) {
	name := s.Service.GetTemplate().GetRevision()
	if name == "" || s.Live {
		return
	}
	rule, outcome := document.RuleDropped, ""
	for i, t := range s.spec.GetTraffic() {
		if t.GetRevision() == name {
			s.spec.Traffic[i] = traffic.Target(traffic.Latest, t.GetPercent(), t.GetTag())
			rule, outcome = document.RuleChanged, ", and the traffic to it goes to the latest revision (LATEST)"
		}
	}
	diags.Notef(rule, s.find(name), s.key, "the revision name %s is left out%s", name, outcome)
}

func (s *service) dropUsualScaling() {
	if !s.observed() {
		return // In a hand-written file each value is a choice.
	}
	t := s.spec.GetTemplate()
	cpus, concurrency := meaning.TotalCPU(t)/meaning.OneCPU, int64(t.GetMaxInstanceRequestConcurrency())
	usual := cpus > 0 && (concurrency == usualConcurrency || concurrency == usualConcurrency*cpus)
	if usual && !s.declared.Declares(kind.Service.WorkloadPath("maxInstanceRequestConcurrency")) {
		t.MaxInstanceRequestConcurrency = 0
	}
	revisionMax := kind.Service.WorkloadPath("scaling", "maxInstanceCount")
	if t.GetScaling().GetMaxInstanceCount() == usualRevisionMax && !s.declared.Declares(revisionMax) {
		t.Scaling.MaxInstanceCount = 0
	}
	if s.spec.GetScaling().GetMaxInstanceCount() == usualServiceMax && !s.declared.Declares(fieldpath.Of("scaling.maxInstanceCount")) {
		s.spec.Scaling.MaxInstanceCount = 0
	}
}
