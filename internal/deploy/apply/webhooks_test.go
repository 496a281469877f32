package apply_test

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/attach"
	"github.com/runcue/runcue/internal/deploy/record"
)

const (
	webhookField  = "webhooks"
	webhookMember = "serviceAccount:hooks@acme-prod.iam.gserviceaccount.com"
)

// webhooks is a made-up type of attachment, which lives in memory. The planner and apply know nothing about it.
type webhooks struct {
	// declared holds the IDs by their owner's key. It takes the place of a CUE field.
	declared map[string][]string
	// before is called before each creation and deletion. An error from it fails that call.
	before func(owner addr.ID, id string, creates bool) error

	mu   sync.Mutex
	live map[string]bool
}

func (w *webhooks) ids() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Sorted(maps.Keys(w.live))
}

func (w *webhooks) Read(context.Context, []attach.Owner) (attach.Planner, error) {
	return webhookPlanner{w, w.ids()}, nil
}

type webhookPlanner struct {
	store    *webhooks
	existing []string
}

func (webhookPlanner) Field() string { return webhookField }

func (p webhookPlanner) Declared(r *fleet.Resource) []string {
	return slices.Clone(p.store.declared[r.Key])
}

func (p webhookPlanner) Plan(owner attach.Owner, id string) (attach.Change, error) {
	var c attach.Change
	isWanted := !owner.IsDeleted && slices.Contains(p.Declared(owner.Config), id)
	diff := meaning.Difference{Path: fieldpath.Path{webhookField, id}}
	if isWanted {
		c.Entry, c.Grant, diff.After = record.Attachment{Name: id}, webhookMember, meaning.TextValue(id)
	} else {
		diff.Before = meaning.TextValue(id)
	}
	if isWanted != slices.Contains(p.existing, id) {
		c.Diffs, c.Operation = []meaning.Difference{diff}, webhookOperation{p.store, owner.ID, id, isWanted}
	}
	if !isWanted && c.Operation != nil {
		c.Pending = owner.Recorded[webhookField][id]
	}
	return c, nil
}

type webhookOperation struct {
	store   *webhooks
	owner   addr.ID
	id      string
	creates bool
}

func (o webhookOperation) Apply(context.Context) error {
	if err := o.store.before(o.owner, o.id, o.creates); err != nil {
		return err
	}
	o.store.mu.Lock()
	defer o.store.mu.Unlock()
	if o.creates {
		o.store.live[o.id] = true
	} else {
		delete(o.store.live, o.id)
	}
	return nil
}

// Reconcile has nothing to take back, because these tests run one apply at a time.
func (webhookOperation) Reconcile(context.Context, record.Attachments) (string, error) {
	return "", nil
}
