package iam_test

import (
	"fmt"
	"testing"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/iam"
)

var (
	defaults = &runpb.Service{}
	all      = &runpb.Service{Ingress: runpb.IngressTraffic_INGRESS_TRAFFIC_ALL}
	balanced = &runpb.Service{Ingress: runpb.IngressTraffic_INGRESS_TRAFFIC_INTERNAL_LOAD_BALANCER}
	internal = &runpb.Service{Ingress: runpb.IngressTraffic_INGRESS_TRAFFIC_INTERNAL_ONLY}
	none     = &runpb.Service{Ingress: runpb.IngressTraffic_INGRESS_TRAFFIC_NONE}
)

func TestWidened(t *testing.T) {
	for _, test := range []struct {
		narrow, wide *runpb.Service
		want         string
	}{
		{all, defaults, "[]"},
		{none, internal, "[ingress]"},
		{internal, balanced, "[ingress]"},
		{balanced, defaults, "[ingress]"},
		{&runpb.Service{DefaultUriDisabled: true, IapEnabled: true}, defaults, "[defaultUriDisabled iapEnabled]"},
		{defaults, &runpb.Service{InvokerIamDisabled: true, SshEnabled: new(true)}, "[invokerIamDisabled sshEnabled]"},
	} {
		if got := fmt.Sprint(iam.Widened(test.narrow, test.wide)); got != test.want {
			t.Errorf("from {%v} to {%v}: got %s, want %s", test.narrow, test.wide, got, test.want)
		}
		if got := iam.Widened(test.wide, test.narrow); len(got) > 0 {
			t.Errorf("from {%v} to {%v}: got %s, want nothing", test.wide, test.narrow, got)
		}
	}
}

func TestIsOpenToPublic(t *testing.T) {
	for _, test := range []struct {
		service  *runpb.Service
		invokers string
		want     bool
	}{
		{defaults, "user:ann@example.com", false},
		{defaults, iam.AllUsers, true},
		{defaults, iam.AllAuthenticatedUsers, true},
		{&runpb.Service{InvokerIamDisabled: true}, "", true},
		{balanced, iam.AllUsers, true},
		{&runpb.Service{DefaultUriDisabled: true}, iam.AllUsers, true}, // through a load balancer
		{internal, iam.AllUsers, false},
		{&runpb.Service{IapEnabled: true}, iam.AllUsers, false},
	} {
		if got := iam.IsOpenToPublic(test.service, policyOf(test.invokers)); got != test.want {
			t.Errorf("{%v} with the invokers %q: got %t", test.service, test.invokers, got)
		}
	}
}
