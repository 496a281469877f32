package cloudrun

import (
	"context"
	"errors"
	"fmt"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/grpc/codes"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/google/transport"
)

// TimeToAppear is how long reads may still return NotFound after an execution has started.
const TimeToAppear = 10 * time.Second

// Execution reads one execution of a job by its short name. It returns nil if there is none.
func (c *Client) Execution(ctx context.Context, job addr.ID, name string) (*runpb.Execution, error) {
	var execution *runpb.Execution
	r := request("GetExecution", job)
	r.Resource += "/executions/" + name
	err := c.api.Do(ctx, r, func(ctx context.Context) (err error) {
		execution, err = c.clients.executions.GetExecution(ctx, &runpb.GetExecutionRequest{Name: r.Resource}, transport.NoRetry)
		return err
	})
	if err != nil && !transport.Is(err, codes.NotFound) {
		return nil, fmt.Errorf("cannot read execution %s: %w", name, err)
	}
	return execution, nil
}

// RecentExecutions returns the first page of a job's executions, which holds the newest executions.
func (c *Client) RecentExecutions(ctx context.Context, job addr.ID) ([]*runpb.Execution, error) {
	const pageSize = 100
	var executions []*runpb.Execution
	err := c.api.Do(ctx, request("ListExecutions", job), func(ctx context.Context) (err error) {
		it := c.clients.executions.ListExecutions(ctx, &runpb.ListExecutionsRequest{Parent: job.FullName()}, transport.NoRetry)
		executions, _, err = it.InternalFetch(pageSize, "")
		return err
	})
	return executions, err
}

// AwaitExecution waits for an execution to succeed or fail, and returns it. It returns nil if the execution is deleted
// or does not appear within the grace period.
//
// It polls the execution rather than an operation. The operation of an execution token or a cancellation can finish
// without reporting the execution's outcome.
func (c *Client) AwaitExecution(ctx context.Context, job addr.ID, name string, grace time.Duration) (*runpb.Execution, error) {
	timer := newPollTimer()
	for {
		execution, err := c.Execution(ctx, job, name)
		switch state := readiness.OfExecution(execution); {
		case isTransient(err):
		case err != nil:
			return nil, err
		case state == readiness.Running:
			grace = 0
		case state != readiness.NotFound || time.Since(timer.start) >= grace:
			return execution, nil
		}
		if err := timer.wait(ctx); err != nil {
			return nil, err
		}
	}
}

// Run starts an execution of the live job and returns its short name. It does not retry, because every request that reaches
// the server starts an execution. After an error, transport.MayHaveApplied reports whether an execution may have started.
func (c *Client) Run(ctx context.Context, id addr.ID, live *runpb.Job, overrides *runpb.RunJobRequest_Overrides) (string, error) {
	var started *runpb.Execution
	r := request("RunJob", id)
	r.Write = true
	err := c.api.Once(ctx, r, func(ctx context.Context) error {
		op, err := c.clients.jobs.RunJob(ctx, &runpb.RunJobRequest{Name: id.FullName(), Overrides: overrides}, transport.NoRetry)
		if err == nil {
			started, _ = op.Metadata() // nil if the server sent none
		}
		return err
	})
	if err != nil || started.GetName() != "" {
		return addr.ShortName(started.GetName()), err
	}
	after, err := c.Get(ctx, id)
	job := kind.AsJob(after)
	if err != nil || job.GetExecutionCount() != live.GetExecutionCount()+1 {
		return "", errors.New(`an execution has started, but the server does not say which; see "runcue status"`)
	}
	return addr.ShortName(job.GetLatestCreatedExecution().GetName()), nil
}
