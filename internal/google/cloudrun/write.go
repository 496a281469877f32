package cloudrun

import (
	"cmp"
	"context"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
)

// A Rollout is a write that the server has accepted.
type Rollout struct {
	// Generation is the one that the write gave the service.
	Generation int64

	id        addr.ID
	uid       string // empty if it is not known
	operation string // empty if there is none to ask about
	deleting  bool
}

// RolloutOf returns the rollout that a live service is in, whoever started it.
// If deleting is set, it ends only once the service is gone.
func RolloutOf(id addr.ID, live kind.Root, deleting bool) *Rollout {
	return &Rollout{Generation: live.GetGeneration(), id: id, uid: live.GetUid(), deleting: deleting}
}

// An operation is what the client library returns for any write.
type operation interface {
	Name() string
	Metadata() (*runpb.Service, error)
}

// Send sends a create, update or delete request once, and spends the permit, for
// which it waits if that is nil. Live is the read that the write rests on, or nil.
// After an error, MayHaveApplied says whether the write may have been made.
func (c *Client) Send(ctx context.Context, permit *Permit, id addr.ID, live kind.Root, write *kind.Write) (*Rollout, error) {
	var op operation
	err := c.once(ctx, writeRequest(id, write), permit, func(ctx context.Context) (err error) {
		op, err = c.start(ctx, id, write, false)
		return err
	})
	if err != nil {
		return nil, err
	}
	accepted, _ := op.Metadata() // without it, the read says what to expect
	deleting := write.Verb == kind.Delete
	return &Rollout{
		Generation: cmp.Or(accepted.GetGeneration(), live.GetGeneration()+1),
		id:         id, uid: cmp.Or(accepted.GetUid(), live.GetUid()), operation: op.Name(), deleting: deleting,
	}, nil
}

// Validate asks whether the server would accept a write, and changes nothing.
// The operation that the server answers with is never stored, so it is not polled.
func (c *Client) Validate(ctx context.Context, id addr.ID, write *kind.Write) error {
	return c.call(ctx, writeRequest(id, write), func(ctx context.Context) error {
		_, err := c.start(ctx, id, write, true)
		return err
	})
}

func writeRequest(id addr.ID, write *kind.Write) request {
	return request{method: string(write.Verb) + "Service", resource: id.FullName(), Location: id.Location, write: true}
}

func (c *Client) start(ctx context.Context, id addr.ID, write *kind.Write, validateOnly bool) (operation, error) {
	svc := kind.AsService(write.Object)
	switch write.Verb {
	case kind.Create:
		return c.services.CreateService(ctx,
			&runpb.CreateServiceRequest{Parent: id.Parent(), ServiceId: id.Name, Service: svc, ValidateOnly: validateOnly}, noRetry())
	case kind.Delete:
		return c.services.DeleteService(ctx,
			&runpb.DeleteServiceRequest{Name: svc.GetName(), Etag: svc.GetEtag(), ValidateOnly: validateOnly}, noRetry())
	}
	update := &runpb.UpdateServiceRequest{Service: svc, ForceNewRevision: write.ForceRevision, ValidateOnly: validateOnly}
	if write.Mask != nil {
		update.UpdateMask = &fieldmaskpb.FieldMask{Paths: write.Mask}
	}
	return c.services.UpdateService(ctx, update, noRetry())
}
