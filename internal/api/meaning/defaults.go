package meaning

import (
	"cmp"
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/proto"

	"github.com/runcue/runcue/internal/api/kind"
)

// The server's fixed defaults.
// Defaults that depend on the project or on the age of the service, such as the maximum instance count, are deliberately omitted.
const (
	DefaultPort          = 8080
	DefaultSecretVersion = "latest"
	DefaultCPU           = "1000m"
	DefaultMemory        = "512Mi"
	defaultSecretMode    = 0o444
	defaultProtocol      = "http1"
)

// A Cloud SQL volume has a fixed name, and is mounted at a fixed path.
const (
	CloudSQLVolume = "cloudsql"
	CloudSQLPath   = "/cloudsql"
)

func probes(c *runpb.Container) []*runpb.Probe {
	return []*runpb.Probe{c.GetStartupProbe(), c.GetLivenessProbe(), c.GetReadinessProbe()}
}

// probePort returns a pointer to the probe's port, or nil if the probe has no action.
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

// A pass visits each field that has a fixed default. The same code fills in defaults and drops them, so the two cannot disagree.
type pass int

const (
	fill pass = iota // sets unset fields to their defaults
	drop             // clears fields that equal their defaults
)

// rootDefaults maps each kind to the method that visits its kind-specific defaults.
var rootDefaults = map[*kind.Kind]func(pass, kind.Root){kind.Service: pass.service, kind.Job: pass.job, kind.WorkerPool: pass.pool}

