package emulator

import (
	"cmp"
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// hasNewToken reports whether spec has an execution token that differs from the stored token. Only a new
// token starts an execution.
func (j *job) hasNewToken(spec *runpb.Job) bool {
	return tokenOf(spec) != "" && tokenOf(spec) != tokenOf(j.stored())
}

// tokenID returns the ID of the execution that the token in spec creates.
func (j *job) tokenID(spec *runpb.Job) string { return j.resource.address.id + "-" + tokenOf(spec) }

// taken reports whether id is unavailable for a new execution.
func (j *job) taken(id string) bool {
	if j.emulator.config.has(DeletedNameTaken) && j.history().deleted[id] {
		return true
	}
	return slices.ContainsFunc(j.executions, func(x *execution) bool { return x.id == id && x.deleted == nil })
}

// checkConflicts rejects a token that has been used.
func (j *job) checkConflicts(w write) error {
	spec := w.spec.(*runpb.Job)
	if j.hasNewToken(spec) && j.taken(j.tokenID(spec)) && !j.emulator.config.has(ReusedTokenStored) {
		return errExists(j.tokenID(spec))
	}
	return nil
}

// accept checks the images and secrets, and creates a pending execution if the token is new. The execution starts when
// the rollout time has elapsed.
func (j *job) accept(w write, _ *timestamppb.Timestamp) {
	config, spec := &j.emulator.config, w.spec.(*runpb.Job)
	j.writeFailure = j.checkWrite(spec)
	if x := j.tokenExecution; x != nil && (x.ended() || x.id != j.tokenID(spec)) {
		j.tokenExecution = nil
	}
	if config.has(UnstartedExecutionDropped) {
		j.executions = slices.DeleteFunc(j.executions, func(x *execution) bool { return x.state == pending && x.id != j.tokenID(spec) })
	}
	if j.hasNewToken(spec) {
		j.acceptToken(spec, w.call.account())
	}
}

// checkWrite returns the reason why the job would not be ready with this spec, or nil.
func (j *job) checkWrite(spec *runpb.Job) *failure {
	earlier := j.failure()
	if earlier != nil && j.emulator.config.has(FailedJobSticks) && proto.Equal(spec.GetTemplate(), j.stored().GetTemplate()) {
		return earlier
	}
	return j.checkTask(spec.GetTemplate().GetTemplate())
}

func (j *job) acceptToken(spec *runpb.Job, creator string) {
	id := j.tokenID(spec)
	switch {
	case j.taken(id):
		reused := &failure{code: codes.AlreadyExists, message: status.Convert(errExists(id)).Message()}
		j.writeFailure = cmp.Or(j.writeFailure, reused)
	case j.writeFailure == nil:
		j.tokenExecution = j.newExecution(id, spec.GetTemplate(), creator)
		j.tokenExecution.byRunToken = spec.GetRunExecutionToken() != ""
		j.executions = append(j.executions, j.tokenExecution)
	case j.emulator.config.has(BadImageExecutes):
		x := j.newExecution(id, spec.GetTemplate(), creator)
		j.executions = append(j.executions, x)
		x.end(failed, j.writeFailure)
	}
}

// settle starts the pending executions that tokens created.
func (j *job) settle(*timestamppb.Timestamp) *failure {
	for _, x := range j.executions {
		if x.state == pending {
			x.start()
		}
	}
	return j.failure()
}

// busy reports whether the execution of a run token is still running.
func (j *job) busy() bool {
	x := j.tokenExecution
	return x != nil && x.byRunToken && !x.ended()
}

// failure returns the reason why the job is not ready, or nil. With a start token, the execution only has
// to start, not succeed.
func (j *job) failure() *failure {
	x := j.tokenExecution
	if x != nil && (x.byRunToken || x.started == nil || j.emulator.config.has(FailedTokenFailsReady)) {
		return cmp.Or(j.writeFailure, x.failure)
	}
	return j.writeFailure
}

// reconcile brings the job up to date after a change to one of its executions.
func (j *job) reconcile() {
	r := j.resource
	if r.timer == nil && (r.metadata.reconciling || j.failure() != r.failure) {
		j.emulator.endRollout(r)
		return
	}
	r.refresh()
}

// dropToken clears the stored execution token, as the server does when RunJob creates an execution.
func (j *job) dropToken() {
	if tokenOf(j.stored()) == "" {
		return
	}
	r, spec := j.resource, proto.CloneOf(j.stored())
	spec.CreateExecution = nil
	r.spec = spec
	if j.emulator.config.has(DroppedTokenMovesEtag) {
		r.metadata.updated = timestamppb.New(j.emulator.tick())
		r.metadata.etag = etagOf(r.address.name(), r.metadata.updated)
	}
}
