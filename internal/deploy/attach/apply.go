package attach

import (
	"cmp"
	"context"
	"fmt"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/deploy/record"
)

// Apply applies the operations in order, and stops at the first failure.
func Apply(ctx context.Context, operations []Operation) error {
	for _, o := range operations {
		if err := o.Apply(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Reconcile reads the owner again, and has each operation undo anything that the record no longer lists. It returns the first conflict.
//
// An attachment and its record cannot be written atomically. So after writing either one, apply checks the other.
// If two applies race, at least one of them sees the mismatch.
func Reconcile(ctx context.Context, operations []Operation, readOwner func(context.Context) (kind.Root, error)) (string, error) {
	if len(operations) == 0 {
		return "", nil
	}
	live, err := readOwner(ctx)
	if err != nil {
		return "", fmt.Errorf("cannot read it again after changing what is attached to it: %w", err)
	}
	if record.IsNewer(live) { // a record from a newer runcue reads as empty, but may list all the attachments
		return "", nil
	}
	stored := record.Of(live)
	var first string
	for _, o := range operations {
		conflict, err := o.Reconcile(ctx, stored.Attachments)
		if err != nil {
			return "", err
		}
		first = cmp.Or(first, conflict)
	}
	return first, nil
}
