// Package cloudscheduler reads and writes Cloud Scheduler jobs. Writes complete synchronously and have no etag, so
// they are safe to retry. The client connects on first use.
package cloudscheduler

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	scheduler "cloud.google.com/go/scheduler/apiv1"
	"cloud.google.com/go/scheduler/apiv1/schedulerpb"
	"google.golang.org/api/option"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/schedule"
	"github.com/runcue/runcue/internal/google/transport"
)

// Scheduler's quotas, in calls per minute for a project.
const readRate, writeRate = 1250, 500

// A Client is safe for concurrent use.
type Client struct {
	api *transport.Caller

	once      sync.Once
	scheduler *scheduler.CloudSchedulerClient
	err       error // the error from creating scheduler
}

// New returns a client that shares the connection's endpoint and credentials. Close it before the connection.
func New(conn *transport.Conn) *Client {
	c := &Client{}
	c.api = conn.Caller(transport.API{
		Host: "cloudscheduler.googleapis.com", ReadRate: readRate, WriteRate: writeRate, Role: role, Probe: c.probe,
	})
	return c
}

func (c *Client) connect(ctx context.Context) error {
	c.once.Do(func() {
		ctx := context.WithoutCancel(ctx)
		if c.api.UsesREST() {
			c.scheduler, c.err = scheduler.NewCloudSchedulerRESTClient(ctx, c.api.RESTOptions()...)
			return
		}
		var options []option.ClientOption
		options, c.err = c.api.GRPCOptions()
		if c.err == nil {
			c.scheduler, c.err = scheduler.NewCloudSchedulerClient(ctx, options...)
		}
	})
	return c.err
}

// Close ends the connection, if there is one.
func (c *Client) Close() {
	c.api.Close()
	if c.scheduler != nil {
		_ = c.scheduler.Close() // nothing is buffered, so the error does not matter
	}
}

func role(r transport.Request, refusal string) string {
	switch {
	case strings.Contains(strings.ToLower(refusal), "iam.serviceaccounts.actas"):
		return "roles/iam.serviceAccountUser on the schedule's account"
	case r.Write:
		return "roles/cloudscheduler.admin on the project"
	}
	return "roles/cloudscheduler.viewer on the project to plan, or roles/cloudscheduler.admin to apply"
}

// request returns the transport.Request for a call to one job. The method name uses "Schedule" to
// distinguish it from Cloud Run's job methods.
func request(verb string, id schedule.ID) transport.Request {
	return transport.Request{Method: verb + "Schedule", Resource: id.FullName(), Location: id.Location, Write: verb != "Get"}
}

// probe returns a read for the circuit breaker's probes. The job need not exist. Probes run only after a failed call,
// so the client is already connected.
func (c *Client) probe(l addr.Location) (transport.Request, func(context.Context) error) {
	id := schedule.ID{Location: l, Name: "runcue-probe"}
	return request("Get", id), func(ctx context.Context) error {
		_, err := c.scheduler.GetJob(ctx, &schedulerpb.GetJobRequest{Name: id.FullName()}, transport.NoRetry)
		return err
	}
}

// ErrNoRegion means that Cloud Scheduler is not offered in a region.
var ErrNoRegion = errors.New("the region has no Cloud Scheduler")

// List reads all the jobs of a location.
func (c *Client) List(ctx context.Context, l addr.Location) (map[schedule.ID]*schedulerpb.Job, error) {
	if err := c.connect(ctx); err != nil {
		return nil, err
	}
	jobs := map[schedule.ID]*schedulerpb.Job{}
	r := transport.Request{Method: "ListSchedules", Resource: l.Parent(), Location: l}
	err := c.api.Pages(ctx, r, func(ctx context.Context, size int, token string) (string, error) {
		pages := c.scheduler.ListJobs(ctx, &schedulerpb.ListJobsRequest{Parent: l.Parent()}, transport.NoRetry)
		page, next, err := pages.InternalFetch(size, token)
		for _, job := range page {
			jobs[schedule.ID{Location: l, Name: addr.ShortName(job.GetName())}] = job
		}
		return next, err
	})
	if transport.Is(err, codes.InvalidArgument) && strings.Contains(err.Error(), "not a valid location") {
		err = ErrNoRegion
	}
	if err != nil {
		return nil, fmt.Errorf("cannot list the schedules of %s in %s: %w", l.Project, l.Region, err)
	}
	return jobs, nil
}

// Get reads one job. It returns nil if there is none.
func (c *Client) Get(ctx context.Context, id schedule.ID) (job *schedulerpb.Job, err error) {
	err = c.do(ctx, request("Get", id), func(ctx context.Context) (err error) {
		job, err = c.scheduler.GetJob(ctx, &schedulerpb.GetJobRequest{Name: id.FullName()}, transport.NoRetry)
		return err
	})
	if transport.Is(err, codes.NotFound) {
		return nil, nil
	}
	return job, err
}

// updatedFields is the mask for every update, because it is not known how an update without a mask treats omitted fields.
var updatedFields = []string{"schedule", "time_zone", "attempt_deadline", "retry_config", "http_target", "description"}

// Write creates, updates or deletes a job. If the response to a create is lost, the retry fails with AlreadyExists.
func (c *Client) Write(ctx context.Context, verb kind.Verb, id schedule.ID, job *schedulerpb.Job) error {
	err := c.do(ctx, request(string(verb), id), func(ctx context.Context) (err error) {
		switch verb {
		case kind.Create:
			_, err = c.scheduler.CreateJob(ctx, &schedulerpb.CreateJobRequest{Parent: id.Parent(), Job: job}, transport.NoRetry)
		case kind.Update:
			mask := &fieldmaskpb.FieldMask{Paths: updatedFields}
			_, err = c.scheduler.UpdateJob(ctx, &schedulerpb.UpdateJobRequest{Job: job, UpdateMask: mask}, transport.NoRetry)
		case kind.Delete:
			err = c.scheduler.DeleteJob(ctx, &schedulerpb.DeleteJobRequest{Name: id.FullName()}, transport.NoRetry)
		}
		return err
	})
	if verb == kind.Delete && transport.Is(err, codes.NotFound) {
		return nil
	}
	return err
}

// Pause keeps a job from firing.
func (c *Client) Pause(ctx context.Context, id schedule.ID) error {
	return c.do(ctx, request("Pause", id), func(ctx context.Context) error {
		_, err := c.scheduler.PauseJob(ctx, &schedulerpb.PauseJobRequest{Name: id.FullName()}, transport.NoRetry)
		return err
	})
}

// Resume resumes a paused job.
func (c *Client) Resume(ctx context.Context, id schedule.ID) error {
	return c.do(ctx, request("Resume", id), func(ctx context.Context) error {
		_, err := c.scheduler.ResumeJob(ctx, &schedulerpb.ResumeJobRequest{Name: id.FullName()}, transport.NoRetry)
		return err
	})
}

// do makes a call with the usual retries. It also retries while Cloud Scheduler is busy with an earlier write to the job.
func (c *Client) do(ctx context.Context, r transport.Request, send func(context.Context) error) error {
	const maxTries = 12 // about half a minute
	if err := c.connect(ctx); err != nil {
		return err
	}
	try, backoff := 0, c.api.Backoff("queue "+r.Method+" "+r.Resource)
	for {
		try++
		err := c.api.Do(ctx, r, send)
		busy := err != nil && strings.Contains(err.Error(), "sync mutate calls cannot be queued")
		if !busy || try == maxTries {
			return err
		}
		if err := transport.Sleep(ctx, backoff.Pause(200*time.Millisecond, try, 5*time.Second)); err != nil {
			return err
		}
	}
}
