package emulatortest

import (
	"context"
	"slices"

	"cloud.google.com/go/iam/apiv1/iampb"
	"google.golang.org/genproto/googleapis/type/expr"
	"google.golang.org/protobuf/proto"
)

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

// editPolicy reads, changes and writes a policy, given the binding that the flags describe.
func (in *invocation) editPolicy(edit func(*iampb.Policy, *iampb.Binding)) error {
	flags := newFlags()
	member, role, title := flags.String("member", "", ""), flags.String("role", "roles/run.invoker", ""), flags.String("condition", "", "")
	name, _, err := in.parseService(flags, "SERVICE")
	if err != nil {
		return err
	}
	given := &iampb.Binding{Role: *role, Members: []string{*member}}
	if *title != "" {
		given.Condition = &expr.Expr{Title: *title, Expression: `request.time < timestamp("2100-01-01T00:00:00Z")`}
	}
	ctx := context.Background()
	withConditions := &iampb.GetPolicyOptions{RequestedPolicyVersion: 3}
	policy, err := in.client.GetIamPolicy(ctx, &iampb.GetIamPolicyRequest{Resource: name, Options: withConditions})
	if err != nil {
		return err
	}
	edit(policy, given)
	policy.Version = 3
	_, err = in.client.SetIamPolicy(ctx, &iampb.SetIamPolicyRequest{Resource: name, Policy: policy})
	return err
}
