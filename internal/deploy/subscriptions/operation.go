package subscriptions

import (
	"context"
	"errors"
	"fmt"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/grpc/codes"

	"github.com/runcue/runcue/internal/api/invoke"
	"github.com/runcue/runcue/internal/api/subscription"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/google/pubsub"
	"github.com/runcue/runcue/internal/google/transport"
)

// An operation brings one subscription to its goal. It implements attach.Operation.
type operation struct {
	client *pubsub.Client
	id     subscription.ID
	// name is the subscription's key in the configuration.
	name   string
	target invoke.Target
	goal   goal
	wanted subscription.Subscription
	// wasSeen and isRecorded say whether the plan found the subscription in Pub/Sub, and in its owner's record.
	wasSeen, isRecorded bool
	// mayShorten is set if the plan says that the subscription will keep its messages for a shorter time.
	mayShorten bool
}

// A goal is the state that an operation brings its subscription to.
type goal int

const (
	asDeclared goal = iota
	deleted
	forgotten // it leaves the record, because it is gone or is no longer the owner's
)

func (o operation) Apply(ctx context.Context) error {
	change := o.remove
	if o.goal == asDeclared {
		change = o.write
	}
	if err := change(ctx); err != nil {
		return fmt.Errorf("subscription %s: %w", o.name, err)
	}
	return nil
}

// read returns the subscription, or nil if there is none. If it is expected to exist, read gives Pub/Sub time to show it.
func (o operation) read(ctx context.Context, isExpected bool) (live *pubsubpb.Subscription, err error) {
	get := func() (err error) {
		live, err = o.client.Get(ctx, o.id)
		return err
	}
	if isExpected {
		err = o.client.UntilFound(ctx, o.id, get)
	} else {
		err = get()
	}
	if transport.Is(err, codes.NotFound) {
		return nil, nil
	}
	return live, err
}

func (o operation) remove(ctx context.Context) error {
	live, err := o.read(ctx, o.goal == deleted)
	switch {
	case err != nil || !subscription.PushesTo(live, o.target):
		return err
	case o.goal == forgotten:
		return errors.New("it has started to push to this service since the plan, so it was not deleted; plan again")
	}
	return o.client.Delete(ctx, o.id)
}

// write makes the subscription as declared. The service agent gets each of its grants as early as possible.
func (o operation) write(ctx context.Context) error {
	if err := o.grantToAgent(ctx, publisherRole); err != nil {
		return err
	}
	if o.wasSeen {
		return o.update(ctx)
	}
	err := o.client.Create(ctx, o.wanted.Message(o.target, nil))
	switch {
	case transport.Is(err, codes.AlreadyExists): // an answer was lost, or someone else was first
		return o.update(ctx)
	case transport.Is(err, codes.NotFound):
		return fmt.Errorf("%w; create the topic, or correct its name", err)
	case err != nil:
		return err
	}
	return o.client.UntilFound(ctx, o.id, func() error { return o.grantToAgent(ctx, subscriberRole) })
}

func (o operation) update(ctx context.Context) error {
	live, err := o.read(ctx, true)
	if err != nil {
		return err
	}
	if live == nil {
		return errors.New("someone has deleted it since the plan; plan again")
	}
	wanted, diffs, err := o.compare(live)
	if err != nil {
		return err
	}
	if err := o.grantToAgent(ctx, subscriberRole); err != nil || len(diffs) == 0 {
		return err
	}
	return o.client.Update(ctx, wanted, subscription.Mask(diffs))
}

// checkNotCreated fails if another apply has created the subscription while this one dropped it from the record.
// The read before the record was written can miss it, because a get may not find a subscription that is new.
func (o operation) checkNotCreated(ctx context.Context) error {
	live, err := o.read(ctx, false)
	if err != nil || !subscription.PushesTo(live, o.target) {
		return err
	}
	return fmt.Errorf("another apply created the subscription %s while this one dropped it; "+
		"it is not deleted, and stays unmanaged unless it is declared again", o.id.Name)
}

// Reconcile only reports a subscription that another apply has dropped from the record. Deleting it could lose messages.
func (o operation) Reconcile(ctx context.Context, recorded record.Attachments) (conflict string, err error) {
	if o.goal == forgotten && recorded[Field][o.id.Name].Name == "" {
		return "", o.checkNotCreated(ctx)
	}
	if o.goal == asDeclared && recorded[Field][o.id.Name].Name == "" {
		conflict = fmt.Sprintf("another apply dropped the subscription %s while it was being written; "+
			"it is not deleted, and stays unmanaged unless it is declared again", o.id.Name)
	}
	return conflict, nil
}
