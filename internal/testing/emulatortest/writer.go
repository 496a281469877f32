package emulatortest

import (
	"context"
	"errors"
	"path"

	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	pubsub "cloud.google.com/go/pubsub/v2/apiv1"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	run "cloud.google.com/go/run/apiv2"
	"cloud.google.com/go/run/apiv2/runpb"
	scheduler "cloud.google.com/go/scheduler/apiv1"
	"cloud.google.com/go/scheduler/apiv1/schedulerpb"
	"github.com/spf13/pflag"
	"google.golang.org/api/option"
	"google.golang.org/grpc"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/fieldmaskpb"
)

// clients holds Google's API clients, which share one connection.
type clients struct {
	services      *run.ServicesClient
	jobs          *run.JobsClient
	executions    *run.ExecutionsClient
	pools         *run.WorkerPoolsClient
	schedules     *scheduler.CloudSchedulerClient
	subscriptions *pubsub.SubscriptionAdminClient
	topics        *pubsub.TopicAdminClient
}

func newClients(conn *grpc.ClientConn) (*clients, error) {
	ctx, on := context.Background(), option.WithGRPCConn(conn)
	var c clients
	var errs [7]error
	c.services, errs[0] = run.NewServicesClient(ctx, on)
	c.jobs, errs[1] = run.NewJobsClient(ctx, on)
	c.executions, errs[2] = run.NewExecutionsClient(ctx, on)
	c.pools, errs[3] = run.NewWorkerPoolsClient(ctx, on)
	c.schedules, errs[4] = scheduler.NewCloudSchedulerClient(ctx, on)
	c.subscriptions, errs[5] = pubsub.NewSubscriptionAdminClient(ctx, on)
	c.topics, errs[6] = pubsub.NewTopicAdminClient(ctx, on)
	return &c, errors.Join(errs[:]...)
}

// A writer modifies one resource on behalf of a simulated tool.
type writer struct {
	target
	clients *clients
	async   bool
}

// newWriter adds --async to the flags, parses the arguments, and returns a writer for the target.
func (in *invocation) newWriter(flags *pflag.FlagSet, usage string, kinds ...*kind) (*writer, []string, error) {
	async := flags.Bool("async", false, "")
	t, args, err := in.parseTarget(flags, usage, kinds...)
	if err != nil {
		return nil, nil, err
	}
	return &writer{target: t, clients: in.clients, async: *async}, args, nil
}

func (w *writer) getService() (*runpb.Service, error) {
	return w.clients.services.GetService(context.Background(), &runpb.GetServiceRequest{Name: w.name})
}

func (w *writer) create(resource proto.Message) error {
	ctx, c, parent, id := context.Background(), w.clients, path.Dir(path.Dir(w.name)), path.Base(w.name)
	switch sent := resource.(type) {
	case *runpb.Service:
		return w.wait(c.services.CreateService(ctx, &runpb.CreateServiceRequest{Parent: parent, ServiceId: id, Service: sent}))
	case *runpb.Job:
		return w.wait(c.jobs.CreateJob(ctx, &runpb.CreateJobRequest{Parent: parent, JobId: id, Job: sent}))
	case *runpb.WorkerPool:
		return w.wait(c.pools.CreateWorkerPool(ctx, &runpb.CreateWorkerPoolRequest{Parent: parent, WorkerPoolId: id, WorkerPool: sent}))
	case *pubsubpb.Subscription:
		sent.Name = w.name
		_, err := c.subscriptions.CreateSubscription(ctx, sent)
		return err
	case *pubsubpb.Topic:
		sent.Name = w.name
		_, err := c.topics.CreateTopic(ctx, sent)
		return err
	}
	schedule := resource.(*schedulerpb.Job)
	schedule.Name = w.name
	_, err := c.schedules.CreateJob(ctx, &schedulerpb.CreateJobRequest{Parent: parent, Job: schedule})
	return err
}

// update replaces the fields at the given paths, or the whole resource if there are no paths. A job is always replaced whole.
func (w *writer) update(resource proto.Message, paths ...string) error {
	ctx, c, mask := context.Background(), w.clients, &fieldmaskpb.FieldMask{Paths: paths}
	switch sent := resource.(type) {
	case *runpb.Service:
		return w.wait(c.services.UpdateService(ctx, &runpb.UpdateServiceRequest{Service: sent, UpdateMask: mask}))
	case *runpb.Job:
		return w.wait(c.jobs.UpdateJob(ctx, &runpb.UpdateJobRequest{Job: sent}))
	case *runpb.WorkerPool:
		return w.wait(c.pools.UpdateWorkerPool(ctx, &runpb.UpdateWorkerPoolRequest{WorkerPool: sent, UpdateMask: mask}))
	case *pubsubpb.Subscription:
		_, err := c.subscriptions.UpdateSubscription(ctx, &pubsubpb.UpdateSubscriptionRequest{Subscription: sent, UpdateMask: mask})
		return err
	}
	_, err := c.schedules.UpdateJob(ctx, &schedulerpb.UpdateJobRequest{Job: resource.(*schedulerpb.Job), UpdateMask: mask})
	return err
}

func (w *writer) delete() error {
	ctx, c := context.Background(), w.clients
	switch w.kind {
	case services:
		return w.wait(c.services.DeleteService(ctx, &runpb.DeleteServiceRequest{Name: w.name}))
	case jobs:
		return w.wait(c.jobs.DeleteJob(ctx, &runpb.DeleteJobRequest{Name: w.name}))
	case pools:
		return w.wait(c.pools.DeleteWorkerPool(ctx, &runpb.DeleteWorkerPoolRequest{Name: w.name}))
	case subscriptions:
		return c.subscriptions.DeleteSubscription(ctx, &pubsubpb.DeleteSubscriptionRequest{Subscription: w.name})
	case topics:
		return c.topics.DeleteTopic(ctx, &pubsubpb.DeleteTopicRequest{Topic: w.name})
	}
	return c.schedules.DeleteJob(ctx, &schedulerpb.DeleteJobRequest{Name: w.name})
}

// wait takes the results of a call that starts an operation, and waits for the operation unless --async is set. It
// returns the error of the call or of the operation.
func (w *writer) wait(started interface{ Name() string }, err error) error {
	if err != nil || w.async {
		return err
	}
	request := &longrunningpb.WaitOperationRequest{Name: started.Name(), Timeout: durationpb.New(waitLimit)}
	op, err := w.clients.services.WaitOperation(context.Background(), request)
	if err != nil {
		return err
	}
	if !op.GetDone() {
		return errors.New("the rollout has not ended; use --async not to wait for it")
	}
	return status.ErrorProto(op.GetError())
}
