package emulator

import (
	"slices"

	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// allJobs is the job ID that asks for the executions of every job in a region.
const allJobs = "-"

func executionMethods() []*method {
	all := jobs.shape() + "/executions"
	one := all + "/*"
	return jobs.servedBy("google.cloud.run.v2.Executions", []*method{{
		name: "GetExecution", route: "GET /v2/" + one, nameField: "name",
		permission: "run.executions.get", callType: getCall, handler: locked((*Emulator).getExecution),
	}, {
		name: "ListExecutions", route: "GET /v2/" + all, nameField: "parent",
		permission: "run.executions.list", callType: listCall, handler: locked((*Emulator).listExecutions),
	}, {
		name: "CancelExecution", route: "POST /v2/" + one + ":cancel", nameField: "name",
		permission: "run.executions.cancel", callType: writeCall, handler: locked((*Emulator).cancelExecution),
	}, {
		name: "DeleteExecution", route: "DELETE /v2/" + one, nameField: "name",
		permission: "run.executions.delete", callType: writeCall, handler: locked((*Emulator).deleteExecution),
	}})
}

func (e *Emulator) findExecution(name string) (*execution, error) {
	a := parseAddress(name)
	if j, err := e.findJob(a.name()); err == nil {
		for _, x := range j.live() {
			if x.id == a.child {
				return x, nil
			}
		}
	}
	return nil, jobs.errMissing("EXECUTION", a.child, a)
}

func (e *Emulator) getExecution(_ *Call, request *runpb.GetExecutionRequest) (*runpb.Execution, error) {
	x, err := e.findExecution(request.GetName())
	if err != nil {
		return nil, err
	}
	return x.render(), nil
}

func (e *Emulator) listExecutions(call *Call, request *runpb.ListExecutionsRequest) (*runpb.ListExecutionsResponse, error) {
	parent := parseAddress(request.GetParent())
	if err := jobs.checkRegion(parent.region); err != nil {
		return nil, err
	}
	found := slices.DeleteFunc(e.executionsUnder(parent), func(x *execution) bool { return x.deleted != nil && !request.GetShowDeleted() })
	page, token, err := pageOf(&e.config, call, request, found, func(x *execution) string { return newestFirst(x.created) })
	if err != nil {
		return nil, err
	}
	response := &runpb.ListExecutionsResponse{NextPageToken: token}
	for _, x := range page {
		response.Executions = append(response.Executions, x.render())
	}
	return response, nil
}

// executionsUnder returns the executions of one job, or of all jobs in a region, including deleted executions. It
// returns none for a job that does not exist.
func (e *Emulator) executionsUnder(parent address) []*execution {
	var found []*execution
	for _, r := range e.resources {
		if j, ok := r.controller.(*job); ok && e.lists(parent, r.address) && (parent.id == allJobs || parent.id == r.address.id) {
			found = append(found, j.visible()...)
		}
	}
	return found
}

func (e *Emulator) cancelExecution(_ *Call, request *runpb.CancelExecutionRequest) (*longrunningpb.Operation, error) {
	x, err := e.findExecution(request.GetName())
	if err != nil {
		return nil, err
	}
	if x.ended() {
		return nil, status.Errorf(codes.FailedPrecondition, "Execution '%s' cannot be cancelled because it is not running.", x.id)
	}
	return e.changeExecution(x, x.cancel, request.GetValidateOnly())
}

func (e *Emulator) deleteExecution(_ *Call, request *runpb.DeleteExecutionRequest) (*longrunningpb.Operation, error) {
	x, err := e.findExecution(request.GetName())
	if err != nil {
		return nil, err
	}
	return e.changeExecution(x, x.delete, request.GetValidateOnly())
}

// changeExecution applies change and finishes its operation immediately. The response still shows the operation as unfinished.
func (e *Emulator) changeExecution(x *execution, change func(), validateOnly bool) (*longrunningpb.Operation, error) {
	op := e.newOperation(x.render())
	answer, err := op.message()
	if err != nil || validateOnly {
		return answer, err
	}
	change()
	x.job.reconcile()
	e.operations[op.name] = op
	op.finish(x.render(), nil)
	return answer, nil
}
