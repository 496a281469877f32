package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/canaries"
	"github.com/runcue/runcue/internal/deploy/dispatch"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/rollout"
	"github.com/runcue/runcue/internal/deploy/stable"
	"github.com/runcue/runcue/internal/deploy/writer"
	"github.com/runcue/runcue/internal/google/logging"
)

// This file turns what a task has done into its result.

// verify returns an error if the resource is not as planned after its rollout.
func (t *task) verify(step *plan.Step) error {
	if err := writer.CheckAchieved(step, t.settled); err != nil {
		return err
	}
	service, spec := kind.AsService(t.settled), step.Spec
	number := traffic.ProjectNumber(step.ID, t.settled)
	hint := func() string { return t.runner.client.EmulatorHint(step.ID.Project, spec.ProjectNumber) }
	switch {
	case spec.NeedsSecondWrite && service.GetDefaultUriDisabled(): // the second write may switch the URL on
		return nil
	case spec.URLIsDeferred && step.Rollout.IsStuck(): // the result already says why it is blocked or held, and what to do
		return nil
	case spec.URLIsDeferred:
		return fmt.Errorf(`services refer to %s, which stays switched off until "runcue promote %s"`, spec.ReferredURL, step.Key)
	case !hasReferredURL(step, t.settled) && service.GetDefaultUriDisabled():
		return fmt.Errorf("services refer to %s, which is switched off; declare defaultUriDisabled: false", spec.ReferredURL)
	case !hasReferredURL(step, t.settled):
		return fmt.Errorf("services refer to %s, which is not among its URLs %v%s; check projectNumber",
			spec.ReferredURL, service.GetUrls(), hint())
	case number != "" && spec.ProjectNumber != "" && number != spec.ProjectNumber:
		return fmt.Errorf("it is deployed, but projectNumber is %s and its URL has %s%s; correct it, or leave it out",
			spec.ProjectNumber, number, hint())
	}
	return nil
}

func hasReferredURL(step *plan.Step, live kind.Root) bool {
	return step.Spec.ReferredURL == "" || slices.Contains(kind.AsService(live).GetUrls(), step.Spec.ReferredURL)
}

// stateForDependants says whether the task's dependants may start. If someone else's
// rollout of an unchanged resource has failed, it is enough that the resource is still usable.
func (t *task) stateForDependants() dispatch.State {
	isUnchanged := t.approved.Action == plan.None && !t.approved.Rollout.IsStuck()
	if t.result.OK() || isUnchanged && readiness.Usable(t.settled) && hasReferredURL(t.approved, t.settled) {
		return dispatch.Succeeded
	}
	return dispatch.Failed
}

// findLogs gives the result a link to the failed revision's logs, and says where to read its last lines.
// If no revision is at fault, or the revision cannot be read, the link is to the logs of the whole resource.
func (t *task) findLogs(ctx context.Context) {
	id, name := t.approved.ID, traffic.Newest(t.settled)
	t.result.LogURL = ResourceLogURL(id)
	if name == "" || readiness.Of(t.settled) == readiness.WriteFailed {
		return
	}
	revision, _ := t.runner.client.Revision(ctx, id, name)
	since := cmp.Or(revision.GetCreateTime(), t.settled.GetUpdateTime()).AsTime()
	t.result.LogURL, t.result.Log = cmp.Or(revision.GetLogUri(), t.result.LogURL), &logging.Source{Resource: id, Revision: name, Since: since}
}

// ResourceLogURL returns the link to all logs of a resource in the console.
func ResourceLogURL(id addr.ID) string {
	return fmt.Sprintf("https://console.cloud.google.com/run/%s/%s/%s/logs?project=%s",
		consolePages[id.Kind], id.Region, id.Name, url.QueryEscape(id.Project))
}

var consolePages = map[*kind.Kind]string{kind.Service: "detail", kind.Job: "jobs/details", kind.WorkerPool: "worker-pools/details"}

// end ends the task with the outcome that err implies. Any error is a failure, except an InconclusiveError, which means Held.
func (t *task) end(err error) {
	err = cmp.Or(err, t.whyNotServing())
	_, isHeld := errors.AsType[canaries.InconclusiveError](err)
	_, isAborted := errors.AsType[canaries.AbortedError](err)
	switch r := t.approved.Rollout; {
	case isHeld:
		t.group.Stop(t.approved.Key, err)
		t.result.Error = err.Error()
		if r.Moves() && err.Error() != r.Reason {
			t.result.Error += "; " + t.describeStop()
		}
		t.endWithTraffic(Held)
	case isAborted:
		t.result.Error = err.Error()
		t.endWithTraffic(Failed)
	case err != nil:
		t.fail(err)
	case r.Moves() && !r.Promotes(), r.Action.Pauses() && t.approved.NewRevision:
		t.endWithTraffic(Held)
	case t.hasChangedAnything():
		t.endWithTraffic(Done)
	default:
		t.endWithTraffic(Unchanged)
	}
}

