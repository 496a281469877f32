package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/google/cloudrun"
)

func unfinishedRevocation(err error) error {
	return fmt.Errorf("a revocation is not finished, and stays in the next plan: %w", err)
}

// revoke finishes the revocations of the steps that succeeded. A derived grant
// stays while a fresh read shows that a revision still needs it.
func (r *runner) revoke(ctx context.Context, tasks []*task) {
	usage := sync.OnceValues(func() (*plan.Usage, error) { return r.Usage(ctx) })
	byLocation := map[addr.Location][]*task{} // so that a throttled one does not hold up another
	for _, t := range tasks {
		if l := t.approved.ID.Location; len(t.revoke) > 0 && t.result.OK() {
			byLocation[l] = append(byLocation[l], t)
			if slices.ContainsFunc(t.revoke, awaitsCallers) {
				_, _ = usage() // read it now, so that the tasks only share the answer
			}
		}
	}
	var locations sync.WaitGroup
	for _, tasks := range byLocation {
		locations.Go(func() {
			var g errgroup.Group
			g.SetLimit(r.Parallelism)
			for _, t := range tasks {
				g.Go(func() error {
					if err := t.revokeUnused(ctx, usage); err != nil {
						t.end(unfinishedRevocation(err))
						r.Observer.Finished(t.result)
					}
					return nil
				})
			}
			_ = g.Wait() // a task's failure is its result, not the group's
		})
	}
	locations.Wait()
}

func awaitsCallers(r plan.Revocation) bool { return r.Derived && r.When == plan.AfterCallers }

func (t *task) revokeUnused(ctx context.Context, usage func() (*plan.Usage, error)) error {
	var members []string
	t.held = map[string]string{}
	for _, r := range t.revoke {
		if awaitsCallers(r) {
			u, err := usage()
			if err != nil {
				return err
			}
			if why := u.Needs(r.Member, t.settled); why != "" {
				t.held[r.Member] = why
				continue
			}
		}
		members = append(members, r.Member)
	}
	if len(members) == 0 {
		return nil
	}
	if err := t.remove(ctx, members); err != nil {
		return err
	}
	t.revoke = slices.DeleteFunc(slices.Clone(t.revoke), func(r plan.Revocation) bool { return slices.Contains(members, r.Member) })

	if err := t.forget(ctx, members); err != nil {
		return err
	}
	_, err := t.removeUnrecorded(ctx, members)
	return err
}

// forget takes members that have lost their access out of the record.
func (t *task) forget(ctx context.Context, members []string) error {
	forget := t.approved.Forget(members, t.Version)
	for w := new(writer); ; {
		// The permit comes first, or the read would be stale by the time of the write.
		permit, err := t.client.AwaitWrite(ctx, forget.ID.Location)
		if err == nil {
			_, _, err = w.write(ctx, t.runner, forget, cloudrun.Turn{Write: permit}, func(*plan.Step) {})
		}
		retry, again := errors.AsType[*retryError](err)
		if !again {
			return err
		}
		select {
		case <-time.After(retry.after):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
