package cloudrun

import (
	"context"
	"fmt"
	"time"

	"cloud.google.com/go/iam/apiv1/iampb"
	"google.golang.org/grpc/codes"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/google/transport"
)

// policyVersion is the IAM policy version that supports conditions. Using a lower version would drop them.
const policyVersion = 3

// Policy reads a resource's IAM policy.
func (c *Client) Policy(ctx context.Context, id addr.ID) (*iampb.Policy, error) {
	var policy *iampb.Policy
	err := c.callIAM(ctx, id.Kind, request("GetIamPolicy", id), func(ctx context.Context, client collection) (err error) {
		policy, err = client.GetIamPolicy(ctx, &iampb.GetIamPolicyRequest{
			Resource: id.FullName(), Options: &iampb.GetPolicyOptions{RequestedPolicyVersion: policyVersion},
		}, transport.NoRetry)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot read the IAM policy of %s: %w", id.Name, err)
	}
	return policy, nil
}

// EditPolicy reads the policy and calls edit. If edit reports a change, it writes the policy back with its etag. After
// a conflict it starts over. Retrying a write whose response was lost is safe: if the write took effect, the etag is
// stale and the retry is a conflict.
func (c *Client) EditPolicy(ctx context.Context, id addr.ID, edit func(*iampb.Policy) bool) error {
	const maxConflicts = 10
	set := request("SetIamPolicy", id)
	set.Write = true
	conflicts, backoff := 0, c.api.Backoff("edit the policy of "+id.FullName())
	for {
		policy, err := c.Policy(ctx, id)
		if err != nil {
			return err
		}
		changed := edit(policy)
		if !changed {
			return nil
		}
		policy.Version = policyVersion
		err = c.callIAM(ctx, id.Kind, set, func(ctx context.Context, client collection) error {
			_, err := client.SetIamPolicy(ctx, &iampb.SetIamPolicyRequest{Resource: id.FullName(), Policy: policy}, transport.NoRetry)
			return err
		})
		if err == nil {
			return nil
		}
		conflicts++
		if !transport.Is(err, codes.Aborted) || conflicts == maxConflicts {
			return fmt.Errorf("cannot write the IAM policy: %w", err)
		}
		if err := transport.Sleep(ctx, backoff.Pause(100*time.Millisecond, conflicts, 2*time.Second)); err != nil {
			return err
		}
	}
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