func visit[T comparable](p pass, field *T, standard T) {
	var zero T
	switch {
	case p == fill && *field == zero:
		*field = standard
	case p == drop && *field == standard:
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

// fillDefaults fills in the server's defaults. This does not change the meaning of the spec.
func fillDefaults(spec kind.Root) {
	fill.root(spec)
	fillSecretVersions(kind.WorkloadOf(spec)) // the API requires a version, so the drop pass has no counterpart
}

// DropDefaults clears every field that equals one of the server's fixed defaults.
// This does not change the meaning of the spec, and the remaining values stay as they were written.
func DropDefaults(spec kind.Root, s Scope) {
	// A default message may be only partly written out. Complete it first so that it compares equal.
	fillDefaults(spec)
	drop.root(spec)
	if w := kind.WorkloadOf(spec); kind.Exists(w) && s.sameAccount(w.GetServiceAccount(), "") {
		kind.Clear(w, "serviceAccount")
	}
	dropEmpty(spec.ProtoReflect())
}

func (p pass) root(spec kind.Root) {
	k, w := kind.Of(spec), kind.WorkloadOf(spec)
	rootDefaults[k](p, spec)
	p.network(w.GetVpcAccess())
	for _, v := range w.GetVolumes() {
		p.volume(v)
	}
	p.cloudSQL(w)
	for _, c := range w.GetContainers() {
		p.resources(k, w, c)
		for _, probe := range probes(c) {
			p.probe(probe)
		}
	}
}

func (p pass) network(v *runpb.VpcAccess) {
	if v == nil {
		return
	}
	if v.GetConnector() == "" && len(v.GetNetworkInterfaces()) == 0 {
		p = drop // without a connector or a network, vpcAccess has no effect and gets no defaults
	}
	visit(p, &v.Egress, runpb.VpcAccess_PRIVATE_RANGES_ONLY)
	for _, n := range v.GetNetworkInterfaces() {
		visit(p, &n.Subnetwork, n.GetNetwork())
	}
}

func (p pass) volume(v *runpb.Volume) {
	if dir := v.GetEmptyDir(); dir != nil {
		visit(p, &dir.Medium, runpb.EmptyDirVolumeSource_MEMORY)
	}
	if s := v.GetSecret(); s != nil {
		visit(p, &s.DefaultMode, defaultSecretMode)
	}
}

// cloudSQL sets the mount path of a Cloud SQL volume to the fixed path that the server always uses.
// It never drops a mount, because the mount says which container gets the volume.
func (p pass) cloudSQL(w kind.Workload) {
	name, mounts := cloudSQLMounts(w)
	for _, m := range mounts {
		m.MountPath = CloudSQLPath
	}
	if c := kind.Ingress(w); p == fill && name != "" && len(mounts) == 0 && c != nil {
		c.VolumeMounts = append(c.VolumeMounts, &runpb.VolumeMount{Name: name, MountPath: CloudSQLPath})
	}
}

// cloudSQLMounts returns the name of the Cloud SQL volume, and its mounts by container.
func cloudSQLMounts(w kind.Workload) (string, map[*runpb.Container]*runpb.VolumeMount) {
	i := slices.IndexFunc(w.GetVolumes(), func(v *runpb.Volume) bool { return v.GetCloudSqlInstance() != nil })
	if i < 0 {
		return "", nil
	}
	name, mounts := w.GetVolumes()[i].GetName(), map[*runpb.Container]*runpb.VolumeMount{}
	for _, c := range w.GetContainers() {
		for _, m := range c.GetVolumeMounts() {
			if m.GetName() == name {
				mounts[c] = m
			}
		}
	}
	return name, mounts
}

// ports visits a container's port and the probe ports that default to it.
// The port number is never dropped, because the API requires it.
func (p pass) ports(c *runpb.Container) {
	for _, port := range c.GetPorts() {
		visit(p, &port.Name, defaultProtocol)
		visit(fill, &port.ContainerPort, DefaultPort)
	}
	for _, probe := range probes(c) {
		if probed := probePort(probe); probed != nil {
			visit(p, probed, portOf(c))
		}
	}
}

// portOf returns the default port for a container's probes.
func portOf(c *runpb.Container) int32 {
	if ports := c.GetPorts(); len(ports) > 0 {
		return cmp.Or(ports[0].GetContainerPort(), DefaultPort)
	}
	return DefaultPort
}

func defaultStartupProbe(port int32) *runpb.Probe {
	return &runpb.Probe{
		TimeoutSeconds: 240, PeriodSeconds: 240, FailureThreshold: 1,
		ProbeType: &runpb.Probe_TcpSocket{TcpSocket: &runpb.TCPSocketAction{Port: port}},
	}
}

func (p pass) probe(probe *runpb.Probe) {
	if probePort(probe) == nil {
		return
	}
	visit(p, &probe.TimeoutSeconds, 1)
	visit(p, &probe.PeriodSeconds, 10)
	visit(p, &probe.FailureThreshold, 3)
	if get := probe.GetHttpGet(); get != nil {
		visit(p, &get.Path, "/")
	}
}

func (p pass) resources(k *kind.Kind, w kind.Workload, c *runpb.Container) {
	if p == fill {
		visitMessage(p, &c.Resources, ImpliedResources(k))
	}
	// With several containers, the server chooses the limits, so there are no fixed defaults.
	if r := c.GetResources(); r != nil && len(w.GetContainers()) == 1 && fitsDefaults(r.GetLimits()) {
		p.limits(r)
	}
	if p == drop {
		visitMessage(p, &c.Resources, ImpliedResources(k))
	}
}

func (p pass) limits(r *runpb.ResourceRequirements) {
	if r.Limits == nil {
		r.Limits = map[string]string{}
	}
	for key, limit := range map[string]string{"cpu": DefaultCPU, "memory": DefaultMemory} {
		switch {
		case p == fill && r.Limits[key] == "":
			r.Limits[key] = limit
		case p == drop && sameQuantity(r.Limits[key], limit):
			delete(r.Limits, key)
		}
	}
}

// fitsDefaults reports whether the CPU limit is valid with the default memory, and the memory limit with the default CPU.
// If not, the server has to choose another value for the omitted limit.
func fitsDefaults(limits map[string]string) bool {
	cpu, _ := Milli(limits["cpu"])
	memory, _ := Milli(limits["memory"])
	return cpu <= 2*OneCPU && memory <= 4*Gi
}
