package meaning

import (
	"time"

	"cloud.google.com/go/run/apiv2/runpb"
	api "google.golang.org/genproto/googleapis/api"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/runcue/runcue/internal/api/kind"
)

// This file holds what only a service has: its ingress and its port.

const defaultTimeout = 300 * time.Second

func (p pass) service(r kind.Root) {
	svc := kind.AsService(r)
	visit(p, &svc.Ingress, runpb.IngressTraffic_INGRESS_TRAFFIC_ALL)
	visit(p, &svc.LaunchStage, api.LaunchStage_GA)
	if s := svc.GetScaling(); s.GetScalingMode() == runpb.ServiceScaling_AUTOMATIC {
		s.ScalingMode = runpb.ServiceScaling_SCALING_MODE_UNSPECIFIED // not echoed reliably, so never filled
	}
	p.split(svc)
	if t := svc.GetTemplate(); t != nil {
		visitMessage(p, &t.Timeout, durationpb.New(defaultTimeout))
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
	// Beside a sidecar the port stays, since it says which container takes requests.
	isOnlyPort := len(w.GetContainers()) == 1 && len(c.GetPorts()) == 1
	if p == drop && isOnlyPort && c.GetPorts()[0].GetName() == "" && port == DefaultPort {
		c.Ports = nil
	}
}
