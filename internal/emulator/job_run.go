package emulator

import (
	"cmp"
	"fmt"
	"slices"

	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

// runJob makes an execution and starts it at once. Like the real API, it does not check the etag.
func (e *Emulator) runJob(call *Call, request *runpb.RunJobRequest) (*longrunningpb.Operation, error) {
	if permission := jobs.permission("runWithOverrides"); request.GetOverrides() != nil && e.denied(call, permission) {
		return nil, errDenied(permission, call.Resource)
	}
	j, err := e.findJob(request.GetName())
	if err != nil {
		return nil, err
	}
	if j.failure() != nil {
		return nil, status.Errorf(codes.FailedPrecondition,
			"Job '%s' cannot be run because is in an error state. Please check the job's Ready status condition.", j.resource.address.id)
	}
	template, err := e.overridden(j.stored().GetTemplate(), request.GetOverrides())
	if err != nil {
		return nil, err
	}
	x := j.newExecution(j.nextRunID(), template, call.account())
	x.run = e.newOperation(x.render())
	answer, err := x.run.message()
	if err != nil || request.GetValidateOnly() {
		return answer, err
	}
	e.operations[x.run.name] = x.run
	j.executions = append(j.executions, x)
	j.history().runs++
	j.dropToken()
	// Each execution resolves its images and reads its secrets again.
	if f := j.checkTask(template.GetTemplate()); f != nil {
		x.end(failed, f)
	} else {
		x.start()
	}
	j.reconcile()
	return answer, nil
}

// nextRunID returns the ID for the next RunJob execution: migrate-00001, migrate-00002 and so on. The real suffix is
// random. A predictable suffix lets tests compare whole outputs.
func (j *job) nextRunID() string {
	n := j.history().runs
	for {
		n++
		if id := fmt.Sprintf("%.57s-%05d", j.resource.address.id, n); !j.taken(id) {
			return id
		}
	}
}

// overridden returns the template for one execution, with the overrides applied.
func (e *Emulator) overridden(stored *runpb.ExecutionTemplate, o *runpb.RunJobRequest_Overrides) (*runpb.ExecutionTemplate, error) {
	if o == nil {
		return stored, nil
	}
	t := proto.CloneOf(stored)
	t.TaskCount = cmp.Or(o.GetTaskCount(), t.GetTaskCount())
	t.DelayExecution = cmp.Or(o.DelayExecution, t.DelayExecution)
	t.Template.Timeout = cmp.Or(o.GetTimeout(), t.Template.GetTimeout())
	containers := t.GetTemplate().GetContainers()
	var v violations
	for n, override := range o.GetContainerOverrides() {
		name := override.GetName()
		i := slices.IndexFunc(containers, func(c *runpb.Container) bool { return c.GetName() == name || name == "" && len(containers) == 1 })
		v.refuse(i < 0, fmt.Sprintf("overrides.container_overrides[%d].name", n), "The job has no container named '%s'.", name)
		if i >= 0 {
			overrideContainer(containers[i], override)
		}
	}
	if !e.config.SkipValidation {
		v.executionTemplate(t)
	}
	return t, v.err()
}

// overrideContainer replaces the arguments and merges the variables.
func overrideContainer(c *runpb.Container, override *runpb.RunJobRequest_Overrides_ContainerOverride) {
	if override.GetClearArgs() || len(override.GetArgs()) > 0 {
		c.Args = override.GetArgs()
	}
	for _, env := range override.GetEnv() {
		if i := slices.IndexFunc(c.Env, func(old *runpb.EnvVar) bool { return old.GetName() == env.GetName() }); i >= 0 {
			c.Env[i] = env
		} else {
			c.Env = append(c.Env, env)
		}
	}
}
