package conformance

import (
	"cmp"
	"context"
	"io"
	"path"
	"strings"
	"time"

	pubsub "cloud.google.com/go/pubsub/v2/apiv1"
	run "cloud.google.com/go/run/apiv2"
	scheduler "cloud.google.com/go/scheduler/apiv1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/runcue/runcue/internal/google/cloudrun"
	"github.com/runcue/runcue/internal/google/transport"
)

const callTimeout = 30 * time.Second

// clients holds Google's clients, which speak gRPC unless their name says otherwise.
type clients struct {
	// runcue is used only for its endpoint, its credentials and its lookup of the project number.
	runcue *cloudrun.Client

	services      *run.ServicesClient
	restServices  *run.ServicesClient
	revisions     *run.RevisionsClient
	jobs          *run.JobsClient
	restJobs      *run.JobsClient
	executions    *run.ExecutionsClient
	pools         *run.WorkerPoolsClient
	restPools     *run.WorkerPoolsClient
	schedules     *scheduler.CloudSchedulerClient
	subscriptions *pubsub.SubscriptionAdminClient
	topics        *pubsub.TopicAdminClient
}

// connect finds credentials as runcue does. It sends nothing to the APIs.
func connect(ctx context.Context, o transport.Options, traffic *recorder) (*clients, error) {
	runcue, err := cloudrun.Dial(ctx, o)
	if err != nil {
		return nil, err
	}
	runAPI := runcue.Conn().Caller(transport.API{Host: transport.CloudRunHost})
	runOptions, err := runAPI.GRPCOptions(cloudrun.RouteByLocation, retry, bound, traffic.intercept)
	if err != nil {
		return nil, err
	}
	schedulerAPI := runcue.Conn().Caller(transport.API{Host: "cloudscheduler.googleapis.com"})
	schedulerOptions, err := schedulerAPI.GRPCOptions(retry, bound, traffic.intercept)
	if err != nil {
		return nil, err
	}
	pubsubAPI := runcue.Conn().Caller(transport.API{Host: "pubsub.googleapis.com"})
	pubsubOptions, err := pubsubAPI.GRPCOptions(retry, bound, traffic.intercept)
	if err != nil {
		return nil, err
	}

	ctx = context.WithoutCancel(ctx) // The clean-up uses the same clients.
	c := &clients{runcue: runcue}
	var errs [11]error
	c.services, errs[0] = run.NewServicesClient(ctx, runOptions...)
	c.restServices, errs[1] = run.NewServicesRESTClient(ctx, runAPI.RESTOptions()...)
	c.revisions, errs[2] = run.NewRevisionsClient(ctx, runOptions...)
	c.jobs, errs[3] = run.NewJobsClient(ctx, runOptions...)
	c.executions, errs[4] = run.NewExecutionsClient(ctx, runOptions...)
	c.pools, errs[5] = run.NewWorkerPoolsClient(ctx, runOptions...)
	c.schedules, errs[6] = scheduler.NewCloudSchedulerClient(ctx, schedulerOptions...)
	c.restJobs, errs[7] = run.NewJobsRESTClient(ctx, runAPI.RESTOptions()...)
	c.restPools, errs[8] = run.NewWorkerPoolsRESTClient(ctx, runAPI.RESTOptions()...)
	c.subscriptions, errs[9] = pubsub.NewSubscriptionAdminClient(ctx, pubsubOptions...)
	c.topics, errs[10] = pubsub.NewTopicAdminClient(ctx, pubsubOptions...)
	return c, cmp.Or(errs[:]...)
}

// close closes the clients. It ignores errors, because nothing is buffered and the clients may share a connection.
func (c *clients) close() {
	for _, client := range []io.Closer{
		c.services, c.restServices, c.revisions, c.jobs, c.restJobs, c.executions, c.pools, c.restPools, c.schedules, c.subscriptions, c.topics,
	} {
		_ = client.Close()
	}
	c.runcue.Close()
}

// retry repeats a call that is known to have had no effect, for up to two minutes.
func retry(
	ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption,
) error {
	const tries, pause = 24, 5 * time.Second
	for try := 1; ; try++ {
		err := invoke(ctx, method, request, reply, conn, options...)
		if try == tries || !isTransient(method, err) {
			return err
		}
		if err := transport.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// isTransient reports whether a call failed for a temporary reason that is unrelated to the question being asked.
func isTransient(method string, err error) bool {
	switch status.Code(err) {
	case codes.ResourceExhausted:
		return true
	case codes.Unavailable:
		return hasVerb(method, "Get")
	case codes.Aborted:
		return strings.Contains(err.Error(), "sync mutate") // Cloud Scheduler is busy with the last write
	}
	return false
}

// bound adds a timeout to each call. It does not cancel a create in progress, because the create might then take
// effect after the clean-up.
func bound(
	ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption,
) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if hasVerb(method, "Create") {
		ctx = context.WithoutCancel(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return invoke(ctx, method, request, reply, conn, options...)
}

// hasVerb reports whether a method, such as /google.cloud.run.v2.Jobs/GetJob, starts with the verb.
func hasVerb(method, verb string) bool { return strings.HasPrefix(path.Base(method), verb) }

func isNotFound(err error) bool { return status.Code(err) == codes.NotFound }
