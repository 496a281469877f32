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
	// width is larger for a value that lets more callers through.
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

// ingressWidths leaves out NONE, which therefore counts as the narrowest. So does any value that is newer than the client library.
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

// Widened returns the access settings that let more callers through in after than in before. Only a service has any.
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

// An Exposure says how a request from the internet can get as far as a service's IAM check.
type Exposure int

// The exposures, from the least to the most.
const (
	Restricted      Exposure = iota // by its ingress or by IAP
	ViaLoadBalancer                 // but not at its run.app URL
	Direct
)

// ExposureOf returns the exposure that a service's access settings give it.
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
