package pubsub

import (
	"context"
	"fmt"
	"strings"

	"cloud.google.com/go/iam/apiv1/iampb"
	"github.com/googleapis/gax-go/v2"

	"github.com/runcue/runcue/internal/google/transport"
)

// A policyClient is Google's client for either topics or subscriptions.
type policyClient interface {
	GetIamPolicy(context.Context, *iampb.GetIamPolicyRequest, ...gax.CallOption) (*iampb.Policy, error)
	SetIamPolicy(context.Context, *iampb.SetIamPolicyRequest, ...gax.CallOption) (*iampb.Policy, error)
}

// policyClientFor returns the noun and the client for the topic or the subscription with the full name.
func (c *Client) policyClientFor(name string) (noun string, connect func() (policyClient, error)) {
	if strings.Split(name, "/")[2] == "topics" {
		return "Topic", func() (policyClient, error) { return c.topics() }
	}
	return "Subscription", func() (policyClient, error) { return c.subscriptions() }
}

// Policy reads the IAM policy of the topic or the subscription with the full name.
func (c *Client) Policy(ctx context.Context, name string) (*iampb.Policy, error) {
	noun, connect := c.policyClientFor(name)
	get := &iampb.GetIamPolicyRequest{Resource: name, Options: &iampb.GetPolicyOptions{RequestedPolicyVersion: transport.PolicyVersion}}
	policy, err := call(ctx, c.api, request("Get"+noun+"Policy", name), connect,
		func(ctx context.Context, client policyClient) (*iampb.Policy, error) {
			return client.GetIamPolicy(ctx, get, transport.NoRetry)
		})
	if err != nil {
		return nil, fmt.Errorf("cannot read the IAM policy of %s: %w", name, err)
	}
	return policy, nil
}

// EditPolicy edits the IAM policy of the topic or the subscription with the full name, as transport.Caller.EditPolicy describes.
func (c *Client) EditPolicy(ctx context.Context, name string, edit func(*iampb.Policy) bool) error {
	entry, _ := c.editing.LoadOrStore(name, make(chan struct{}, 1))
	turn := entry.(chan struct{})
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	noun, connect := c.policyClientFor(name)
	return c.api.EditPolicy(ctx, transport.PolicyStore{
		Resource: name,
		Get:      func(ctx context.Context) (*iampb.Policy, error) { return c.Policy(ctx, name) },
		Set: func(ctx context.Context, policy *iampb.Policy) error {
			_, err := call(ctx, c.api, request("Set"+noun+"Policy", name), connect,
				func(ctx context.Context, client policyClient) (*iampb.Policy, error) {
					return client.SetIamPolicy(ctx, &iampb.SetIamPolicyRequest{Resource: name, Policy: policy}, transport.NoRetry)
				})
			return err
		},
	}, edit)
}
