package conformance

import (
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// failedAsTaken reports whether a job has failed because the execution for its token already exists.
func failedAsTaken(job *runpb.Job) bool {
	return !isReady(job) && strings.Contains(job.GetTerminalCondition().GetMessage(), "already exists")
}

func askReusedTokenStored(p *probe) answer {
	p.spendToken()
	again := started(sampleJob())
	again.Labels = changed("again")
	err := p.tryUpdateJob(again)
	job := settled(p, p.job)
	stored := job.GetLabels()["change"] == "again"
	switch {
	case status.Code(err) == codes.AlreadyExists && !stored:
		return off("the write answered AlreadyExists, and was not stored")
	case err == nil && stored && failedAsTaken(job):
		return on("the write was stored, and failed the job")
	}
	return neither("the write %s; stored: %t, ready: %t, executions: %d", outcomeOf(err), stored, isReady(job), job.GetExecutionCount())
}

func askDeletedNameTaken(p *probe) answer {
	p.spendToken()
	p.check(errorOf(p.executions.DeleteExecution(p.ctx, &runpb.DeleteExecutionRequest{Name: p.executionName()})))
	p.await(func() bool { return p.execution() == nil })
	err := p.tryUpdateJob(started(sampleJob()))
	if status.Code(err) == codes.AlreadyExists {
		return on("the token answered AlreadyExists")
	}
	p.check(err)
	switch {
	case failedAsTaken(settled(p, p.job)):
		return on("the token failed the job, as one that exists already")
	case p.awaitExecution() != nil:
		return off("the token made a new execution")
	}
	return neither("the token was accepted, and made no execution")
}

func askDroppedTokenMovesEtag(p *probe) answer {
	p.startJob(started(sampleJob()))
	before := ready(p, p.job)
	p.check(errorOf(p.jobs.RunJob(p.ctx, &runpb.RunJobRequest{Name: p.name()})))
	var after *runpb.Job
	p.await(func() bool {
		after = p.job()
		latest := after.GetLatestCreatedExecution()
		return latest.GetName() != p.id+"-"+token && latest.GetCompletionTime() != nil
	})
	switch {
	case after.GetStartExecutionToken() != "":
		return neither("a run did not drop the token")
	case after.GetEtag() != before.GetEtag():
		return on("the etag changed with a run")
	}
	return off("the etag stayed through a run")
}

func askUnstartedExecutionDropped(p *probe) answer {
	p.startJob(sampleJob())
	ready(p, p.job)
	p.check(p.tryUpdateJob(started(sampleJob())))
	p.check(p.tryUpdateJob(sampleJob()))
	overwritten := settled(p, p.job).GetUpdateTime().AsTime()
	if p.awaitExecution() == nil {
		return on("there was no execution in %v", longestStart)
	}
	x := p.endedExecution()
	switch {
	case startOf(x).GetState() != succeeded:
		return neither("the execution stayed, and ended without starting: %s", completionOf(x).GetMessage())
	case startOf(x).GetLastTransitionTime().AsTime().Before(overwritten):
		return inconclusive("the execution had started before the next write arrived")
	}
	return off("the execution started after a write without its token")
}

func askFailedTokenFailsReady(p *probe) answer {
	p.startJob(started(jobOf(crashing())))
	x := p.endedExecution()
	p.require(completionOf(x).GetState() == failed, "a container that crashes did not fail its execution")
	if startOf(x).GetState() != succeeded {
		return inconclusive("the execution failed without having started")
	}
	p.sleep(grace)
	if isReady(settled(p, p.job)) {
		return off("the job is ready, though its execution has failed")
	}
	return on("the job failed with its execution")
}

// askFailedJobSticks makes the job fail with a run token. That is the only failure that a write can clear
// without changing the template.
func askFailedJobSticks(p *probe) answer {
	job := jobOf(crashing())
	job.CreateExecution = &runpb.Job_RunExecutionToken{RunExecutionToken: token}
	p.startJob(job)
	p.endedExecution()
	if isReady(settled(p, p.job)) {
		return inconclusive("the failed execution of a run token left the job ready")
	}
	job.CreateExecution, job.Labels = nil, changed("no-token")
	p.check(p.tryUpdateJob(job))
	if isReady(settled(p, p.job)) {
		return off("a write with the same template made the job ready")
	}
	return on("a write with the same template left the job failed")
}

func askBadImageExecutes(p *probe) answer {
	p.startJob(started(jobOf(&runpb.Container{Image: missingImage})))
	if isReady(settled(p, p.job)) {
		return neither("a missing image did not fail the job")
	}
	p.sleep(grace)
	if p.execution() != nil {
		return on("a missing image made an execution")
	}
	return off("a missing image made no execution")
}

func askEmptyTokenOperation(p *probe) answer {
	if p.endedOperation(p.startJob(started(sampleJob()))).GetResult() == nil {
		return on("the operation ended with neither response nor error")
	}
	return off("the operation ended with a result")
}

func askHiddenToken(p *probe) answer {
	p.startJob(started(sampleJob()))
	return readsBack("the token", ready(p, p.job).GetStartExecutionToken(), token, "")
}

func askLateExecution(p *probe) answer {
	p.startJob(started(sampleJob()))
	if x := p.execution(); x != nil {
		if hasEnded(startOf(x)) {
			return inconclusive("the execution had started before it was first read")
		}
		return off("the execution could be read at once, as pending")
	}
	x := p.awaitExecution()
	switch {
	case x == nil:
		return neither("there was no execution in %v", longestStart)
	case hasEnded(startOf(x)):
		return on("the execution was not found until it had started")
	}
	return neither("the execution was not found at first, and then pending")
}
