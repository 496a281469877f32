package meaning

import (
	"cmp"
	"slices"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"
	api "google.golang.org/genproto/googleapis/api"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/runcue/runcue/internal/fleet"
)

// The server's fixed defaults. Those that vary with the project or the age of
// the service, such as the maximum of instances, are deliberately not here.
const (
	defaultTimeout    = 300 * time.Second
	defaultPort       = fleet.DefaultPort
	defaultProtocol   = "http1"
	defaultCPU        = "1000m"
	defaultMemory     = "512Mi"
	defaultVersion    = fleet.DefaultSecretVersion
	defaultSecretMode = 0o444
	cloudSQLPath      = "/cloudsql"
)

// Ingress returns the container that takes requests: the one with the port, or
// the only one. It is nil if there is no such container.
func Ingress(t *runpb.RevisionTemplate) *runpb.Container {
	for _, c := range t.GetContainers() {
		if len(c.GetPorts()) > 0 || len(t.GetContainers()) == 1 {
			return c
		}
	}
	return nil
}

// TotalCPU returns the thousandths of a CPU that an instance gets.
func TotalCPU(t *runpb.RevisionTemplate) int64 {
	var total int64
	for _, c := range t.GetContainers() {
		cpu, _ := Milli(cmp.Or(c.GetResources().GetLimits()["cpu"], defaultCPU))
		total += cpu
	}
	return total
}

func servingPort(t *runpb.RevisionTemplate) int32 {
	if ports := Ingress(t).GetPorts(); len(ports) > 0 {
		return cmp.Or(ports[0].GetContainerPort(), defaultPort)
	}
	return defaultPort
}

func probes(c *runpb.Container) []*runpb.Probe {
	return []*runpb.Probe{c.GetStartupProbe(), c.GetLivenessProbe(), c.GetReadinessProbe()}
}

// probePort returns where a probe keeps its port, or nil if it has no action.
func probePort(p *runpb.Probe) *int32 {
	switch {
	case p.GetHttpGet() != nil:
		return &p.GetHttpGet().Port
	case p.GetTcpSocket() != nil:
		return &p.GetTcpSocket().Port
	case p.GetGrpc() != nil:
		return &p.GetGrpc().Port
	}
	return nil
}

// A pass visits each field that has a fixed default. Filling in and dropping
// are the same pass, so the two cannot disagree.
type pass struct{ fill bool }

func visit[T comparable](p pass, field *T, standard T) {
	var zero T
	switch {
	case p.fill && *field == zero:
		*field = standard
	case !p.fill && *field == standard:
		*field = zero
	}
}

func visitMessage[M interface {
	comparable
	proto.Message
}](p pass, field *M, standard M) {
	if proto.Equal(*field, standard) {
		standard = *field
	}
	visit(p, field, standard)
}

// fillDefaults sets what the server would set. The result means the same.
func fillDefaults(svc *runpb.Service) { pass{fill: true}.service(svc) }

// DropDefaults clears whatever equals a fixed default of the server. The result
// means the same, and what remains keeps its spelling.
func DropDefaults(svc *runpb.Service, s Scope) {
	// A default may be spelt out in part, so it is first completed.
	fillDefaults(svc)
	pass{}.service(svc)
	if t := svc.GetTemplate(); t != nil && s.sameAccount(t.GetServiceAccount(), "") {
		t.ServiceAccount = ""
	}
	dropEmpty(svc.ProtoReflect())
}

func (p pass) service(svc *runpb.Service) {
	visit(p, &svc.Ingress, runpb.IngressTraffic_INGRESS_TRAFFIC_ALL)
	visit(p, &svc.LaunchStage, api.LaunchStage_GA)
	if s := svc.GetScaling(); s.GetScalingMode() == runpb.ServiceScaling_AUTOMATIC {
		s.ScalingMode = runpb.ServiceScaling_SCALING_MODE_UNSPECIFIED // not echoed reliably, so never filled
	}
	if !p.fill && slices.EqualFunc(svc.GetTraffic(), AllToLatest(), func(a, b *runpb.TrafficTarget) bool { return proto.Equal(a, b) }) {
		svc.Traffic = nil
	}
	t := svc.GetTemplate()
	if t == nil {
		return
	}
	visitMessage(p, &t.Timeout, durationpb.New(defaultTimeout))
	if v := t.GetVpcAccess(); v != nil {
		attached := v.GetConnector() != "" || len(v.GetNetworkInterfaces()) > 0 // else it is as good as absent
		visit(pass{fill: p.fill && attached}, &v.Egress, runpb.VpcAccess_PRIVATE_RANGES_ONLY)
		for _, n := range v.GetNetworkInterfaces() {
			visit(p, &n.Subnetwork, n.GetNetwork())
		}
	}
	for _, v := range t.GetVolumes() {
		p.volume(v)
	}
	p.cloudSQL(t)
	for _, c := range t.GetContainers() {
		p.container(t, c)
	}
}

