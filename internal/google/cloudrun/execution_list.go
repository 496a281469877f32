package cloudrun

import (
	"context"
	"fmt"
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/google/transport"
)

// Executions reads all executions of a job, newest first.
func (c *Client) Executions(ctx context.Context, job addr.ID) ([]*runpb.Execution, error) {
	var executions []*runpb.Execution
	err := c.api.Pages(ctx, request("ListExecutions", job), func(ctx context.Context, size int, token string) (string, error) {
		it := c.clients.executions.ListExecutions(ctx, &runpb.ListExecutionsRequest{Parent: job.FullName()}, transport.NoRetry)
		page, next, err := it.InternalFetch(size, token)
		executions = append(executions, page...)
		return next, err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot list the executions of %s: %w", job.Name, err)
	}
	slices.SortStableFunc(executions, func(a, b *runpb.Execution) int {
		return b.GetCreateTime().AsTime().Compare(a.GetCreateTime().AsTime())
	})
	return executions, nil
}
