package cloudrun

import (
	"context"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	run "cloud.google.com/go/run/apiv2"
	"github.com/googleapis/gax-go/v2"
	"google.golang.org/api/option"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
)

// A collection adapts the library's client for one kind. Each method makes one request.
type collection interface {
	get(ctx context.Context, id addr.ID) (kind.Root, error)
	// list adds one page to the listing, and returns the token of the next.
	list(ctx context.Context, l addr.Location, size int, token string, into *listing) (string, error)
	// write returns the name of the operation, and the resource as accepted, which may be absent.
	write(ctx context.Context, id addr.ID, w *kind.Write, validateOnly bool) (string, kind.Root, error)

	// The library's clients have these in common.
	GetIamPolicy(context.Context, *iampb.GetIamPolicyRequest, ...gax.CallOption) (*iampb.Policy, error)
	SetIamPolicy(context.Context, *iampb.SetIamPolicyRequest, ...gax.CallOption) (*iampb.Policy, error)
	GetOperation(context.Context, *longrunningpb.GetOperationRequest, ...gax.CallOption) (*longrunningpb.Operation, error)
	WaitOperation(context.Context, *longrunningpb.WaitOperationRequest, ...gax.CallOption) (*longrunningpb.Operation, error)
	Close() error
}

func restCollections(ctx context.Context, options []option.ClientOption) (map[*kind.Kind]collection, error) {
	client, err := run.NewServicesRESTClient(ctx, options...)
	if err != nil {
		return nil, err
	}
	return map[*kind.Kind]collection{kind.Service: services{client}}, nil
}

func grpcCollections(ctx context.Context, options []option.ClientOption) (map[*kind.Kind]collection, error) {
	client, err := run.NewServicesClient(ctx, options...)
	if err != nil {
		return nil, err
	}
	return map[*kind.Kind]collection{kind.Service: services{client}}, nil
}
