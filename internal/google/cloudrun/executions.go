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

// TimeToAppear is how long after its start an execution may still read as missing.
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

// RecentExecutions returns the first page of a job's executions, which has the newest.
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

// AwaitExecution returns the execution once it has ended, well or badly. It returns nil
// if that is deleted, or has not appeared within the grace.
//
// It does not follow an operation, since that of a token or a cancellation can end without saying how the execution did.
func (c *Client) AwaitExecution(ctx context.Context, job addr.ID, name string, grace time.Duration) (*runpb.Execution, error) {
	pace := newPace()
	for {
		execution, err := c.Execution(ctx, job, name)
		switch state := readiness.OfExecution(execution); {
		case isPassing(err):
		case err != nil:
			return nil, err
		case state == readiness.Running:
			grace = 0
		case state != readiness.NotFound || time.Since(pace.start) >= grace:
			return execution, nil
		}
		if err := pace.wait(ctx); err != nil {
			return nil, err
		}
	}
}

// Run starts an execution of the live job, and returns its short name. Every request that arrives
// makes one, so it is sent once. After an error, transport.MayHaveApplied says whether it may have arrived.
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
