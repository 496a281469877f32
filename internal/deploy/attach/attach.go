// Package attach holds the life cycle that all attachments share. An attachment is a thing
// outside Cloud Run that calls one resource and belongs to it, such as a Cloud Scheduler job or a push subscription.
//
// An attachment is recorded on its owner before it is created, and stays recorded until it is deleted. It is written once the
// owner's new revision serves and its account has access. It is deleted before its owner.
//
// A new type implements [Type], [Planner] and [Operation]. The planner and apply need no change.
// docs/contributing/architecture.md lists the steps.
package attach

import (
	"context"
	"slices"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/invoke"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/record"
)

// A Type reads the live attachments of one type.
type Type interface {
	// Read reads the attachments that the owners declare or have recorded. It makes no call if there are none.
	Read(ctx context.Context, owners []Owner) (Planner, error)
}

// A Planner plans the attachments of one type, from what was read. It does no I/O.
type Planner interface {
	// Field returns the CUE field that declares such attachments. It is also their key in the record.
	Field() string
	// Declared returns the IDs of the attachments that the resource declares.
	Declared(*fleet.Resource) []string
	// Plan plans one attachment that the owner declares or has recorded. It must not fail if the owner is to be deleted.
	Plan(owner Owner, id string) (Change, error)
}

// An Owner is a resource that has attachments.
type Owner struct {
	ID addr.ID
	// Config is nil for a resource that has left the configuration.
	Config *fleet.Resource
	// Live is absent if the resource does not exist.
	Live kind.Root
	// Recorded is what the record lists now. AsRead is what it listed earlier, when the attachments were read.
	// They differ if the step is planned again after another apply has written the resource.
	Recorded, AsRead record.Attachments
	// IsDeleted is set if the resource is to be deleted, together with all its attachments.
	IsDeleted bool
	// Prune is set if the user allows deletions that lose data.
	Prune bool
}

// OwnerOf returns the owner for a live resource. Its configuration may be nil.
func OwnerOf(id addr.ID, config *fleet.Resource, live kind.Root) Owner {
	recorded := record.Of(live).Attachments
	return Owner{ID: id, Config: config, Live: live, Recorded: recorded, AsRead: recorded}
}

// Target returns the owner as the target of its attachments.
func (o Owner) Target() invoke.Target {
	if o.Config != nil {
		return o.Config.Target(o.Live)
	}
	return invoke.TargetOf(addr.Address{ID: o.ID, Number: traffic.ProjectNumber(o.ID, o.Live)}, o.Live)
}

// A Change is the plan for one attachment.
type Change struct {
	// Entry is what the record says once the change is done. It is zero if the attachment is removed.
	Entry record.Attachment
	// Pending is what the record says until then, if that differs from Entry.
	// A removal must set it to the recorded entry, so that the attachment stays recorded until it is deleted.
	Pending record.Attachment
	// Grant is the IAM grant on the owner that the attachment needs, if any. LiveGrant is the one that the live attachment relies on.
	// A live attachment that stays as it is keeps that grant, but is never given one.
	Grant, LiveGrant string
	// AwaitsGrant is set if a new grant must take effect before the operation, because refused calls would do harm.
	AwaitsGrant bool
	// DropsDeclaration is set if one of the attachment's recorded settings is no longer declared.
	DropsDeclaration bool
	// Prerequisites lists what must exist for the operation to succeed.
	Prerequisites []Prerequisite
	// Diffs has paths that start with the type's field.
	Diffs    []meaning.Difference
	Warnings []string
	// Operation is nil if there is nothing to do.
	Operation Operation
	// Urgent is the part of the change that waits neither for a promotion nor for dependencies, such as pausing a schedule. It may be nil.
	Urgent *Change
}

// A Prerequisite is a topic or a service account that an attachment refers to. Preflight looks it up.
type Prerequisite struct {
	// Either Topic or Account is set. They are a full name and an email address.
	Topic, Account string
	Field          fieldpath.Path
}

// An Operation makes the API calls for one change. Both methods first read the attachment again, so they can be repeated.
type Operation interface {
	Apply(ctx context.Context) error
	// Reconcile undoes anything that the record no longer lists, because another apply has written the record in the meantime.
	// If that undoes this operation, it also returns a description of the conflict.
	Reconcile(ctx context.Context, recorded record.Attachments) (conflict string, err error)
}

// Under returns the differences with their paths below an attachment's field and name.
func Under(field, name string, diffs ...meaning.Difference) []meaning.Difference {
	diffs = slices.Clone(diffs)
	for i := range diffs {
		diffs[i].Path = fieldpath.Path{field, name}.Child(diffs[i].Path...)
	}
	return diffs
}