func (p pass) volume(v *runpb.Volume) {
	if dir := v.GetEmptyDir(); dir != nil {
		visit(p, &dir.Medium, runpb.EmptyDirVolumeSource_MEMORY)
	}
	if s := v.GetSecret(); s != nil {
		visit(p, &s.DefaultMode, defaultSecretMode)
	}
	if p.fill { // the API asks for a version, so none is ever dropped
		for _, it := range v.GetSecret().GetItems() {
			visit(p, &it.Version, defaultVersion)
		}
	}
}

// cloudSQL mounts a Cloud SQL volume where the server does, whatever path was
// asked for. A mount is never dropped, since it says which container gets it.
func (p pass) cloudSQL(t *runpb.RevisionTemplate) {
	name, mounts := cloudSQLMounts(t)
	for _, m := range mounts {
		m.MountPath = cloudSQLPath
	}
	if c := Ingress(t); p.fill && name != "" && len(mounts) == 0 && c != nil {
		c.VolumeMounts = append(c.VolumeMounts, &runpb.VolumeMount{Name: name, MountPath: cloudSQLPath})
	}
}

// cloudSQLMounts returns the name of the Cloud SQL volume, and its mounts by container.
func cloudSQLMounts(t *runpb.RevisionTemplate) (string, map[*runpb.Container]*runpb.VolumeMount) {
	i := slices.IndexFunc(t.GetVolumes(), func(v *runpb.Volume) bool { return v.GetCloudSqlInstance() != nil })
	if i < 0 {
		return "", nil
	}
	name, mounts := t.GetVolumes()[i].GetName(), map[*runpb.Container]*runpb.VolumeMount{}
	for _, c := range t.GetContainers() {
		for _, m := range c.GetVolumeMounts() {
			if m.GetName() == name {
				mounts[c] = m
			}
		}
	}
	return name, mounts
}

func (p pass) container(t *runpb.RevisionTemplate, c *runpb.Container) {
	lone, serves, port := len(t.GetContainers()) == 1, c == Ingress(t), servingPort(t)
	if p.fill {
		for _, e := range c.GetEnv() {
			if ref := e.GetValueSource().GetSecretKeyRef(); ref != nil {
				visit(p, &ref.Version, defaultVersion)
			}
		}
	}
	p.resources(c, lone)
	if serves {
		p.ports(c, lone)
		visitMessage(p, &c.StartupProbe, &runpb.Probe{
			TimeoutSeconds: 240, PeriodSeconds: 240, FailureThreshold: 1,
			ProbeType: &runpb.Probe_TcpSocket{TcpSocket: &runpb.TCPSocketAction{Port: port}},
		})
	}
	for _, probe := range probes(c) {
		if probePort(probe) == nil {
			continue
		}
		visit(p, &probe.TimeoutSeconds, 1)
		visit(p, &probe.PeriodSeconds, 10)
		visit(p, &probe.FailureThreshold, 3)
		if get := probe.GetHttpGet(); get != nil {
			visit(p, &get.Path, "/")
		}
		if serves {
			visit(p, probePort(probe), port)
		}
	}
}

func (p pass) ports(c *runpb.Container, lone bool) {
	if len(c.GetPorts()) == 0 {
		c.Ports = []*runpb.ContainerPort{{}}
	}
	first := c.GetPorts()[0]
	visit(p, &first.Name, defaultProtocol)
	switch {
	case p.fill:
		visit(p, &first.ContainerPort, defaultPort)
	case lone && len(c.GetPorts()) == 1 && first.GetName() == "" && first.GetContainerPort() == defaultPort:
		c.Ports = nil
	}
}

func (p pass) resources(c *runpb.Container, lone bool) {
	standard := &runpb.ResourceRequirements{CpuIdle: true}
	if p.fill {
		visitMessage(p, &c.Resources, standard)
	}
	if r := c.GetResources(); lone && r != nil && fitsDefaults(r.GetLimits()) {
		if r.Limits == nil {
			r.Limits = map[string]string{}
		}
		for key, limit := range map[string]string{"cpu": defaultCPU, "memory": defaultMemory} {
			switch {
			case p.fill && r.Limits[key] == "":
				r.Limits[key] = limit
			case !p.fill && sameQuantity(r.Limits[key], limit):
				delete(r.Limits, key)
			}
		}
	}
	if !p.fill {
		visitMessage(p, &c.Resources, standard)
	}
}

// fitsDefaults reports whether each of the limits could stand beside the
// default of the other. If not, the server has to choose another value.
func fitsDefaults(limits map[string]string) bool {
	cpu, _ := Milli(limits["cpu"])
	memory, _ := Milli(limits["memory"])
	return cpu <= 2000 && memory <= 4000<<30
}
