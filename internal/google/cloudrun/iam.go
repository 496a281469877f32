package cloudrun

import (
	"context"
	"fmt"

	"cloud.google.com/go/iam/apiv1/iampb"
	"google.golang.org/grpc/codes"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/google/transport"
)

// Policy reads a resource's IAM policy.
func (c *Client) Policy(ctx context.Context, id addr.ID) (*iampb.Policy, error) {
	var policy *iampb.Policy
	err := c.callIAM(ctx, id.Kind, request("GetIamPolicy", id), func(ctx context.Context, client collection) (err error) {
		policy, err = client.GetIamPolicy(ctx, &iampb.GetIamPolicyRequest{
			Resource: id.FullName(), Options: &iampb.GetPolicyOptions{RequestedPolicyVersion: transport.PolicyVersion},
		}, transport.NoRetry)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot read the IAM policy of %s: %w", id.Name, err)
	}
	return policy, nil
}

// EditPolicy edits a resource's IAM policy, as transport.Caller.EditPolicy describes.
func (c *Client) EditPolicy(ctx context.Context, id addr.ID, edit func(*iampb.Policy) bool) error {
	set := request("SetIamPolicy", id)
	set.Write = true
	return c.api.EditPolicy(ctx, transport.PolicyStore{
		Resource: id.FullName(),
		Get:      func(ctx context.Context) (*iampb.Policy, error) { return c.Policy(ctx, id) },
		Set: func(ctx context.Context, policy *iampb.Policy) error {
			policy.Version = transport.PolicyVersion
			return c.callIAM(ctx, id.Kind, set, func(ctx context.Context, client collection) error {
				_, err := client.SetIamPolicy(ctx, &iampb.SetIamPolicyRequest{Resource: id.FullName(), Policy: policy}, transport.NoRetry)
				return err
			})
		},
	}, edit)
}

// callIAM makes an IAM call. Google's gRPC endpoint has been known to return Unimplemented for these calls. If it
// does, this call and all later IAM calls use REST.
func (c *Client) callIAM(ctx context.Context, k *kind.Kind, r transport.Request, send func(context.Context, collection) error) error {
	if !c.api.UsesREST() && !c.iamNeedsREST.Load() {
		err := c.api.Do(ctx, r, func(ctx context.Context) error { return send(ctx, c.clients.of(k)) })
		if !transport.Is(err, codes.Unimplemented) {
			return err
		}
		c.iamNeedsREST.Store(true)
	}
	return c.api.Do(ctx, r, func(ctx context.Context) error { return send(ctx, c.restClients.of(k)) })
}
