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

// A ledger records the resources that a run may have created, so that the clean-up removes only those. It
// is safe for concurrent use.
type ledger struct {
	clients *clients

	mu      sync.Mutex
	claimed []resource
}

// A failedRemoval is a resource that could not be removed.
type failedRemoval struct {
	resource
	err error
}

// claim checks that a resource does not exist and adds it to the ledger. Call it before creating the resource, because
// a create can take effect even if its response is lost.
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

// removeEarly starts deleting a claimed resource, and does not wait.
func (l *ledger) removeEarly(ctx context.Context, r resource) {
	_ = r.kind.delete(ctx, l.clients, r.name()) // The resource stays in the ledger, so removeAll retries.
}

// removeAll deletes every claimed resource, and returns those that it could not delete.
func (l *ledger) removeAll(ctx context.Context) []failedRemoval {
	ctx, cancel := context.WithTimeout(ctx, cleanUpTimeout)
	defer cancel()
	l.mu.Lock()
	defer l.mu.Unlock()

	// If runcue was interrupted, a create that it sent may take effect shortly after it exits.
	time.Sleep(grace)
	errs := make([]error, len(l.claimed))
	var removals sync.WaitGroup
	for i, r := range l.claimed {
		removals.Go(func() { errs[i] = l.remove(ctx, r) })
	}
	removals.Wait()

	var failedRemovals []failedRemoval
	for i, err := range errs {
		if err != nil {
			failedRemovals = append(failedRemovals, failedRemoval{l.claimed[i], err})
		}
	}
	return failedRemovals
}

// remove deletes a resource until a read no longer finds it. Pub/Sub's reads can miss a new resource, so there it
// continues until a delete no longer finds it.
func (l *ledger) remove(ctx context.Context, r resource) error {
	for r.kind.pubsub || !isAbsent(r.kind.get(ctx, l.clients, r.name())) {
		err := r.kind.delete(ctx, l.clients, r.name())
		if r.kind.pubsub && isNotFound(err) {
			return nil
		}
		if status.Code(err) == codes.PermissionDenied {
			return err
		}
		if transport.Sleep(ctx, longestPause) != nil {
			return fmt.Errorf("not gone after %v; the last delete %s", cleanUpTimeout, outcomeOf(err))
		}
	}
	return nil
}
