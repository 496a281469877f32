package conformance

import (
	"context"
	"fmt"

	"cloud.google.com/go/run/apiv2/runpb"
	"cloud.google.com/go/scheduler/apiv1/schedulerpb"
)

// A site is the project and region that a run uses.
type site struct {
	project, number, region string
	prefix                  string // the prefix of every resource name that the run creates
}

func (s site) resource(k *kind, suffix string) resource {
	return resource{kind: k, project: s.project, region: s.region, id: s.prefix + "-" + suffix}
}

// account is the default compute account, which every project with Cloud Run has.
func (s site) account() string { return s.number + "-compute@developer.gserviceaccount.com" }

// A resource identifies a resource that a run may create.
type resource struct {
	kind                *kind
	project, region, id string
}

func (r resource) parent() string { return "projects/" + r.project + "/locations/" + r.region }

func (r resource) name() string { return r.parent() + "/" + r.kind.collection + "/" + r.id }

func (r resource) String() string { return fmt.Sprintf("%-11s %s/%s", r.kind.noun, r.region, r.id) }

// A kind says how to find and delete resources of one collection.
type kind struct {
	noun, collection string
	get, delete      func(ctx context.Context, c *clients, name string) error
}

var (
	aService = &kind{
		noun: "service", collection: "services",
		get: func(ctx context.Context, c *clients, name string) error {
			return errorOf(c.services.GetService(ctx, &runpb.GetServiceRequest{Name: name}))
		},
		delete: func(ctx context.Context, c *clients, name string) error {
			return errorOf(c.services.DeleteService(ctx, &runpb.DeleteServiceRequest{Name: name}))
		},
	}
	aJob = &kind{
		noun: "job", collection: "jobs",
		get: func(ctx context.Context, c *clients, name string) error {
			return errorOf(c.jobs.GetJob(ctx, &runpb.GetJobRequest{Name: name}))
		},
		delete: func(ctx context.Context, c *clients, name string) error {
			return errorOf(c.jobs.DeleteJob(ctx, &runpb.DeleteJobRequest{Name: name}))
		},
	}
	aPool = &kind{
		noun: "worker pool", collection: "workerPools",
		get: func(ctx context.Context, c *clients, name string) error {
			return errorOf(c.pools.GetWorkerPool(ctx, &runpb.GetWorkerPoolRequest{Name: name}))
		},
		delete: func(ctx context.Context, c *clients, name string) error {
			return errorOf(c.pools.DeleteWorkerPool(ctx, &runpb.DeleteWorkerPoolRequest{Name: name}))
		},
	}
	aSchedule = &kind{
		noun: "schedule", collection: "jobs",
		get: func(ctx context.Context, c *clients, name string) error {
			return errorOf(c.schedules.GetJob(ctx, &schedulerpb.GetJobRequest{Name: name}))
		},
		delete: func(ctx context.Context, c *clients, name string) error {
			return c.schedules.DeleteJob(ctx, &schedulerpb.DeleteJobRequest{Name: name})
		},
	}
)

func errorOf[T any](_ T, err error) error { return err }