func (t *task) hasChangedAnything() bool {
	if t.approved.Action == plan.None && t.approved.Spec.OnlyHistory {
		return false
	}
	hasDetached := t.approved.Action == plan.Delete && len(t.approved.Attachments.Removals) > 0
	return t.approved.Rollout.Moves() || t.writer.Sent() != nil || t.phase > granting || t.grants.HasWork() || t.didUrgentWork || hasDetached
}

// whyNotServing returns an error if the step is blocked or held. Such a step does everything
// that was planned, but the configured version still does not serve.
func (t *task) whyNotServing() error {
	switch r := t.approved.Rollout; r.Action {
	case rollout.Blocked:
		return canaries.AbortedError("blocked: " + r.Reason)
	case rollout.Held, rollout.StartQueued:
		return canaries.InconclusiveError(r.Reason)
	}
	return nil
}

func (t *task) describeStop() string {
	return canaries.DescribeStop(t.approved, t.lastRead(), t.phase == shifting && t.writer.InFlight())
}

// lastRead returns the newest version of the resource that the apply has kept.
func (t *task) lastRead() kind.Root {
	switch {
	case t.lastSeen != nil:
		return t.lastSeen
	case kind.Exists(t.settled):
		return t.settled
	}
	return t.approved.Live
}

// endWithTraffic ends the task, and adds the step's revision and its share of the traffic to the result.
func (t *task) endWithTraffic(outcome Outcome) {
	r := &t.result
	r.Revision = t.approved.Revision(t.settled)
	r.Percent = traffic.Serving(t.settled).Split[r.Revision]
	if outcome != Failed {
		r.URL, r.TagURLs = traffic.URLs(t.approved.ID, t.settled)
	}
	t.endAs(outcome)
}

// fail ends the task as failed. It may also be called after a success, if a revocation then fails or someone rolls the resource back.
func (t *task) fail(err error) {
	r := &t.result
	r.Error, r.RollingOut = err.Error(), t.writer.InFlight() || t.execution.watching != ""
	r.URL, r.TagURLs, r.Revision = "", nil, ""
	t.endAs(Failed)
}

func (t *task) skip(why string) {
	t.result.Error = why
	t.endAs(Skipped)
}

func (t *task) endAs(outcome Outcome) {
	if t.releaseReserve != nil {
		t.releaseReserve()
	}
	t.grants.AnnounceGrants()
	t.phase, t.result.Outcome = ended, outcome
	if !t.started.IsZero() {
		t.result.Took = time.Since(t.started)
	}
	if t.result.OK() {
		t.group.Pass(t.approved.Key, 100)
	} else {
		t.group.Stop(t.approved.Key, nil)
	}
	t.runner.Observer.Finished(t.result)
}

// interruptedBefore says what a task had yet to do in each phase after its write.
var interruptedBefore = map[phase]string{
	granting:       "before its grants were made",
	running:        "before its run",
	recording:      "before the success of its run was recorded",
	attaching:      "before all that is attached to it was written",
	narrowingAgain: "before its former accounts lost their access",
	finishing:      "after its rollout, before the write that had to wait for that",
}

// abandon ends a task that was interrupted.
func (t *task) abandon(cause error) {
	switch moves := t.approved.Rollout.Moves(); {
	case t.refusal != nil:
		t.fail(t.refusal)
	case t.execution.watching != "":
		t.fail(fmt.Errorf("%w while execution %s is running: it goes on, and the next apply waits for it", cause, t.execution.watching))
	case t.phase == shifting, t.phase == writing && t.writer.InFlight() && moves:
		t.fail(fmt.Errorf("%w during its canary: %s", cause, t.describeStop()))
	case t.writer.InFlight():
		t.fail(fmt.Errorf("%w while still rolling out: it may still finish", cause))
	case interruptedBefore[t.phase] != "":
		t.fail(cmp.Or(t.execution.err, fmt.Errorf("%w %s", cause, interruptedBefore[t.phase])))
	case t.writer.Sent() != nil:
		t.fail(fmt.Errorf("%w before it could repeat an unanswered write", cause))
	case t.grants.HasRevoked():
		t.fail(fmt.Errorf("%w after its revocations, before its write", cause))
	case moves && record.Of(t.approved.Live).Rollout.Candidate != nil:
		t.skip(fmt.Sprintf("%v before it resumed its canary: %s", cause, t.describeStop()))
	default:
		t.skip(fmt.Sprintf("%v before it started", cause))
	}
}

// finalResult returns the task's result, with the warnings that are known only once the whole apply is over.
func (t *task) finalResult() Result {
	r := t.result
	if t.approved.Wave > 0 {
		r.Image = stable.MainImage(t.lastRead())
	}
	if t.urgentErr != nil {
		r.Warnings = append(r.Warnings, "an urgent change, such as a pause, was not made: "+t.urgentErr.Error())
	}
	r.Warnings = append(r.Warnings, t.grants.Warnings(t.approved.Access, r.OK())...)
	return r
}
