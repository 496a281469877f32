package emulator

import (
	"cmp"
	"fmt"
	"net/url"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// render returns an execution as a client sees it.
func (x *execution) render() *runpb.Execution {
	a, t := x.job.resource.address, proto.CloneOf(x.template)
	name, updated := a.name()+"/executions/"+x.id, cmp.Or(x.deleted, x.finished, x.started, x.created)
	view := &runpb.Execution{
		Name: name, Uid: uuid(name + x.created.AsTime().String()), Generation: 1, Job: a.id, Creator: x.creator,
		Etag: etagOf(name, updated), LogUri: x.logURI(), LaunchStage: x.job.resource.spec.GetLaunchStage(),
		Labels: t.GetLabels(), Annotations: t.GetAnnotations(), Client: t.GetClient(), ClientVersion: t.GetClientVersion(),
		TaskCount: t.GetTaskCount(), Parallelism: cmp.Or(t.GetParallelism(), t.GetTaskCount()), Template: t.GetTemplate(),
		CreateTime: x.created, UpdateTime: updated, StartTime: x.started, CompletionTime: x.completionTime(), DeleteTime: x.deleted,
		Reconciling: !x.ended(), Conditions: x.conditions(),
	}
	if x.state != pending {
		view.ObservedGeneration = 1
	}
	if x.deleted != nil {
		view.ExpireTime = timestamppb.New(x.deleted.AsTime().Add(retention))
	}
	if x.started != nil {
		x.countTasks(view)
		for i, c := range view.GetTemplate().GetContainers() {
			c.Image = x.pulled[i]
		}
	}
	return proto.CloneOf(view)
}

// reference returns the summary that a job shows for its latest execution.
func (x *execution) reference() *runpb.ExecutionReference {
	return &runpb.ExecutionReference{
		Name: x.id, CreateTime: x.created, CompletionTime: x.completionTime(), DeleteTime: x.deleted, CompletionStatus: x.state,
	}
}

// completionTime returns when the execution ended. It stays nil for an execution that was cancelled before it started.
func (x *execution) completionTime() *timestamppb.Timestamp {
	if x.state == cancelled && x.started == nil {
		return nil
	}
	return x.finished
}

func (x *execution) countTasks(view *runpb.Execution) {
	switch tasks := view.GetTaskCount(); x.state {
	case running:
		view.RunningCount = min(tasks, view.GetParallelism())
	case completed:
		view.SucceededCount = tasks
	case failed:
		view.FailedCount, view.RetriedCount = tasks, tasks*view.GetTemplate().GetMaxRetries()
	default:
		view.CancelledCount = tasks
	}
}

// conditions returns the execution's conditions. Only Completed reports the outcome.
func (x *execution) conditions() []*runpb.Condition {
	outcome := x.failure.condition("Completed", x.finished)
	switch {
	case x.state == pending:
		outcome.State = runpb.Condition_CONDITION_PENDING
	case x.state == running:
		outcome.State = runpb.Condition_CONDITION_RECONCILING
	case x.state == cancelled:
		outcome.Reasons = &runpb.Condition_ExecutionReason_{ExecutionReason: runpb.Condition_CANCELLED}
	case x.state == failed && x.started != nil:
		outcome.Reasons = &runpb.Condition_ExecutionReason_{ExecutionReason: runpb.Condition_NON_ZERO_EXIT_CODE}
	}
	if x.started == nil {
		return []*runpb.Condition{outcome}
	}
	passed := func(conditionType string) *runpb.Condition {
		return &runpb.Condition{Type: conditionType, State: runpb.Condition_CONDITION_SUCCEEDED, LastTransitionTime: x.started}
	}
	return []*runpb.Condition{passed("Started"), outcome, passed("ContainerReady"), passed("ResourcesAvailable")}
}

func (x *execution) logURI() string {
	a := x.job.resource.address
	filter := fmt.Sprintf(`resource.type="cloud_run_job"
resource.labels.job_name=%q
resource.labels.location=%q
labels."run.googleapis.com/execution_name"=%q`, a.id, a.region, x.id)
	return "https://console.cloud.google.com/logs/viewer?project=" + url.QueryEscape(a.project) + "&advancedFilter=" + url.QueryEscape(filter)
}
