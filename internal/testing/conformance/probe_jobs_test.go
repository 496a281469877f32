package conformance

import (
	"time"

	"cloud.google.com/go/run/apiv2/runpb"
)

// token is the execution token that all test jobs use.
const token = "once"

// longestStart exceeds the longest observed time for an execution to start.
const longestStart = 3 * time.Minute

// jobOf returns a job that does not run, and whose task would not be retried.
func jobOf(container *runpb.Container) *runpb.Job {
	return &runpb.Job{Template: &runpb.ExecutionTemplate{Template: &runpb.TaskTemplate{
		Containers: []*runpb.Container{container},
		Retries:    &runpb.TaskTemplate_MaxRetries{MaxRetries: 0},
	}}}
}

func sampleJob() *runpb.Job { return jobOf(&runpb.Container{Image: jobImage}) }

// started adds a start token to the job, so that writing the job creates an execution.
func started(job *runpb.Job) *runpb.Job {
	job.CreateExecution = &runpb.Job_StartExecutionToken{StartExecutionToken: token}
	return job
}

func (p *probe) job() *runpb.Job {
	job, err := p.jobs.GetJob(p.ctx, &runpb.GetJobRequest{Name: p.name()})
	p.check(err)
	return job
}

// startJob sends a create, and returns the name of its operation.
func (p *probe) startJob(job *runpb.Job) string {
	op, err := p.jobs.CreateJob(p.ctx, &runpb.CreateJobRequest{Parent: p.parent(), JobId: p.id, Job: job})
	if err != nil {
		p.fail(err)
		return ""
	}
	return op.Name()
}

// tryUpdateJob sends an update. A refusal does not fail the probe.
func (p *probe) tryUpdateJob(job *runpb.Job) error {
	job.Name = p.name()
	return errorOf(p.jobs.UpdateJob(p.ctx, &runpb.UpdateJobRequest{Job: job}))
}

// spendToken creates the job with a token, lets its execution end, and then writes the job without the token.
func (p *probe) spendToken() {
	p.startJob(started(sampleJob()))
	p.endedExecution()
	ready(p, p.job)
	forgetful := sampleJob()
	forgetful.Labels = changed("no-token")
	p.check(p.tryUpdateJob(forgetful))
	ready(p, p.job)
}

func (p *probe) executionName() string { return p.name() + "/executions/" + p.id + "-" + token }

// execution reads the token's execution. It is nil if there is none.
func (p *probe) execution() *runpb.Execution {
	x, err := p.executions.GetExecution(p.ctx, &runpb.GetExecutionRequest{Name: p.executionName()})
	if !isNotFound(err) {
		p.check(err)
	}
	return x
}

// awaitExecution returns the token's execution once it exists, or nil if it does not appear within longestStart.
func (p *probe) awaitExecution() *runpb.Execution {
	var x *runpb.Execution
	p.awaitFor(longestStart, func() bool {
		x = p.execution()
		return x != nil
	})
	return x
}

// endedExecution returns the token's execution once it has ended.
func (p *probe) endedExecution() *runpb.Execution {
	x := p.awaitExecution()
	p.require(x != nil, "the token made no execution in %v", longestStart)
	p.await(func() bool {
		x = p.execution()
		return hasEnded(completionOf(x))
	})
	return x
}

func completionOf(x *runpb.Execution) *runpb.Condition {
	return conditionOf(x.GetConditions(), "Completed")
}

func startOf(x *runpb.Execution) *runpb.Condition { return conditionOf(x.GetConditions(), "Started") }
