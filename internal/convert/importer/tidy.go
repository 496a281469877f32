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
	"github.com/runcue/runcue/internal/convert/document"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/diag"
)

// The values that the server usually fills in for fields whose default varies.
// A plan keeps the live value of such a field while it is undeclared, so a wrong guess changes nothing.
const (
	usualConcurrency = 80 // in total or per CPU, depending on the client
	usualRevisionMax = 100
	usualServiceMax  = 20
)

var (
	// toolKey matches the labels and annotations that deployment tools add for their own use.
	toolKey = regexp.MustCompile(`^(managed-by|commit-sha|delivery-pipeline-id|release-id|target-id|deployment-tool|managed-by-cnrm|` +
		`(gcb|goog|pipecd-dev)-.*|(skaffold\.dev|deploy\.cloud\.google\.com|kubectl\.kubernetes\.io|cnrm\.cloud\.google\.com)/.*)$`)
	// cloudDeployKey matches generic keys that count as a tool's only if Cloud Deploy's other labels are present.
	cloudDeployKey = regexp.MustCompile(`^(project-id|location)$`)
)

func (s *resource) scope() meaning.Scope {
	return meaning.Scope{Project: s.Project, Number: s.number, Region: s.Region}
}

// tidy sets the spec to what a user would have declared.
func (s *resource) tidy(diags *diag.List) {
	s.spec = meaning.Spec(s.Root)
	s.dropToolKeys(diags)
	s.noteNonce(diags)
	if s.Kind.HasRevisions() {
		s.tidySplit(diags)
	}
	if vpc := kind.WorkloadOf(s.spec).GetVpcAccess(); vpc != nil && s.Project != "" && s.Region != "" {
		vpc.Connector = s.scope().FullConnector(vpc.GetConnector())
	}
	switch spec := s.spec.(type) {
	case *runpb.Service:
		s.dropUsualScaling(spec)
		s.dropBuildConfig(spec, diags)
	case *runpb.Job:
		s.noteTokens(diags)
	case *runpb.WorkerPool:
		s.dropAutoscaledCount(spec, diags)
	}
	s.dropChosenLimits()
	s.dropDefaults()
	if s.runOn() != "" {
		s.keepRetries()
	}
	if s.Live && s.Root.GetTerminalCondition().GetState() == runpb.Condition_CONDITION_FAILED {
		diags.Warnf(ruleFailed, s.pos, s.key, "its last rollout failed, so the CUE has the settings that failed, and a plan will retry them")
	}
}

// dropChosenLimits omits the limits that the server chose in a workload with several containers.
// Only runcue's record can distinguish them from declared limits. A plan keeps the live values.
func (s *resource) dropChosenLimits() {
	containers := kind.WorkloadOf(s.spec).GetContainers()
	if s.declared.Origin != record.Intact || len(containers) < 2 {
		return
	}
	for i, c := range containers {
		for _, limit := range []string{"cpu", "memory"} {
			if !s.declared.Declares(s.Kind.ContainerPath(kind.Segment(c, i), "resources", "limits", limit)) {
				delete(c.GetResources().GetLimits(), limit)
			}
		}
	}
}

// dropDefaults omits the server's defaults. If the project number is unknown, it keeps the service account, which may
// be another project's default account. It drops the account anyway if runcue's record shows that it was not declared.
func (s *resource) dropDefaults() {
	account := kind.WorkloadOf(s.spec).GetServiceAccount()
	meaning.DropDefaults(s.spec, s.scope())
	undeclared := s.declared.Origin == record.Intact && !s.declared.Declares(s.Kind.WorkloadPath("serviceAccount"))
	if account != "" && s.number == "" && !undeclared {
		kind.SetText(kind.WorkloadOf(s.spec), "serviceAccount", account)
	}
}

func (s *resource) dropToolKeys(diags *diag.List) {
	dropped := map[string]bool{}
	kept := kind.Maps(s.spec)
	for i, found := range kind.Maps(s.Root) {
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
		diags.Notef(document.RuleDropped, s.pos, s.key, "left out other tools' labels and annotations, which runcue keeps on a live %s: %s",
			s.Kind.Noun, strings.Join(slices.Sorted(maps.Keys(dropped)), ", "))
	}
}

// noteNonce adds a note about the dropped nonce label of a job or a pool, where it could be mistaken for a setting.
// Nearly every service has the label, so services get no note.
func (s *resource) noteNonce(diags *diag.List) {
	for _, labels := range kind.Labels(s.Root) {
		if nonce := labels.Entries[meaning.ClientNamespace+"nonce"]; nonce != "" && s.Kind != kind.Service {
			diags.Notef(document.RuleDropped, s.find(nonce), s.key, "left out the nonce, a label with which gcloud forces a change")
		}
	}
}

func (s *resource) dropBuildConfig(spec *runpb.Service, diags *diag.List) {
	if s.Live && spec.GetBuildConfig() != nil && !s.declared.Declares(fieldpath.Of("buildConfig")) {
		spec.BuildConfig = nil
		diags.Notef(document.RuleDropped, s.pos, s.key, "buildConfig belongs to the last source deploy and is left out; runcue keeps it")
	}
}

func (s *resource) dropUsualScaling(spec *runpb.Service) {
	if !s.observed() {
		return // in a hand-written file, every value is deliberate
	}
	t := spec.GetTemplate()
	cpus, concurrency := meaning.TotalCPU(t)/meaning.OneCPU, int64(t.GetMaxInstanceRequestConcurrency())
	usual := cpus > 0 && (concurrency == usualConcurrency || concurrency == usualConcurrency*cpus)
	if usual && !s.declared.Declares(kind.Service.WorkloadPath("maxInstanceRequestConcurrency")) {
		t.MaxInstanceRequestConcurrency = 0
	}
	revisionMax := kind.Service.WorkloadPath("scaling", "maxInstanceCount")
	if t.GetScaling().GetMaxInstanceCount() == usualRevisionMax && !s.declared.Declares(revisionMax) {
		t.Scaling.MaxInstanceCount = 0
	}
	if spec.GetScaling().GetMaxInstanceCount() == usualServiceMax && !s.declared.Declares(fieldpath.Of("scaling.maxInstanceCount")) {
		spec.Scaling.MaxInstanceCount = 0
	}
}
