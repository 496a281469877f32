package emulator

import (
	"fmt"
	"slices"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// The states of an execution.
const (
	pending   = runpb.ExecutionReference_EXECUTION_PENDING
	running   = runpb.ExecutionReference_EXECUTION_RUNNING
	completed = runpb.ExecutionReference_EXECUTION_SUCCEEDED
	failed    = runpb.ExecutionReference_EXECUTION_FAILED
	cancelled = runpb.ExecutionReference_EXECUTION_CANCELLED
)

// An execution is one run of a job. After changing an execution, call reconcile on its job.
type execution struct {
	job         *job
	id, creator string
	template    *runpb.ExecutionTemplate
	pulled      []string // each container's image, resolved to a digest; nil until the execution starts
	byRunToken  bool
	run         *operation // the RunJob operation; nil if an execution token created the execution

	state   runpb.ExecutionReference_CompletionStatus
	failure *failure    // why it failed or was cancelled
	timer   *time.Timer // completes the running execution

	created, started, finished, deleted *timestamppb.Timestamp
}

// A history records the executions created under one job name. It is kept after the job is deleted.
type history struct {
	runs    int             // executions created by RunJob
	started int             // executions started by RunJob or by a token
	deleted map[string]bool // by ID
}

func (e *Emulator) historyOf(job string) *history {
	if e.histories[job] == nil {
		e.histories[job] = &history{deleted: map[string]bool{}}
	}
	return e.histories[job]
}

func (j *job) history() *history { return j.emulator.historyOf(j.resource.address.name()) }

// newExecution returns a pending execution. It does not store it.
func (j *job) newExecution(id string, template *runpb.ExecutionTemplate, creator string) *execution {
	return &execution{job: j, id: id, creator: creator, template: template, state: pending, created: timestamppb.New(j.emulator.tick())}
}

// runningExecutions returns the running executions of all jobs.
func (e *Emulator) runningExecutions() []*execution {
	var all []*execution
	for _, r := range e.resources {
		if j, ok := r.controller.(*job); ok {
			all = append(all, j.executions...)
		}
	}
	return slices.DeleteFunc(all, func(x *execution) bool { return x.state != running })
}

func (x *execution) ended() bool { return x.state != pending && x.state != running }

func (x *execution) start() {
	e := x.job.emulator
	x.state, x.started = running, timestamppb.New(e.tick())
	x.pulled = e.pull(x.template.GetTemplate())
	x.job.history().started++
	duration := e.config.executionTime(x.job.resource.address.name())
	if duration <= 0 {
		x.complete()
		return
	}
	if x.run != nil {
		x.run.view = x.render()
	}
	x.timer = time.AfterFunc(duration, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		// The execution may have ended while this function waited for the lock.
		if !x.ended() {
			x.complete()
			x.job.reconcile()
		}
	})
}

// complete finishes the execution. It fails if any of its containers crashes.
func (x *execution) complete() {
	e := x.job.emulator
	if !slices.ContainsFunc(x.template.GetTemplate().GetContainers(), e.crashes) {
		e.writeEntry(x.job.resource, systemLog, LogEntry{Child: x.id, Severity: "INFO", TextPayload: "Container called exit(0)."})
		x.end(completed, nil)
		return
	}
	e.logCrash(x.job.resource, x.id)
	x.end(failed, &failure{code: codes.Aborted, message: fmt.Sprintf(
		"Task %s-task0 failed with exit code: 1 and message: The container exited with an error.", x.id)})
}

func (x *execution) cancel() {
	x.end(cancelled, &failure{code: codes.Canceled, message: "Cancelled by user."})
}

func (x *execution) delete() {
	x.deleted = timestamppb.New(x.job.emulator.tick())
	x.job.history().deleted[x.id] = true
	if !x.ended() {
		x.cancel()
	}
}

// end sets the execution's final state and finishes its RunJob operation, if any. The operation of a cancelled
// execution finishes without an error.
func (x *execution) end(state runpb.ExecutionReference_CompletionStatus, f *failure) {
	if x.timer != nil {
		x.timer.Stop()
	}
	x.state, x.failure, x.finished = state, f, timestamppb.New(x.job.emulator.tick())
	switch {
	case x.run != nil && state == failed:
		x.run.finish(x.render(), f.status())
	case x.run != nil:
		x.run.finish(x.render(), nil)
	}
}
