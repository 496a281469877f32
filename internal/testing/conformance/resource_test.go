package conformance

import (
	"context"
	"fmt"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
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

// as returns the resource of another kind that has the same ID.
func (r resource) as(k *kind) resource {
	r.kind = k
	return r
}

func (r resource) parent() string {
	if r.kind.pubsub {
		return "projects/" + r.project
	}
	return "projects/" + r.project + "/locations/" + r.region
}

func (r resource) name() string { return r.parent() + "/" + r.kind.collection + "/" + r.id }

func (r resource) String() string {
	if r.kind.pubsub {
		return fmt.Sprintf("%-12s %s", r.kind.noun, r.id)
	}
	return fmt.Sprintf("%-12s %s/%s", r.kind.noun, r.region, r.id)
}

// A kind says how to find and delete resources of one collection.
type kind struct {
	noun, collection string
	pubsub           bool // it has no region, and a read may not find it just after a create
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
	aSubscription = &kind{
		noun: "subscription", collection: "subscriptions", pubsub: true,
		get: func(ctx context.Context, c *clients, name string) error {
			return errorOf(c.subscriptions.GetSubscription(ctx, &pubsubpb.GetSubscriptionRequest{Subscription: name}))
		},
		delete: func(ctx context.Context, c *clients, name string) error {
			return c.subscriptions.DeleteSubscription(ctx, &pubsubpb.DeleteSubscriptionRequest{Subscription: name})
		},
	}
	aTopic = &kind{
		noun: "topic", collection: "topics", pubsub: true,
		get: func(ctx context.Context, c *clients, name string) error {
			return errorOf(c.topics.GetTopic(ctx, &pubsubpb.GetTopicRequest{Topic: name}))
		},
		delete: func(ctx context.Context, c *clients, name string) error {
			return c.topics.DeleteTopic(ctx, &pubsubpb.DeleteTopicRequest{Topic: name})
		},
	}
)

func errorOf[T any](_ T, err error) error { return err }
