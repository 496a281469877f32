package cloudrun

import (
	"cmp"
	"context"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/google/transport"
)

// A Rollout is a write that the server has accepted.
type Rollout struct {
	// Generation is the resource's generation after the write.
	Generation int64

	id        addr.ID
	uid       string // empty if it is not known
	operation string // empty if there is no operation to poll
	deleting  bool
}

// RolloutOf returns the current rollout of a live resource, whichever client started it. If deleting is set, the
// rollout ends only when the resource is gone.
func RolloutOf(id addr.ID, live kind.Root, deleting bool) *Rollout {
	return &Rollout{Generation: live.GetGeneration(), id: id, uid: live.GetUid(), deleting: deleting}
}

// Send sends a write once, using the permit. If permit is nil, Send waits for quota. The live argument is the resource
// that the write was planned from, and may be absent. After an error, transport.MayHaveApplied reports whether the
// write may have taken effect.
func (c *Client) Send(ctx context.Context, permit *transport.Permit, id addr.ID, live kind.Root, write *kind.Write) (*Rollout, error) {
	r := request(method(write.Verb, id.Kind), id)
	r.Write, r.Permit = true, permit
	var operation string
	accepted := id.Kind.Absent()
	err := c.api.Once(ctx, r, func(ctx context.Context) (err error) {
		operation, accepted, err = c.clients.of(id.Kind).write(ctx, id, write, false)
		return err
	})
	if err != nil {
		return nil, err
	}
	// If the response does not include the resource, derive the generation and UID from live.
	return &Rollout{
		Generation: cmp.Or(accepted.GetGeneration(), live.GetGeneration()+1),
		id:         id, uid: cmp.Or(accepted.GetUid(), live.GetUid()), operation: operation, deleting: write.Verb == kind.Delete,
	}, nil
}

// Validate asks whether the server would accept a write, without changing anything. It does not poll the returned
// operation, because the server does not store it.
func (c *Client) Validate(ctx context.Context, id addr.ID, write *kind.Write) error {
	r := request(method(write.Verb, id.Kind), id)
	r.Write = true
	return c.api.Do(ctx, r, func(ctx context.Context) error {
		_, _, err := c.clients.of(id.Kind).write(ctx, id, write, true)
		return err
	})
}
