package emulatortest

import (
	"context"
	"slices"

	"cloud.google.com/go/iam/apiv1/iampb"
	"github.com/googleapis/gax-go/v2"
	"google.golang.org/genproto/googleapis/type/expr"
	"google.golang.org/protobuf/proto"
)

type policyClient interface {
	GetIamPolicy(context.Context, *iampb.GetIamPolicyRequest, ...gax.CallOption) (*iampb.Policy, error)
	SetIamPolicy(context.Context, *iampb.SetIamPolicyRequest, ...gax.CallOption) (*iampb.Policy, error)
}

func addBinding(in *invocation) error {
	return in.editPolicy(func(policy *iampb.Policy, given *iampb.Binding) {
		policy.Bindings = append(policy.Bindings, given)
	})
}

func removeBinding(in *invocation) error {
	return in.editPolicy(func(policy *iampb.Policy, given *iampb.Binding) {
		for _, b := range policy.Bindings {
			if b.Role == given.Role && proto.Equal(b.Condition, given.Condition) {
				b.Members = slices.DeleteFunc(b.Members, func(member string) bool { return slices.Contains(given.Members, member) })
			}
		}
	})
}

// editPolicy reads a policy, calls edit with the binding that the flags describe, and writes the policy back.
func (in *invocation) editPolicy(edit func(*iampb.Policy, *iampb.Binding)) error {
	flags := newFlags()
	member, role, title := flags.String("member", "", ""), flags.String("role", "roles/run.invoker", ""), flags.String("condition", "", "")
	t, _, err := in.parseTarget(flags, "RESOURCE", policyKinds...)
	if err != nil {
		return err
	}
	given := &iampb.Binding{Role: *role, Members: []string{*member}}
	if *title != "" {
		given.Condition = &expr.Expr{Title: *title, Expression: `request.time < timestamp("2100-01-01T00:00:00Z")`}
	}
	ctx := context.Background()
	client := map[*kind]policyClient{
		services: in.clients.services, jobs: in.clients.jobs, pools: in.clients.pools,
		subscriptions: in.clients.subscriptions, topics: in.clients.topics,
	}[t.kind]
	withConditions := &iampb.GetPolicyOptions{RequestedPolicyVersion: 3}
	policy, err := client.GetIamPolicy(ctx, &iampb.GetIamPolicyRequest{Resource: t.name, Options: withConditions})
	if err != nil {
		return err
	}
	edit(policy, given)
	policy.Version = 3
	_, err = client.SetIamPolicy(ctx, &iampb.SetIamPolicyRequest{Resource: t.name, Policy: policy})
	return err
}
