package emulator

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"
)

var jobs = &kind{
	noun:       "Job",
	collection: "jobs",
	field:      "job",
	idForm:     regexp.MustCompile(`^[a-z]([a-z0-9-]{0,61}[a-z0-9])?$`),
	idRule:     "only lowercase, digits, and hyphens; must begin with letter, cannot end with hyphen. Must be no longer than 63 characters.",
	regional:   true,
	newController: func(e *Emulator, r *resource) controller {
		return &job{emulator: e, resource: r}
	},
}

func jobMethods() []*method {
	lifecycle := jobs.lifecycleMethods(handlers{
		get:    locked(getResource[*runpb.GetJobRequest]),
		list:   locked((*Emulator).listJobs),
		create: locked((*Emulator).createJob),
		update: locked((*Emulator).updateJob),
		delete: locked((*Emulator).deleteJob),
	})
	run := jobs.servedBy(jobs.server(), []*method{{
		name: "RunJob", route: "POST /v2/" + jobs.shape() + ":run", nameField: "name",
		permission: jobs.permission("run"), callType: writeCall, handler: locked((*Emulator).runJob),
	}})
	return slices.Concat(lifecycle, run, jobs.policyMethods())
}

func (e *Emulator) listJobs(call *Call, request *runpb.ListJobsRequest) (*runpb.ListJobsResponse, error) {
	page, token, err := list[*runpb.Job](e, jobs, call, request)
	if err != nil {
		return nil, err
	}
	return &runpb.ListJobsResponse{Jobs: page, NextPageToken: token}, nil
}

func (e *Emulator) createJob(call *Call, request *runpb.CreateJobRequest) (*longrunningpb.Operation, error) {
	id := request.GetJobId()
	if id == "" {
		id = "job-" + uuid(fmt.Sprint("job ", e.operationCount))[:8]
		call.Resource += id
	}
	return e.create(jobs, id, e.jobWrite(call, request.GetJob(), request.GetValidateOnly()))
}

func (e *Emulator) updateJob(call *Call, request *runpb.UpdateJobRequest) (*longrunningpb.Operation, error) {
	w := e.jobWrite(call, request.GetJob(), request.GetValidateOnly())
	w.allowMissing = request.GetAllowMissing()
	return e.update(jobs, w)
}

func (e *Emulator) jobWrite(call *Call, sent *runpb.Job, validateOnly bool) write {
	return write{call: call, sent: sent, validateOnly: validateOnly, endsEmpty: tokenOf(sent) != "" && e.config.has(EmptyTokenOperation)}
}

// deleteJob ignores the etag, because the real API does not check it.
func (e *Emulator) deleteJob(_ *Call, request *runpb.DeleteJobRequest) (*longrunningpb.Operation, error) {
	return e.delete(jobs, &runpb.DeleteJobRequest{Name: request.GetName(), ValidateOnly: request.GetValidateOnly()})
}

// findJob returns the controller of a job that is not being deleted.
func (e *Emulator) findJob(name string) (*job, error) {
	r, err := e.findWritable(jobs, name)
	if err != nil {
		return nil, err
	}
	return r.controller.(*job), nil
}

// A job is the controller of one job.
type job struct {
	emulator   *Emulator
	resource   *resource
	executions []*execution // oldest first, including deleted executions

	writeFailure   *failure   // why the last write failed, if it did
	tokenExecution *execution // the execution that the Ready condition depends on, if any
}

// stored returns the spec, which is nil until the first write is stored.
func (j *job) stored() *runpb.Job {
	spec, _ := j.resource.spec.(*runpb.Job)
	return spec
}

func (j *job) prepare(w write) error {
	e, spec, sentStage := j.emulator, w.spec.(*runpb.Job), w.spec.GetLaunchStage()
	task := spec.GetTemplate().GetTemplate()
	if task == nil {
		return errInvalid("template.template", "The job has no task template.")
	}
	var v violations
	v.sentWorkload(&e.config, "template.template", task)
	defaults{config: &e.config, address: j.resource.address}.job(spec)
	v.job(j.resource.address.id, sentStage, spec)
	if err := v.err(); err != nil && !e.config.SkipValidation {
		return err
	}
	if run := jobs.permission("run"); j.hasNewToken(spec) && e.config.has(TokenNeedsRun) && e.denied(w.call, run) {
		return errDenied(run, w.call.Resource)
	}
	return e.checkActAs(w.call, task)
}

// checkTask returns a failure if one of the task's images or secrets is unavailable, or nil.
func (j *job) checkTask(task *runpb.TaskTemplate) *failure {
	f := j.emulator.checkWorkload(j.resource.address.project, task)
	if f == nil {
		return nil
	}
	if f.code == codes.NotFound {
		f.reason = runpb.Condition_CONTAINER_MISSING
	}
	if rest, ok := strings.CutPrefix(f.message, "spec.template.spec."); ok {
		f.message = "spec.template.spec.template.spec." + rest
	}
	return f
}

// visible returns the executions that clients can see, including deleted ones.
func (j *job) visible() []*execution {
	return slices.DeleteFunc(slices.Clone(j.executions), func(x *execution) bool {
		return x.state == pending && j.emulator.config.has(LateExecution)
	})
}

// live returns the visible executions that have not been deleted.
func (j *job) live() []*execution {
	return slices.DeleteFunc(j.visible(), func(x *execution) bool { return x.deleted != nil })
}

func (j *job) discard() {
	for _, x := range j.executions {
		if x.deleted == nil {
			x.delete()
		}
	}
}

func (j *job) render(m message) {
	config, view, executions := &j.emulator.config, m.(*runpb.Job), j.visible()
	view.ExecutionCount = int32(len(executions))
	view.LatestCreatedExecution = &runpb.ExecutionReference{}
	if len(executions) > 0 {
		view.LatestCreatedExecution = executions[len(executions)-1].reference()
		view.TerminalCondition = proto.CloneOf(view.GetTerminalCondition())
		view.TerminalCondition.LastTransitionTime = nil
	}
	if config.has(HiddenToken) {
		view.CreateExecution = nil
	}
	if config.has(HiddenNonce) {
		delete(view.GetTemplate().GetLabels(), nonceLabel)
	}
}

// tokenOf returns the job's start or run execution token, or "".
func tokenOf(spec *runpb.Job) string {
	return cmp.Or(spec.GetStartExecutionToken(), spec.GetRunExecutionToken())
}
