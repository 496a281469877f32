package cloudrun

import (
	"cmp"
	"context"
	"io"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	run "cloud.google.com/go/run/apiv2"
	"github.com/googleapis/gax-go/v2"
	"google.golang.org/api/option"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
)

// A collection adapts the library's client for one kind. Each method makes one request.
type collection interface {
	get(ctx context.Context, id addr.ID) (kind.Root, error)
	// list appends one page to the listing and returns the next page token.
	list(ctx context.Context, l addr.Location, size int, token string, into *listing) (string, error)
	// write returns the name of the operation, and the resource as accepted, which may be absent.
	write(ctx context.Context, id addr.ID, w *kind.Write, validateOnly bool) (string, kind.Root, error)

	// The library's clients have these in common.
	GetIamPolicy(context.Context, *iampb.GetIamPolicyRequest, ...gax.CallOption) (*iampb.Policy, error)
	SetIamPolicy(context.Context, *iampb.SetIamPolicyRequest, ...gax.CallOption) (*iampb.Policy, error)
	GetOperation(context.Context, *longrunningpb.GetOperationRequest, ...gax.CallOption) (*longrunningpb.Operation, error)
	WaitOperation(context.Context, *longrunningpb.WaitOperationRequest, ...gax.CallOption) (*longrunningpb.Operation, error)
}

// An operation is the long-running operation that the client library returns for a write to a resource of type R.
type operation[R kind.Root] interface {
	Name() string
	Metadata() (R, error)
}

// accepted converts the results of a client library write to the results of collection.write.
func accepted[R kind.Root](op operation[R], err error) (string, kind.Root, error) {
	if err != nil {
		return "", *new(R), err
	}
	resource, _ := op.Metadata() // nil if the server sent none
	return op.Name(), resource, nil
}

func maskOf(w *kind.Write) *fieldmaskpb.FieldMask {
	if w.Mask == nil {
		return nil
	}
	return &fieldmaskpb.FieldMask{Paths: w.Mask}
}

// clients holds the library's clients for one transport.
type clients struct {
	services   *run.ServicesClient
	jobs       *run.JobsClient
	pools      *run.WorkerPoolsClient
	revisions  *run.RevisionsClient
	executions *run.ExecutionsClient
	rest       bool
}

func (c clients) of(k *kind.Kind) collection {
	if c.rest {
		return restCollection{c.adapterOf(k), k}
	}
	return c.adapterOf(k)
}

func (c clients) adapterOf(k *kind.Kind) collection {
	switch k {
	case kind.Job:
		return jobs{c.jobs}
	case kind.WorkerPool:
		return pools{c.pools}
	}
	return services{c.services}
}

func newRESTClients(ctx context.Context, options []option.ClientOption) (c clients, _ error) {
	var errs [5]error
	c.rest = true
	c.services, errs[0] = run.NewServicesRESTClient(ctx, options...)
	c.jobs, errs[1] = run.NewJobsRESTClient(ctx, options...)
	c.pools, errs[2] = run.NewWorkerPoolsRESTClient(ctx, options...)
	c.revisions, errs[3] = run.NewRevisionsRESTClient(ctx, options...)
	c.executions, errs[4] = run.NewExecutionsRESTClient(ctx, options...)
	return c, cmp.Or(errs[:]...)
}

func newGRPCClients(ctx context.Context, options []option.ClientOption) (c clients, _ error) {
	var errs [5]error
	c.services, errs[0] = run.NewServicesClient(ctx, options...)
	c.jobs, errs[1] = run.NewJobsClient(ctx, options...)
	c.pools, errs[2] = run.NewWorkerPoolsClient(ctx, options...)
	c.revisions, errs[3] = run.NewRevisionsClient(ctx, options...)
	c.executions, errs[4] = run.NewExecutionsClient(ctx, options...)
	return c, cmp.Or(errs[:]...)
}

// close closes the clients. It ignores errors, because nothing is buffered and the clients may share a connection.
func (c clients) close() {
	for _, client := range []io.Closer{c.services, c.jobs, c.pools, c.revisions, c.executions} {
		_ = client.Close()
	}
}
