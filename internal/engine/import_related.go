package engine

import (
	"context"
	"errors"
	"slices"

	"cloud.google.com/go/iam/apiv1/iampb"
	"google.golang.org/grpc/codes"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/convert/importer"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/schedules"
	"github.com/runcue/runcue/internal/deploy/subscriptions"
	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/google/cloudscheduler"
	"github.com/runcue/runcue/internal/google/transport"
	"github.com/runcue/runcue/internal/parallel"
)

// readRelated reads the Scheduler jobs, the subscriptions and the IAM policies that the import of the originals needs.
func (c connection) readRelated(
	ctx context.Context, originals []importer.Original, locations []addr.Location, diags *diag.List,
) (related importer.Related, err error) {
	originals = slices.DeleteFunc(slices.Clone(originals), func(o importer.Original) bool { return o.Manager() != "" })
	if related.Scheduler, err = c.listSchedulerJobs(ctx, scheduleLocations(originals, locations), diags); err != nil {
		return related, err
	}
	if related.Subscriptions, err = c.listSubscriptions(ctx, originals, diags); err != nil {
		return related, err
	}
	related.Policies, err = c.readImportPolicies(ctx, originals)
	return related, err
}

// scheduleLocations returns where to look for the originals' schedules: the given locations, and any that their records mention.
func scheduleLocations(originals []importer.Original, given []addr.Location) []addr.Location {
	if !slices.ContainsFunc(originals, func(o importer.Original) bool { return o.Kind.HasOwn("schedules") }) {
		return nil
	}
	locations := slices.Clone(given)
	for _, o := range originals {
		for _, id := range schedules.RecordedIDs(o.Project, record.Of(o.Root).Attachments) {
			if !slices.Contains(locations, id.Location) {
				locations = append(locations, id.Location)
			}
		}
	}
	return locations
}

// listSchedulerJobs lists the Cloud Scheduler jobs in each location.
// It skips locations where Scheduler is unavailable, is disabled, or denies permission.
func (c connection) listSchedulerJobs(ctx context.Context, locations []addr.Location, diags *diag.List) (importer.SchedulerJobs, error) {
	listed := importer.SchedulerJobs{}
	for _, l := range locations {
		jobs, err := c.scheduler.List(ctx, l)
		switch {
		case err == nil:
			listed[l] = jobs
		case errors.Is(err, cloudscheduler.ErrNoRegion):
			diags.Notef(importer.RuleSkipped, diag.Pos{}, "", "%s has no Cloud Scheduler; to find schedules elsewhere, add their --region", l.Region)
		case !reportRefusedList(err, diags):
			return nil, err
		}
	}
	return listed, nil
}

// listSubscriptions lists the subscriptions in the project of each service. It skips a project where Pub/Sub refuses that.
func (c connection) listSubscriptions(
	ctx context.Context, originals []importer.Original, diags *diag.List,
) (importer.Subscriptions, error) {
	var projects []string
	for _, o := range originals {
		if o.Kind.HasOwn(subscriptions.Field) && !slices.Contains(projects, o.Project) {
			projects = append(projects, o.Project)
		}
	}
	listed := importer.Subscriptions{}
	for _, project := range projects {
		all, err := c.pubsub.List(ctx, project)
		if err == nil {
			listed[project] = all
		} else if !reportRefusedList(err, diags) {
			return nil, err
		}
	}
	return listed, nil
}

// reportRefusedList adds a diagnostic and returns true if the error is a refusal, which the import survives.
func reportRefusedList(err error, diags *diag.List) bool {
	switch {
	case transport.Denied(err):
		diags.Warnf(importer.RuleSkipped, diag.Pos{}, "", "%v", err)
	case transport.Is(err, codes.PermissionDenied): // for example, the API is disabled
		diags.Notef(importer.RuleSkipped, diag.Pos{}, "", "%v", err)
	default:
		return false
	}
	return true
}

// readImportPolicies reads the IAM policies that the importer needs. A policy is nil if permission is denied, which the importer reports.
func (c connection) readImportPolicies(ctx context.Context, originals []importer.Original) (map[addr.ID]*iampb.Policy, error) {
	var ids []addr.ID
	for _, o := range originals {
		if o.NeedsPolicy() {
			ids = append(ids, o.ID)
		}
	}
	return parallel.ReadAll(ctx, ids, func(ctx context.Context, id addr.ID) (*iampb.Policy, error) {
		policy, err := c.client.Policy(ctx, id)
		if transport.Is(err, codes.PermissionDenied) {
			return nil, nil
		}
		return policy, err
	})
}
