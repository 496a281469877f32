package transport

import (
	"context"
	"fmt"
	"time"

	"cloud.google.com/go/iam/apiv1/iampb"
	"google.golang.org/grpc/codes"
)

// PolicyVersion is the IAM policy version that supports conditions. Using a lower version would drop them.
const PolicyVersion = 3

// A PolicyStore reads and writes the IAM policy of one resource.
type PolicyStore struct {
	Resource string
	Get      func(context.Context) (*iampb.Policy, error)
	Set      func(context.Context, *iampb.Policy) error
}

// EditPolicy reads the policy and calls edit. If edit reports a change, it writes the policy back with its etag. After
// a conflict it starts over. Retrying a write whose response was lost is safe: if the write took effect, the etag is
// stale and the retry is a conflict.
func (c *Caller) EditPolicy(ctx context.Context, store PolicyStore, edit func(*iampb.Policy) bool) error {
	const maxConflicts = 10
	conflicts, backoff := 0, c.Backoff("edit the policy of "+store.Resource)
	for {
		policy, err := store.Get(ctx)
		if err != nil {
			return err
		}
		if changed := edit(policy); !changed {
			return nil
		}
		if err = store.Set(ctx, policy); err == nil {
			return nil
		}
		conflicts++
		if !Is(err, codes.Aborted) || conflicts == maxConflicts {
			return fmt.Errorf("cannot write the IAM policy: %w", err)
		}
		if err := Sleep(ctx, backoff.Pause(100*time.Millisecond, conflicts, 2*time.Second)); err != nil {
			return err
		}
	}
}
