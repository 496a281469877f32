package emulator

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// The predefined roles that have each permission. The emulator does not know what a custom role allows.
var (
	rolesToInvoke           = []string{"roles/run.invoker", "roles/run.servicesInvoker", "roles/run.admin"}
	rolesToRunWithOverrides = []string{"roles/run.jobsExecutorWithOverrides", "roles/run.developer", "roles/run.admin"}
	rolesToRun              = append([]string{"roles/run.invoker", "roles/run.jobsExecutor"}, rolesToRunWithOverrides...)
)

// An oidcToken describes the ID token that Pub/Sub or Cloud Scheduler sends. Its getters return "" if there is none.
type oidcToken interface {
	GetServiceAccountEmail() string
	GetAudience() string
}

// checkInvocation returns nil if a request from Pub/Sub or Cloud Scheduler in the project would reach a container.
func (e *Emulator) checkInvocation(project, endpoint string, token oidcToken) error {
	target, err := url.Parse(endpoint)
	if err != nil {
		return errPageNotFound()
	}
	s, tag := e.serviceAt(target.Host)
	if s == nil || s.revisionAt(tag) == nil || isReservedPath(target.Path) {
		return errPageNotFound()
	}
	// Requests from these products count as internal within their own project.
	if s.stored().GetIngress() != runpb.IngressTraffic_INGRESS_TRAFFIC_ALL && s.resource.address.project != project {
		return errPageNotFound()
	}
	name, account := s.resource.address.name(), token.GetServiceAccountEmail()
	audience := cmp.Or(token.GetAudience(), endpoint)
	switch {
	case s.stored().GetInvokerIamDisabled() || e.grants(name, rolesToInvoke, "allUsers"):
		return nil
	case account == "":
		return status.Errorf(codes.PermissionDenied, "The request has no ID token, and %s is private.", name)
	case !s.acceptsAudience(audience):
		return status.Errorf(codes.Unauthenticated, "The audience %s is not a URL or a custom audience of %s.", audience, name)
	case !e.grantsAccount(name, rolesToInvoke, account):
		return status.Errorf(codes.PermissionDenied, "%s may not invoke %s.", account, name)
	}
	return nil
}

func (s *service) acceptsAudience(audience string) bool {
	isURL := slices.Contains(s.status.GetUrls(), strings.TrimSuffix(audience, "/"))
	return isURL || slices.Contains(s.stored().GetCustomAudiences(), audience)
}

// grantsAccount reports whether a service account has one of the roles on a resource.
func (e *Emulator) grantsAccount(name string, roles []string, account string) bool {
	return e.grants(name, roles, normalMember("serviceAccount:"+account), "allAuthenticatedUsers", "allUsers")
}

// grants reports whether every policy that may be enforced on a resource gives one of the roles to one of the members.
// It ignores conditional bindings, and the emulator has no inherited ones.
func (e *Emulator) grants(name string, roles []string, members ...string) bool {
	isMember := func(member string) bool { return slices.Contains(members, member) }
	allows := func(b *iampb.Binding) bool {
		return b.GetCondition() == nil && slices.Contains(roles, b.GetRole()) && slices.ContainsFunc(b.GetMembers(), isMember)
	}
	denies := func(policy *iampb.Policy) bool { return !slices.ContainsFunc(policy.GetBindings(), allows) }
	return !slices.ContainsFunc(e.enforcedPolicies(name), denies)
}
