package apply

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/writer"
)

// applyUrgentFirst makes the urgent changes to attachments, such as pausing a schedule, before anything is deployed.
// They then do not wait for a dependency's canary, and are not skipped when a dependency fails.
func (r *runner) applyUrgentFirst(ctx context.Context, deploys []*task) {
	var g errgroup.Group
	g.SetLimit(r.Parallelism)
	for _, t := range deploys {
		if len(t.approved.Attachments.Urgent) > 0 {
			g.Go(func() error {
				t.urgentErr = t.recordAndApplyUrgent(ctx)
				t.didUrgentWork = true
				return nil
			})
		}
	}
	_ = g.Wait() // each task keeps its own error
}

func (t *task) recordAndApplyUrgent(ctx context.Context) error {
	planned := t.approved.Attachments
	step := t.approved.EditRecord(t.runner.Version, func(r record.Record) record.Record {
		r.Attachments = r.Attachments.With(planned.UrgentEntries)
		return r
	})
	w := writer.New(t.runner.client, t.approved.ID, t.runner.Timeout)
	w.SkipsRollout = true
	if _, _, err := w.UntilDone(ctx, step); err != nil {
		return err
	}
	return t.applyOperations(ctx, planned.Urgent, nil)
}

// retryUrgent repeats the urgent changes after the step's own write, if they have failed at the start.
func (t *task) retryUrgent(ctx context.Context) error {
	if t.urgentErr == nil {
		return nil
	}
	t.freeSlot()
	t.urgentErr = nil
	return t.applyOperations(ctx, t.approved.Attachments.Urgent, nil)
}
