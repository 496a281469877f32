package cloudrun

import (
	"context"
	"errors"
	"fmt"
	"path"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/grpc/codes"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
)

const (
	minPageSize, maxPageSize = 50, 500
	allRegions               = addr.AllRegions
)

// Get reads one service. The result is absent if it does not exist.
func (c *Client) Get(ctx context.Context, id addr.ID) (kind.Root, error) {
	return c.GetInTurn(ctx, nil, id)
}

// GetInTurn is Get with a permit, if that is not nil. It then returns a 429
// instead of waiting it out, so that the caller can let others go first.
func (c *Client) GetInTurn(ctx context.Context, permit *Permit, id addr.ID) (kind.Root, error) {
	var svc *runpb.Service
	err := c.call(ctx, request{method: "GetService", resource: id.FullName(), Location: id.Location, permit: permit}, func(ctx context.Context) (err error) {
		svc, err = c.services.GetService(ctx, &runpb.GetServiceRequest{Name: id.FullName()}, noRetry())
		return err
	})
	if Is(err, codes.NotFound) {
		return id.Kind.Absent(), nil
	}
	return svc, err
}

// List reads all services of a location: all of them or an error, never a part.
func (c *Client) List(ctx context.Context, _ *kind.Kind, l addr.Location) ([]kind.Root, error) {
	services, unreachable, err := c.list(ctx, l, 0)
	if err == nil && len(unreachable) > 0 {
		err = errors.New("the region is unreachable; try again later")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot list the services of %s in %s: %w", l.Project, l.Region, err)
	}
	return services, nil
}

// list also returns the regions that the answer left out. A patience of 0 means the usual retries.
func (c *Client) list(ctx context.Context, l addr.Location, patience time.Duration) ([]kind.Root, []string, error) {
	var services []kind.Root
	var unreachable []string
	r := request{method: "ListServices", resource: l.Parent(), Location: l, patience: patience}
	// Next would hide an empty page, and with it the regions that it calls unreachable.
	err := c.pages(ctx, r, func(ctx context.Context, size int, token string) (string, error) {
		it := c.services.ListServices(ctx, &runpb.ListServicesRequest{Parent: l.Parent()}, noRetry())
		page, next, err := it.InternalFetch(size, token)
		response, _ := it.Response.(*runpb.ListServicesResponse)
		for _, svc := range page {
			services = append(services, svc)
		}
		for _, location := range response.GetUnreachable() {
			unreachable = append(unreachable, path.Base(location))
		}
		return next, err
	})
	return services, unreachable, err
}

// pages fetches page after page. Only the want of a next token ends a list: a page may be short, or empty.
func (c *Client) pages(ctx context.Context, r request, fetch func(ctx context.Context, size int, token string) (next string, err error)) error {
	const maxRepeats = 100
	size, token, seen := maxPageSize, "", map[string]int{}
	for {
		err := c.call(ctx, r, func(ctx context.Context) error {
			next, err := fetch(ctx, size, token)
			if err == nil {
				token = next
			} else if ctx.Err() != nil { // a smaller page may come in time
				size = max(size/2, minPageSize)
			}
			return err
		})
		if err != nil || token == "" {
			return err
		}
		if seen[token]++; seen[token] > maxRepeats {
			return errors.New("the server keeps giving the same page token")
		}
	}
}

// Revision reads one revision by its short name. It returns nil if there is none.
func (c *Client) Revision(ctx context.Context, id addr.ID, name string) (*runpb.Revision, error) {
	var revision *runpb.Revision
	resource := id.FullName() + "/revisions/" + name
	err := c.call(ctx, request{method: "GetRevision", resource: resource, Location: id.Location}, func(ctx context.Context) (err error) {
		revision, err = c.revisions.GetRevision(ctx, &runpb.GetRevisionRequest{Name: resource}, noRetry())
		return err
	})
	if err != nil && !Is(err, codes.NotFound) {
		return nil, fmt.Errorf("cannot read revision %s: %w", name, err)
	}
	return revision, nil
}

// Revisions reads all revisions of a service, in no particular order.
func (c *Client) Revisions(ctx context.Context, id addr.ID) ([]*runpb.Revision, error) {
	var revisions []*runpb.Revision
	r := request{method: "ListRevisions", resource: id.FullName(), Location: id.Location}
	err := c.pages(ctx, r, func(ctx context.Context, size int, token string) (string, error) {
		it := c.revisions.ListRevisions(ctx, &runpb.ListRevisionsRequest{Parent: id.FullName()}, noRetry())
		page, next, err := it.InternalFetch(size, token)
		revisions = append(revisions, page...)
		return next, err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot list the revisions of %s: %w", id.Name, err)
	}
	return revisions, nil
}
