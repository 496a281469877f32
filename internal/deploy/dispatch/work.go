// Package dispatch runs work concurrently in dependency order, limited by a number of slots and by API quotas.
// It does not know what the work does.
//
// Work runs in attempts, and each attempt needs a slot and quota to start.
// Waiting work uses neither, so a throttled region does not delay other regions.
package dispatch

import (
	"context"
	"time"

	"github.com/runcue/runcue/internal/api/addr"
)

// Work is the task of a node. Its methods are never called concurrently, and only Attempt may block.
type Work interface {
	// Open is called once, after all dependencies have ended.
	// If a direct or indirect dependency failed, failed is the work that failed originally. Open returns Ready, Succeeded or Failed.
	Open(failed Work) State
	// Quota names the quota that the next attempt needs.
	Quota() Quota
	// Reserve tries to take that quota. On success it returns 0, and an attempt follows.
	// Otherwise it returns how long to wait before trying again.
	Reserve() time.Duration
	// Attempt does some or all of the work. It may call freeSlot to give up its slot and keep running.
	// If it returns Ready or Resuming, the next attempt starts after at least pause.
	Attempt(ctx context.Context, freeSlot func()) (next State, pause time.Duration)
	// Blocked is called when the reason for waiting changes, unless the work is Resuming.
	Blocked(Reason)
}

// A Quota identifies a rate limit on API calls. All work that needs the same quota waits in one queue.
type Quota struct {
	Location addr.Location
	Write    bool
}

// A State is the progress of a piece of work.
type State int

// The states.
const (
	Waiting State = iota // waiting for its dependencies
	Ready                // ready for an attempt
	Running
	Resuming    // partly done and ready for another attempt; it now has top priority
	Succeeded   // its dependents may run
	Failed      // its dependents are opened with the failure
	Interrupted // the context was cancelled; its dependents are never opened
)

// A Reason says why work is waiting.
type Reason int

// The reasons.
const (
	NotBlocked   Reason = iota
	OnDependency        // see Node.Dependencies
	OnSlot
	OnQuota
	OnPause // between two attempts
)
