package emulator

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/iam/apiv1/iampb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

// policyOf returns the stored policy. It returns an empty policy if the resource does not exist or has never had one.
func (e *Emulator) policyOf(name string) *iampb.Policy {
	if r := e.resources[name]; r != nil && r.policy != nil {
		return r.policy
	}
	if policy := e.pubsubPolicies[name]; policy != nil {
		return policy
	}
	return &iampb.Policy{Etag: []byte{0x00, 0x20, 0x01}} // "ACAB" in JSON
}

func (e *Emulator) getPolicy(call *Call, request *iampb.GetIamPolicyRequest) (*iampb.Policy, error) {
	policy := e.policyOf(call.Resource)
	if policy.GetVersion() < 3 || request.GetOptions().GetRequestedPolicyVersion() == 3 {
		return policy, nil
	}
	// A client that requests version 1 gets no conditions. Instead, the role of each conditional binding has a suffix.
	policy = proto.CloneOf(policy)
	policy.Version = 1
	for _, binding := range policy.GetBindings() {
		if binding.GetCondition() != nil {
			binding.Role += "_withcond_" + uuid(binding.GetCondition().GetExpression())[:8]
			binding.Condition = nil
		}
	}
	return policy, nil
}

func (e *Emulator) setPolicy(call *Call, request *iampb.SetIamPolicyRequest) (*iampb.Policy, error) {
	r, err := e.find(call.kind, call.Resource)
	if err != nil {
		return nil, err
	}
	policy, err := e.nextPolicy(call.Resource, request.GetPolicy())
	if err != nil {
		return nil, err
	}
	r.replacedPolicies = append(r.stillEnforced(), replacedPolicy{e.policyOf(call.Resource), time.Now().Add(e.config.IAMDelay)})
	r.policy = policy
	return policy, nil
}

// nextPolicy checks a policy that was sent for the resource with that name, and returns the policy to store.
func (e *Emulator) nextPolicy(name string, sent *iampb.Policy) (*iampb.Policy, error) {
	project, current := parseAddress(name).project, e.policyOf(name)
	if len(sent.GetEtag()) > 0 && !bytes.Equal(sent.GetEtag(), current.GetEtag()) {
		return nil, status.Error(codes.Aborted,
			"There were concurrent policy changes. Please retry the whole read-modify-write with exponential backoff.")
	}
	if err := validatePolicy(project, sent); err != nil {
		return nil, err
	}
	if e.hasProblem(RestrictedSharing, project) && hasPublicMember(sent) && !hasPublicMember(current) {
		return nil, status.Error(codes.FailedPrecondition,
			"One or more users named in the policy do not belong to a permitted customer, perhaps due to an organization policy.")
	}
	policy := normalPolicy(sent)
	policy.Etag = binary.BigEndian.AppendUint64(nil, uint64(e.tick().UnixMicro()))
	return policy, nil
}

// A replacedPolicy is a policy that has been overwritten, and the time until which it may still be enforced.
type replacedPolicy struct {
	policy *iampb.Policy
	until  time.Time
}

func (r *resource) stillEnforced() []replacedPolicy {
	return slices.DeleteFunc(slices.Clone(r.replacedPolicies), func(p replacedPolicy) bool { return !time.Now().Before(p.until) })
}

// enforcedPolicies returns each policy that a request may be checked against now, oldest first. The last is the stored one.
func (e *Emulator) enforcedPolicies(name string) []*iampb.Policy {
	var policies []*iampb.Policy
	if r := e.resources[name]; r != nil {
		for _, replaced := range r.stillEnforced() {
			policies = append(policies, replaced.policy)
		}
	}
	return append(policies, e.policyOf(name))
}

// roleForm matches a predefined or a custom role. It captures the project of a custom role that belongs to one.
var roleForm = regexp.MustCompile(`^(?:projects/([^/]+)/|organizations/\d+/)?roles/[\w.]+$`)

// role checks the name of a role that is granted in the project. The emulator has no list of the roles that exist.
func (v *violations) role(field, project, role string) {
	parts := roleForm.FindStringSubmatch(role)
	v.refuse(parts == nil || strings.Contains(role, "_withcond_"), field, "Role %s is not supported for this resource.", role)
	foreign := parts != nil && parts[1] != "" && parts[1] != project && !isDigits(project)
	v.refuse(foreign, field, "Role (%s) does not exist in the resource's hierarchy.", role)
}

func validatePolicy(project string, policy *iampb.Policy) error {
	var v violations
	v.refuse(policy == nil, "policy", "required field not present.")
	for i, binding := range policy.GetBindings() {
		field := fmt.Sprintf("policy.bindings[%d]", i)
		v.role(field+".role", project, binding.GetRole())
		v.refuse(binding.GetCondition() != nil && policy.GetVersion() != 3, field+".condition", "requires policy version 3.")
		for _, member := range binding.GetMembers() {
			v.refuse(!isPublic(member) && !strings.Contains(member, ":"), field+".members", "The member %s is of an unknown type.", member)
		}
	}
	return v.err()
}

// normalPolicy returns sent with one binding for each role and condition. It sorts the members and drops empty bindings.
func normalPolicy(sent *iampb.Policy) *iampb.Policy {
	policy := &iampb.Policy{Version: 1, AuditConfigs: sent.GetAuditConfigs()}
	for _, binding := range sent.GetBindings() {
		if len(binding.GetMembers()) == 0 {
			continue
		}
		i := slices.IndexFunc(policy.Bindings, func(b *iampb.Binding) bool {
			return b.GetRole() == binding.GetRole() && proto.Equal(b.GetCondition(), binding.GetCondition())
		})
		if i < 0 {
			i = len(policy.Bindings)
			policy.Bindings = append(policy.Bindings, &iampb.Binding{Role: binding.GetRole(), Condition: binding.GetCondition()})
		}
		members := policy.Bindings[i].Members
		for _, member := range binding.GetMembers() {
			members = append(members, normalMember(member))
		}
		slices.Sort(members)
		policy.Bindings[i].Members = slices.Compact(members)
		if binding.GetCondition() != nil {
			policy.Version = 3
		}
	}
	slices.SortStableFunc(policy.Bindings, func(a, b *iampb.Binding) int { return strings.Compare(a.GetRole(), b.GetRole()) })
	return policy
}

// normalMember lowercases an email address or a domain. Other members, such as a principalSet, keep their case.
func normalMember(member string) string {
	prefix, name, _ := strings.Cut(member, ":")
	if slices.Contains([]string{"user", "serviceAccount", "group", "domain"}, prefix) {
		return prefix + ":" + strings.ToLower(name)
	}
	return member
}

func isPublic(member string) bool { return member == "allUsers" || member == "allAuthenticatedUsers" }

func hasPublicMember(policy *iampb.Policy) bool {
	return slices.ContainsFunc(policy.GetBindings(), func(b *iampb.Binding) bool { return slices.ContainsFunc(b.GetMembers(), isPublic) })
}

func (e *Emulator) testPermissions(call *Call, request *iampb.TestIamPermissionsRequest) (*iampb.TestIamPermissionsResponse, error) {
	held := slices.DeleteFunc(slices.Clone(request.GetPermissions()), func(permission string) bool { return e.denied(call, permission) })
	return &iampb.TestIamPermissionsResponse{Permissions: held}, nil
}
