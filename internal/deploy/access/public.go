package access

import (
	"slices"

	"cloud.google.com/go/iam/apiv1/iampb"
	"google.golang.org/protobuf/proto"

	"github.com/runcue/runcue/internal/api/iam"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/diag"
)

// This file keeps a service from becoming public unless the configuration says so.

// Undeclared returns the public members in the policy that the configuration does not account for, and that the plan leaves in place.
func Undeclared(r *fleet.Resource, policy *iampb.Policy, p Plan) []string {
	return iam.Intersect(iam.PublicMembers(afterRevocations(policy, p)), undeclaredPublic(r))
}

// undeclaredPublic returns the public members that would allow more than the configuration does.
func undeclaredPublic(r *fleet.Resource) []string {
	switch declared := iam.PublicAmong(r.DeclaredGrants()); {
	case kind.AsService(r.Written).GetInvokerIamDisabled(), iam.Has(declared, iam.AllUsers):
		return nil
	case iam.Has(declared, iam.AllAuthenticatedUsers):
		return []string{iam.AllUsers}
	}
	return []string{iam.AllUsers, iam.AllAuthenticatedUsers}
}

func afterRevocations(policy *iampb.Policy, p Plan) *iampb.Policy {
	if len(p.Revoke) == 0 || policy == nil {
		return policy
	}
	policy = proto.CloneOf(policy)
	iam.Remove(policy, p.LoseAccess())
	return policy
}

// CheckPublic adds the warnings about public access to r. It returns an error if an undeclared member would make the service public.
// configured is the spec with the configured access settings, even if they are deferred until a promotion.
func CheckPublic(in Input, configured kind.Root, r Result) (Result, error) {
	undeclared := Undeclared(in.Resource.Resource, in.Policy, r.Plan)
	if in.Exists() && in.Kind == kind.Service && iam.ExposureOf(configured) > iam.ExposureOf(in.Spec) {
		r.Forbidden = undeclaredPublic(in.Resource.Resource)
		if len(undeclared) > 0 {
			path := iam.Widened(in.Spec, configured)[0]
			return r, diag.RefuseField(path, "undeclared-public", "changing %s would make it public, because someone has granted access to %s; "+
				`add that member to invokers, or remove it with "gcloud run services remove-iam-policy-binding" `+
				"and wait a few minutes for that to take effect", path, undeclared[0])
		}
	}
	for _, member := range undeclared {
		if !in.GrantIsUnmanaged(member) {
			r.Warnings = append(r.Warnings, member+" may call it, but is not declared; add it to invokers, or remove it from the IAM policy")
		}
	}
	if how := howItBecomesPublic(in, r.Plan); how != "" {
		r.Warnings = append(r.Warnings, "becomes public: "+how)
	}
	return r, nil
}

func howItBecomesPublic(in Input, p Plan) string {
	live, wanted := kind.AsService(in.Spec), kind.AsService(in.Wanted)
	allowsAnyone := wanted.GetInvokerIamDisabled() || len(iam.PublicMembers(afterRevocations(in.Policy, p))) > 0
	switch {
	case in.Kind == kind.Job && slices.ContainsFunc(p.Grant, iam.IsPublic):
		return "anyone may run the job"
	case in.Kind == kind.WorkerPool && slices.ContainsFunc(p.Grant, iam.IsPublic):
		return "anyone gets a role on the worker pool"
	case iam.Has(iam.PublicAmong(p.Grant), iam.AllUsers):
		return "allUsers may call it without signing in"
	case iam.Has(iam.PublicAmong(p.Grant), iam.AllAuthenticatedUsers):
		return "anyone with a Google account may call it"
	case wanted.GetInvokerIamDisabled() && !live.GetInvokerIamDisabled():
		return "callers are no longer checked"
	case allowsAnyone && !wanted.GetIapEnabled() && live.GetIapEnabled():
		return "it allows any caller, and IAP no longer protects it"
	case !allowsAnyone || iam.ExposureOf(in.Wanted) <= iam.ExposureOf(in.Spec):
		return ""
	case iam.ExposureOf(in.Wanted) == iam.ViaLoadBalancer:
		return "it allows any caller, and can be reached through a load balancer"
	}
	return "it allows any caller, and is opened to the internet"
}
