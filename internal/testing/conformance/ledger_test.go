package conformance

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/runcue/runcue/internal/google/transport"
)

const cleanUpTimeout = 3 * time.Minute

// A ledger holds what a run may have made, and removes that and nothing else. It is safe for concurrent use.
type ledger struct {
	clients *clients

	mu      sync.Mutex
	claimed []resource
}

// A leftover is a resource that could not be removed.
type leftover struct {
	resource
	err error
}

// claim enters a resource that does not exist. Call it before the create, which may take effect though its answer is lost.
func (l *ledger) claim(ctx context.Context, r resource) error {
	err := r.kind.get(ctx, l.clients, r.name())
	if err == nil {
		return fmt.Errorf("the %s %s exists already, and is left alone", r.kind.noun, r.id)
	}
	if !isAbsent(err) {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.claimed = append(l.claimed, r)
	return nil
}

// isAbsent reports whether the answer to a read shows that there is no such resource.
func isAbsent(err error) bool { return isNotFound(err) || isUnknownLocation(err) }

func isUnknownLocation(err error) bool {
	return status.Code(err) == codes.InvalidArgument && strings.Contains(err.Error(), "not a valid location")
}

// removeEarly asks for the deletion of a resource that was claimed, and does not wait.
func (l *ledger) removeEarly(ctx context.Context, r resource) {
	_ = r.kind.delete(ctx, l.clients, r.name()) // It stays in the ledger, so removeAll makes sure.
}

// removeAll removes all that was claimed, and returns what stays.
func (l *ledger) removeAll(ctx context.Context) []leftover {
	ctx, cancel := context.WithTimeout(ctx, cleanUpTimeout)
	defer cancel()
	l.mu.Lock()
	defer l.mu.Unlock()

	// A create by a runcue that was interrupted may take effect a moment after that has ended.
	time.Sleep(grace)
	errs := make([]error, len(l.claimed))
	var removals sync.WaitGroup
	for i, r := range l.claimed {
		removals.Go(func() { errs[i] = l.remove(ctx, r) })
	}
	removals.Wait()

	var leftovers []leftover
	for i, err := range errs {
		if err != nil {
			leftovers = append(leftovers, leftover{l.claimed[i], err})
		}
	}
	return leftovers
}

// remove deletes a resource until a read no longer finds it.
func (l *ledger) remove(ctx context.Context, r resource) error {
	for !isAbsent(r.kind.get(ctx, l.clients, r.name())) {
		err := r.kind.delete(ctx, l.clients, r.name())
		if status.Code(err) == codes.PermissionDenied {
			return err
		}
		if transport.Sleep(ctx, longestPause) != nil {
			return fmt.Errorf("not gone after %v; the last delete %s", cleanUpTimeout, outcomeOf(err))
		}
	}
	return nil
}
