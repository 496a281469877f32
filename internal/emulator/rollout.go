package emulator

import (
	"time"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// A failure is the reason why a revision or a rollout did not become ready. A nil failure means success.
type failure struct {
	code    codes.Code
	reason  runpb.Condition_CommonReason
	message string
}

func (f *failure) status() *status.Status {
	if f == nil {
		return nil
	}
	return status.New(f.code, f.message)
}

func (f *failure) condition(conditionType string, at *timestamppb.Timestamp) *runpb.Condition {
	c := &runpb.Condition{Type: conditionType, State: runpb.Condition_CONDITION_SUCCEEDED, LastTransitionTime: at}
	if f != nil {
		c.State, c.Message = runpb.Condition_CONDITION_FAILED, f.message
		if f.reason != runpb.Condition_COMMON_REASON_UNDEFINED {
			c.Reasons = &runpb.Condition_Reason{Reason: f.reason}
		}
	}
	return c
}

// startRollout starts the rollout of the write that was just stored. It supersedes any rollout in progress.
func (e *Emulator) startRollout(r *resource, op *operation) {
	r.stopTimer()
	if e.config.has(SupersededAborts) {
		r.finishWaiting(status.New(codes.Aborted, "The operation was superseded by a later change."))
	}
	r.waiting = append(r.waiting, op)
	duration := e.config.rolloutTime(r.address.name())
	if duration <= 0 {
		e.endRollout(r)
		return
	}
	var timer *time.Timer
	timer = time.AfterFunc(duration, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		// The timer may have been stopped or replaced while this function waited for the lock.
		if r.timer == timer {
			e.endRollout(r)
		}
	})
	r.timer = timer
}

// endRollout ends the rollout in progress, and the operations that wait for it, unless its controller is still busy.
func (e *Emulator) endRollout(r *resource) {
	r.stopTimer()
	now := timestamppb.New(e.tick())
	r.failure = r.controller.settle(now)
	if r.controller.busy() {
		r.refresh()
		return
	}
	r.metadata.terminalCondition = r.failure.condition("Ready", now)
	r.metadata.observedGeneration = r.metadata.generation
	r.metadata.reconciling = false
	r.refresh()
	r.finishWaiting(r.failure.status())
}

func (r *resource) stopTimer() {
	if r.timer != nil {
		r.timer.Stop()
		r.timer = nil
	}
}

func (r *resource) finishWaiting(err *status.Status) {
	for _, op := range r.waiting {
		op.finish(r.view, err)
	}
	r.waiting = nil
}
