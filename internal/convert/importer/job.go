package importer

import (
	"cmp"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/convert/document"
	"github.com/runcue/runcue/internal/diag"
)

// runOn returns the runOn with which runcue last deployed the job, or "".
func (s *resource) runOn() fleet.RunOn {
	switch {
	case s.Kind != kind.Job || s.declared.Run == nil:
		return ""
	case s.declared.Run.Once:
		return fleet.OnCreate
	}
	return fleet.OnChange
}

// noteTokens adds a note if another tool's execution token is omitted from the import.
func (s *resource) noteTokens(diags *diag.List) {
	job := kind.AsJob(s.Root)
	if token := cmp.Or(job.GetStartExecutionToken(), job.GetRunExecutionToken()); token != "" && s.runOn() == "" {
		diags.Notef(document.RuleDropped, s.find(token), s.key,
			`the execution token is left out, so no apply runs the job; to run it once for each change, add runOn: "change"`)
	}
}

// keepRetries adjusts the maxRetries of a job with runOn. For such a job the default is 0, and not the server's default.
func (s *resource) keepRetries() {
	task := kind.AsJob(s.spec).GetTemplate().GetTemplate()
	switch {
	case task == nil:
	case task.Retries == nil: // it was dropped as the server's default
		task.Retries = &runpb.TaskTemplate_MaxRetries{MaxRetries: kind.AsJob(s.Root).GetTemplate().GetTemplate().GetMaxRetries()}
	case task.GetMaxRetries() == 0:
		task.Retries = nil
	}
}
