package meaning

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"
	api "google.golang.org/genproto/googleapis/api"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/traffic"
)

// This file holds what only a service has: its ingress, its port, its traffic and its revisions.

const (
	defaultTimeout  = 300 * time.Second
	defaultProtocol = "http1"
)

func (p pass) service(r kind.Root) {
	svc := kind.AsService(r)
	visit(p, &svc.Ingress, runpb.IngressTraffic_INGRESS_TRAFFIC_ALL)
	visit(p, &svc.LaunchStage, api.LaunchStage_GA)
	if s := svc.GetScaling(); s.GetScalingMode() == runpb.ServiceScaling_AUTOMATIC {
		s.ScalingMode = runpb.ServiceScaling_SCALING_MODE_UNSPECIFIED // not echoed reliably, so never filled
	}
	sameTarget := func(a, b *runpb.TrafficTarget) bool { return proto.Equal(a, b) }
	if p == drop && slices.EqualFunc(svc.GetTraffic(), traffic.AllToLatest(), sameTarget) {
		svc.Traffic = nil
	}
	if t := svc.GetTemplate(); t != nil {
		visitMessage(p, &t.Timeout, durationpb.New(defaultTimeout))
		p.ingressContainer(t)
	}
}

func (p pass) ingressContainer(w kind.Workload) {
	c, port := kind.Ingress(w), servingPort(w)
	if c == nil {
		return
	}
	p.ports(w, c)
	visitMessage(p, &c.StartupProbe, &runpb.Probe{
		TimeoutSeconds: 240, PeriodSeconds: 240, FailureThreshold: 1,
		ProbeType: &runpb.Probe_TcpSocket{TcpSocket: &runpb.TCPSocketAction{Port: port}},
	})
	for _, probe := range probes(c) {
		if probed := probePort(probe); probed != nil {
			visit(p, probed, port)
		}
	}
}

func (p pass) ports(w kind.Workload, c *runpb.Container) {
	if len(c.GetPorts()) == 0 {
		c.Ports = []*runpb.ContainerPort{{}}
	}
	first := c.GetPorts()[0]
	visit(p, &first.Name, defaultProtocol)
	switch {
	case p == fill:
		visit(p, &first.ContainerPort, DefaultPort)
	case len(w.GetContainers()) == 1 && len(c.GetPorts()) == 1 && first.GetName() == "" && first.GetContainerPort() == DefaultPort:
		c.Ports = nil // beside a sidecar it stays, since it says which container takes requests
	}
}

func servingPort(w kind.Workload) int32 {
	if ports := kind.Ingress(w).GetPorts(); len(ports) > 0 {
		return cmp.Or(ports[0].GetContainerPort(), DefaultPort)
	}
	return DefaultPort
}

// TrafficPath is where a service keeps its traffic. The whole list is one value.
var TrafficPath = fieldpath.Of("traffic")

// takeTraffic removes the traffic from a spec, and returns it.
func takeTraffic(spec kind.Root) []*runpb.TrafficTarget {
	svc := kind.AsService(spec)
	targets := svc.GetTraffic()
	if targets != nil {
		svc.Traffic = nil
	}
	return targets
}

// DiffTraffic returns one difference, or none if the lists route alike. It leaves
// out the tags that stay as they are, so that it does not depend on other people's tags.
func DiffTraffic(before, after []*runpb.TrafficTarget) []Difference {
	from, to := traffic.RoutingOf(before), traffic.RoutingOf(after)
	if from.Equal(to) {
		return nil
	}
	for tag, revision := range from.Tags {
		if other, ok := to.Tags[tag]; ok && other == revision {
			delete(from.Tags, tag)
			delete(to.Tags, tag)
		}
	}
	return []Difference{{TrafficPath, trafficValue(from.Targets()), trafficValue(to.Targets())}}
}

func trafficValue(targets []*runpb.TrafficTarget) Value {
	encoded := make([]json.RawMessage, len(targets))
	for i, t := range targets {
		encoded[i] = encodeMessage(t)
	}
	return Value{Type: Traffic, JSON: encode(encoded), Targets: targets}
}

// SpecOfRevision returns a spec with nothing but the template that the revision was made from, as far as it shows.
// Its images are digests, and all its containers have names.
func SpecOfRevision(revision *runpb.Revision) *runpb.Service {
	template := &runpb.RevisionTemplate{}
	to := template.ProtoReflect()
	revision.ProtoReflect().Range(func(from protoreflect.FieldDescriptor, v protoreflect.Value) bool {
		if fd := to.Descriptor().Fields().ByName(from.Name()); fd != nil {
			to.Set(fd, v)
		}
		return true
	})
	return Spec(&runpb.Service{Template: template})
}
