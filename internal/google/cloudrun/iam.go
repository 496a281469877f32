package cloudrun

import (
	"context"
	"fmt"
	"time"

	"cloud.google.com/go/iam/apiv1/iampb"
	run "cloud.google.com/go/run/apiv2"
	"google.golang.org/grpc/codes"

	"github.com/runcue/runcue/internal/api/addr"
)

// policyVersion is the version that has conditions. With a lower one they would be lost.
const policyVersion = 3

// Policy reads a service's IAM policy.
func (c *Client) Policy(ctx context.Context, id addr.ID) (*iampb.Policy, error) {
	var policy *iampb.Policy
	get := request{method: "GetIamPolicy", resource: id.FullName(), Location: id.Location}
	err := c.callIAM(ctx, get, func(ctx context.Context, services *run.ServicesClient) (err error) {
		policy, err = services.GetIamPolicy(ctx, &iampb.GetIamPolicyRequest{
			Resource: id.FullName(), Options: &iampb.GetPolicyOptions{RequestedPolicyVersion: policyVersion},
		}, noRetry())
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot read the IAM policy of %s: %w", id.Name, err)
	}
	return policy, nil
}

// EditPolicy reads the policy, lets edit change it, and writes it with its etag
// if edit reports a change. After a conflict it starts over. A write whose
// answer was lost is safe to repeat, since its etag then makes it a conflict.
func (c *Client) EditPolicy(ctx context.Context, id addr.ID, edit func(*iampb.Policy) bool) error {
	const maxConflicts = 10
	for try := 1; ; try++ {
		policy, err := c.Policy(ctx, id)
		if err != nil || !edit(policy) {
			return err
		}
		policy.Version = policyVersion
		set := request{method: "SetIamPolicy", resource: id.FullName(), Location: id.Location, write: true}
		err = c.callIAM(ctx, set, func(ctx context.Context, services *run.ServicesClient) error {
			_, err := services.SetIamPolicy(ctx, &iampb.SetIamPolicyRequest{Resource: id.FullName(), Policy: policy}, noRetry())
			return err
		})
		if err == nil {
			return nil
		}
		if !Is(err, codes.Aborted) || try == maxConflicts {
			return fmt.Errorf("cannot write the IAM policy: %w", err)
		}
		if err := sleep(ctx, jitter(100*time.Millisecond, try, 2*time.Second)); err != nil {
			return err
		}
	}
}

// callIAM makes an IAM call. Google's gRPC endpoint has been known not to implement
// these. Once it says so, this call and all later ones go over REST.
func (c *Client) callIAM(ctx context.Context, r request, send func(context.Context, *run.ServicesClient) error) error {
	if !c.endpoint.rest && !c.iamNeedsREST.Load() {
		err := c.call(ctx, r, func(ctx context.Context) error { return send(ctx, c.services) })
		if !Is(err, codes.Unimplemented) {
			return err
		}
		c.iamNeedsREST.Store(true)
	}
	return c.call(ctx, r, func(ctx context.Context) error { return send(ctx, c.restServices) })
}
