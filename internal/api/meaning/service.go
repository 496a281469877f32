package meaning

import (
	"time"

	"cloud.google.com/go/run/apiv2/runpb"
	api "google.golang.org/genproto/googleapis/api"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/runcue/runcue/internal/api/kind"
)

// This file handles the defaults that are specific to services, such as ingress and the port.

// DefaultTimeout is the timeout of a service that declares none.
const DefaultTimeout = 300 * time.Second

func (p pass) service(r kind.Root) {
	svc := kind.AsService(r)
	visit(p, &svc.Ingress, runpb.IngressTraffic_INGRESS_TRAFFIC_ALL)
	visit(p, &svc.LaunchStage, api.LaunchStage_GA)
	if s := svc.GetScaling(); s.GetScalingMode() == runpb.ServiceScaling_AUTOMATIC {
		s.ScalingMode = runpb.ServiceScaling_SCALING_MODE_UNSPECIFIED // the server does not always return it, so never fill it in
	}
	p.split(svc)
	if t := svc.GetTemplate(); t != nil {
		visitMessage(p, &t.Timeout, durationpb.New(DefaultTimeout))
		p.ingressContainer(t)
	}
}

func (p pass) ingressContainer(w kind.Workload) {
	c := kind.Ingress(w)
	if c == nil {
		return
	}
	port := portOf(c)
	if len(c.GetPorts()) == 0 {
		c.Ports = []*runpb.ContainerPort{{}}
	}
	visitMessage(p, &c.StartupProbe, defaultStartupProbe(port))
	p.ports(c)
	// With several containers, keep the port, because it identifies the ingress container.
	isOnlyPort := len(w.GetContainers()) == 1 && len(c.GetPorts()) == 1
	if p == drop && isOnlyPort && c.GetPorts()[0].GetName() == "" && port == DefaultPort {
		c.Ports = nil
	}
}
