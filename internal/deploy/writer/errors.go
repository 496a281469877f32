package writer

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/snapshot"
)

// A RetryError asks for another attempt after a pause.
type RetryError struct {
	Err   error
	After time.Duration
}

func (e *RetryError) Error() string { return e.Err.Error() }

// ErrNextTurn asks for another attempt as soon as the quota allows one.
var ErrNextTurn error = &RetryError{Err: errors.New("waiting for another turn")}

// IsRetry reports whether the error asks for another attempt.
func IsRetry(err error) bool {
	_, retry := errors.AsType[*RetryError](err)
	return retry
}

// A NamedRevisionError is Cloud Run's refusal of a masked write while the template has a revision name that another tool set.
type NamedRevisionError struct{ error }

func (e NamedRevisionError) Error() string {
	return e.error.Error() + " (another tool named the revision; apply --force gets past it, with a new revision)"
}

// A RolloutError is Cloud Run's reason for a failed rollout.
type RolloutError string

func (e RolloutError) Error() string { return string(e) }

// CheckAchieved returns a RolloutError unless the step has reached its goal.
func CheckAchieved(step *plan.Step, settled kind.Root) error {
	if step.Achieved(settled) {
		return nil
	}
	return RolloutError(readiness.Reason(settled))
}

// IsFailedRollout reports whether the error is a RolloutError.
func IsFailedRollout(err error) bool {
	_, failed := errors.AsType[RolloutError](err)
	return failed
}

// ErrSuperseded means that a later write has undone the step's.
var ErrSuperseded = errors.New("superseded while it rolled out")

// Superseded returns ErrSuperseded with the name of the later writer.
func Superseded(live kind.Root) error {
	return fmt.Errorf("%w, by a write from %s; plan again", ErrSuperseded, cmp.Or(snapshot.LastWriter(live), "someone else"))
}
