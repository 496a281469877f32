package cloudrun

import (
	"cmp"
	"context"
	"fmt"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/proto"

	"github.com/runcue/runcue/internal/fleet"
)

// A Rollout is a write that the server has accepted.
type Rollout struct {
	// Generation is the one that the write gave the service.
	Generation int64

	id        fleet.ID
	uid       string // empty if it is not known
	operation string // empty if there is none to ask about
	deleting  bool
}

// RolloutOf returns the rollout that a live service is in, whoever started it.
// If deleting is set, it ends only once the service is gone.
func RolloutOf(id fleet.ID, live *runpb.Service, deleting bool) *Rollout {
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
func (c *Client) Send(ctx context.Context, permit *Permit, id fleet.ID, live *runpb.Service, write proto.Message) (*Rollout, error) {
	var op operation
	err := c.once(ctx, writeRequest(id, write), permit, func(ctx context.Context) (err error) {
		op, err = c.start(ctx, write)
		return err
	})
	if err != nil {
		return nil, err
	}
	accepted, _ := op.Metadata() // without it, the read says what to expect
	_, deleting := write.(*runpb.DeleteServiceRequest)
	return &Rollout{
		Generation: cmp.Or(accepted.GetGeneration(), live.GetGeneration()+1),
		id:         id, uid: cmp.Or(accepted.GetUid(), live.GetUid()), operation: op.Name(), deleting: deleting,
	}, nil
}

// Validate asks whether the server would accept a write, and changes nothing.
// The operation that the server answers with is never stored, so it is not polled.
func (c *Client) Validate(ctx context.Context, id fleet.ID, write proto.Message) error {
	write = proto.Clone(write)
	switch w := write.(type) {
	case *runpb.CreateServiceRequest:
		w.ValidateOnly = true
	case *runpb.UpdateServiceRequest:
		w.ValidateOnly = true
	case *runpb.DeleteServiceRequest:
		w.ValidateOnly = true
	}
	return c.call(ctx, writeRequest(id, write), func(ctx context.Context) error {
		_, err := c.start(ctx, write)
		return err
	})
}

func writeRequest(id fleet.ID, write proto.Message) request {
	name := string(write.ProtoReflect().Descriptor().Name())
	return request{method: name[:len(name)-len("Request")], resource: id.Resource(), Location: id.Location, write: true}
}

func (c *Client) start(ctx context.Context, write proto.Message) (operation, error) {
	switch w := write.(type) {
	case *runpb.CreateServiceRequest:
		return c.services.CreateService(ctx, w, noRetry())
	case *runpb.UpdateServiceRequest:
		return c.services.UpdateService(ctx, w, noRetry())
	case *runpb.DeleteServiceRequest:
		return c.services.DeleteService(ctx, w, noRetry())
	}
	panic(fmt.Sprintf("%T is not a write", write))
}
