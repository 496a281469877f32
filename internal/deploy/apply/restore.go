package apply

import (
	"context"
	"fmt"
	"sync"
	"time"

	"cloud.google.com/go/iam/apiv1/iampb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/iam"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/writer"
)

// A restoration holds all the grants that a rollback restores on one service.
type restoration struct {
	callee *plan.Step
	grants []restoredGrant
	err    error
}

type restoredGrant struct {
	caller *task
	member string
}

// restoreGrants restores the grants that the target revisions of a rollback need to call other services. It runs before
// the deploys and writes each service once, so these writes cannot race with each other or with that service's own rollback.
// The rollback must go ahead in any case, so a failure is only a warning, and the timeout is short.
func (r *runner) restoreGrants(ctx context.Context, tasks []*task) {
	const patience = 5 * time.Second
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("no answer in %v", patience))
	defer cancel()
	restorations := restorationsOf(tasks)
	var restoring sync.WaitGroup
	for _, each := range restorations {
		restoring.Go(func() { each.err = r.restore(ctx, each) })
	}
	restoring.Wait()
	for _, each := range restorations {
		if each.err == nil {
			continue
		}
		for _, g := range each.grants {
			g.caller.warnf("%s may be unable to call %s: %v", g.member, each.callee.Key, each.err)
		}
	}
}

// restorationsOf groups the grants that the tasks need by the service that they call.
func restorationsOf(tasks []*task) []*restoration {
	var all []*restoration
	byCallee := map[addr.ID]*restoration{}
	for _, t := range tasks {
		for _, planned := range t.approved.Rollback.Restores {
			each := byCallee[planned.Callee.ID]
			if each == nil {
				each = &restoration{callee: planned.Callee}
				byCallee[planned.Callee.ID], all = each, append(all, each)
			}
			each.grants = append(each.grants, restoredGrant{t, planned.Member})
		}
	}
	return all
}

// restore records the members and then grants them access. If a member already has
// access, someone else made that grant, so runcue does not record it.
func (r *runner) restore(ctx context.Context, each *restoration) error {
	id := each.callee.ID
	policy, err := r.client.Policy(ctx, id)
	if err != nil {
		return err
	}
	var missing record.Grants
	invokers := iam.Invokers(policy)
	for _, g := range each.grants {
		if !iam.Has(invokers, g.member) {
			missing.AddCaller(g.member, []addr.Location{g.caller.approved.ID.Location})
		}
	}
	members := missing.Members()
	if len(members) == 0 {
		return nil
	}
	step := each.callee.EditRecord(r.Version, func(stored record.Record) record.Record {
		stored.Grants = stored.With(missing)
		return stored
	})
	w := writer.New(r.client, id, r.Timeout)
	w.SkipsRollout = true
	if _, _, err := w.UntilDone(ctx, step); err != nil {
		return err
	}
	return r.client.EditPolicy(ctx, id, func(policy *iampb.Policy) bool { return len(iam.Add(policy, members)) > 0 })
}
