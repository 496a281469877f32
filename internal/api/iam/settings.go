package iam

import (
	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
)

// A setting is a field of a service that decides who can reach it, in addition to its IAM policy.
type setting struct {
	path fieldpath.Path
	// width ranks the setting's value. A larger width allows more callers.
	width func(*runpb.Service) int
}

var settings = []setting{
	{fieldpath.Of("ingress"), func(s *runpb.Service) int { return ingressWidths[s.GetIngress()] }},
	{fieldpath.Of("defaultUriDisabled"), func(s *runpb.Service) int { return oneIf(!s.GetDefaultUriDisabled()) }},
	{fieldpath.Of("iapEnabled"), func(s *runpb.Service) int { return oneIf(!s.GetIapEnabled()) }},
	{fieldpath.Of("invokerIamDisabled"), func(s *runpb.Service) int { return oneIf(s.GetInvokerIamDisabled()) }},
	{fieldpath.Of("sshEnabled"), func(s *runpb.Service) int { return oneIf(s.GetSshEnabled()) }},
}

const internalOnly, internalAndLoadBalancer, allTraffic = 1, 2, 3

// ingressWidths omits NONE, so NONE ranks as the most restrictive. So does any value that is newer than the client library.
var ingressWidths = map[runpb.IngressTraffic]int{
	runpb.IngressTraffic_INGRESS_TRAFFIC_INTERNAL_ONLY:          internalOnly,
	runpb.IngressTraffic_INGRESS_TRAFFIC_INTERNAL_LOAD_BALANCER: internalAndLoadBalancer,
	runpb.IngressTraffic_INGRESS_TRAFFIC_ALL:                    allTraffic,
	runpb.IngressTraffic_INGRESS_TRAFFIC_UNSPECIFIED:            allTraffic,
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// SettingPaths returns the paths of a service's access settings.
func SettingPaths() fieldpath.Set {
	var paths fieldpath.Set
	for _, s := range settings {
		paths = append(paths, s.path)
	}
	return paths
}

// Widened returns the access settings that allow more callers in after than in before. Only services have access settings.
func Widened(before, after kind.Root) fieldpath.Set {
	var widened fieldpath.Set
	for _, s := range settings {
		if s.width(kind.AsService(after)) > s.width(kind.AsService(before)) {
			widened = append(widened, s.path)
		}
	}
	return widened
}

// BlocksInternet returns an access setting that keeps an invoker on the internet from reaching the service's URL, or nil.
func BlocksInternet(service kind.Root) fieldpath.Path {
	if narrower := Widened(service, &runpb.Service{}); len(narrower) > 0 {
		return narrower[0]
	}
	return nil
}

// An Exposure describes how a request from the internet can reach a service's IAM check.
type Exposure int

// The exposures, from least to most exposed.
const (
	Restricted      Exposure = iota // blocked by the ingress setting or by IAP
	ViaLoadBalancer                 // reachable through a load balancer, but not at the run.app URL
	Direct
)

// ExposureOf returns the exposure that results from a service's access settings.
func ExposureOf(service kind.Root) Exposure {
	s := kind.AsService(service)
	switch ingress := ingressWidths[s.GetIngress()]; {
	case s.GetIapEnabled() || ingress < internalAndLoadBalancer:
		return Restricted
	case s.GetDefaultUriDisabled() || ingress < allTraffic:
		return ViaLoadBalancer
	}
	return Direct
}

// IsOpenToPublic reports whether anyone on the internet can call the service.
func IsOpenToPublic(service kind.Root, policy *iampb.Policy) bool {
	allowsAnyone := kind.AsService(service).GetInvokerIamDisabled() || len(PublicMembers(policy)) > 0
	return allowsAnyone && ExposureOf(service) != Restricted
}
