package cloudrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/grpc/codes"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/google/transport"
	"github.com/runcue/runcue/internal/parallel"
)

// Get reads one resource. The result is absent if it does not exist.
func (c *Client) Get(ctx context.Context, id addr.ID) (kind.Root, error) {
	return c.GetInTurn(ctx, nil, id)
}

// GetInTurn is like Get, but uses the permit if it is not nil. With a permit, it returns a 429 error instead of
// retrying, so that the caller can let other work go first.
func (c *Client) GetInTurn(ctx context.Context, permit *transport.Permit, id addr.ID) (kind.Root, error) {
	r := request(method("Get", id.Kind), id)
	r.Permit = permit
	live := id.Kind.Absent()
	err := c.api.Do(ctx, r, func(ctx context.Context) (err error) {
		live, err = c.clients.of(id.Kind).get(ctx, id)
		return err
	})
	if transport.Is(err, codes.NotFound) {
		return id.Kind.Absent(), nil
	}
	return live, err
}

// GetMany reads the resources, and returns those that it could read, with the first error. Where many are in one collection,
// it lists them to save quota. A list may lag, so the result can be older than a version that the caller has already seen.
func (c *Client) GetMany(ctx context.Context, ids []addr.ID) (map[addr.ID]kind.Root, error) {
	const worthListing = 20
	counts := map[addr.Collection]int{}
	var large []addr.Collection
	for _, id := range ids {
		if counts[id.Collection()]++; counts[id.Collection()] == worthListing {
			large = append(large, id.Collection())
		}
	}
	listed := c.NewInventory()
	_ = listed.List(ctx, large) // what a list does not return is read on its own

	var mu sync.Mutex
	var firstErr error
	found := make(map[addr.ID]kind.Root, len(ids))
	_ = parallel.Each(ctx, ids, func(ctx context.Context, id addr.ID) (err error) {
		live := listed.Resources[id]
		if live == nil {
			live, err = c.Get(ctx, id)
		}
		mu.Lock()
		defer mu.Unlock()
		if firstErr = cmp.Or(firstErr, err); err == nil {
			found[id] = live
		}
		return nil // one failed read must not cancel the others
	})
	return found, firstErr
}

// A listing holds the resources that the server listed, and the regions that it could not reach.
type listing struct {
	resources   []kind.Root
	unreachable []string
}

// List returns all resources of one kind in a location. It returns an error rather than a partial list.
func (c *Client) List(ctx context.Context, k *kind.Kind, l addr.Location) ([]kind.Root, error) {
	var found listing
	err := c.list(ctx, k, l, 0, &found)
	if err == nil && len(found.unreachable) > 0 {
		err = errors.New("the region is unreachable; try again later")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot list the %ss of %s in %s: %w", k.Noun, l.Project, l.Region, err)
	}
	return found.resources, nil
}

func (c *Client) list(ctx context.Context, k *kind.Kind, l addr.Location, retryBudget time.Duration, into *listing) error {
	r := transport.Request{Method: method("List", k) + "s", Resource: l.Parent(), Location: l, RetryBudget: retryBudget}
	return c.api.Pages(ctx, r, func(ctx context.Context, size int, token string) (string, error) {
		return c.clients.of(k).list(ctx, l, size, token, into)
	})
}

// Revision reads one revision by its short name. It returns nil if there is none.
func (c *Client) Revision(ctx context.Context, id addr.ID, name string) (*runpb.Revision, error) {
	var revision *runpb.Revision
	r := request("GetRevision", id)
	r.Resource += "/revisions/" + name
	err := c.api.Do(ctx, r, func(ctx context.Context) (err error) {
		revision, err = c.clients.revisions.GetRevision(ctx, &runpb.GetRevisionRequest{Name: r.Resource}, transport.NoRetry)
		return err
	})
	if err != nil && !transport.Is(err, codes.NotFound) {
		return nil, fmt.Errorf("cannot read revision %s: %w", name, err)
	}
	return revision, nil
}

// Revisions reads all revisions of a resource, in no particular order.
func (c *Client) Revisions(ctx context.Context, id addr.ID) ([]*runpb.Revision, error) {
	var revisions []*runpb.Revision
	err := c.api.Pages(ctx, request("ListRevisions", id), func(ctx context.Context, size int, token string) (string, error) {
		it := c.clients.revisions.ListRevisions(ctx, &runpb.ListRevisionsRequest{Parent: id.FullName()}, transport.NoRetry)
		page, next, err := it.InternalFetch(size, token)
		revisions = append(revisions, page...)
		return next, err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot list the revisions of %s: %w", id.Name, err)
	}
	return revisions, nil
}
