package emulator

import (
	"cmp"
	"slices"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"
)

const (
	cloudSQLVolume = "cloudsql"
	cloudSQLPath   = "/cloudsql"
)

// defaults fills in default values and normalizes one resource, as the server does on every write.
type defaults struct {
	config   *Config
	address  address
	creating bool
}

// fill sets *field to value if it is the zero value.
func fill[T comparable](field *T, value T) { *field = cmp.Or(*field, value) }

// serviceAccount returns the email address of the service account in a request, where it may be a short name or empty.
func (d defaults) serviceAccount(sent string) string {
	switch {
	case sent == "":
		return d.config.projectNumber(d.address.project) + "-compute@developer.gserviceaccount.com"
	case !strings.Contains(sent, "@"):
		return sent + "@" + d.address.project + ".iam.gserviceaccount.com"
	}
	return sent
}

// workload fills in the template fields that all kinds have in common.
func (d defaults) workload(w workload) {
	for _, c := range w.GetContainers() {
		d.resources(c, len(w.GetContainers()))
		d.container(c)
	}
	d.volumes(w.GetVolumes())
	d.cloudSQL(w.GetVolumes(), w.GetContainers())
	d.vpcAccess(w.GetVpcAccess())
}

// servesRequests reports whether the resource is a service, and not a job or a worker pool.
func (d defaults) servesRequests() bool { return d.address.collection == services.collection }

func (d defaults) resources(c *runpb.Container, containerCount int) {
	memory := "512Mi"
	if containerCount > 1 && c.Resources == nil && !d.config.has(SidecarFullMemory) {
		memory = "256Mi"
	}
	// cpuIdle is true only when resources is absent altogether.
	fill(&c.Resources, &runpb.ResourceRequirements{CpuIdle: d.servesRequests()})
	resources := c.Resources
	if resources.Limits == nil {
		resources.Limits = map[string]string{}
	}
	resources.Limits["cpu"] = cmp.Or(resources.Limits["cpu"], "1000m")
	resources.Limits["memory"] = cmp.Or(resources.Limits["memory"], memory)
}

func (d defaults) container(c *runpb.Container) {
	for _, port := range c.Ports {
		fill(&port.Name, "http1")
		fill(&port.ContainerPort, 8080)
	}
	if len(c.Ports) > 0 && (d.servesRequests() || d.config.has(WorkerPortProbed)) {
		fill(&c.StartupProbe, &runpb.Probe{
			TimeoutSeconds: 240, PeriodSeconds: 240, FailureThreshold: 1,
			ProbeType: &runpb.Probe_TcpSocket{TcpSocket: &runpb.TCPSocketAction{}},
		})
	}
	for _, probe := range probesOf(c) {
		fill(&probe.TimeoutSeconds, 1)
		fill(&probe.PeriodSeconds, 10)
		fill(&probe.FailureThreshold, 3)
		switch {
		case probe.GetHttpGet() != nil:
			fill(&probe.GetHttpGet().Path, "/")
			fill(&probe.GetHttpGet().Port, portOf(c))
		case probe.GetTcpSocket() != nil:
			fill(&probe.GetTcpSocket().Port, portOf(c))
		case probe.GetGrpc() != nil:
			fill(&probe.GetGrpc().Port, portOf(c))
		}
	}
	for _, env := range c.Env {
		if ref := env.GetValueSource().GetSecretKeyRef(); ref != nil && d.config.has(FillSecretVersion) {
			fill(&ref.Version, "latest")
		}
		if env.Values == nil {
			env.Values = &runpb.EnvVar_Value{}
		}
	}
	if c.GetSourceCode().GetInlinedSource() != nil {
		c.SourceCode.SourceType = &runpb.SourceCode_CloudStorageSource_{CloudStorageSource: &runpb.SourceCode_CloudStorageSource{
			Bucket: "run-sources-" + d.address.project + "-" + d.address.region,
			Object: d.address.collection + "/" + d.address.id + "/source.tar.gz",
		}}
	}
}

func (d defaults) volumes(volumes []*runpb.Volume) {
	for _, volume := range volumes {
		if dir := volume.GetEmptyDir(); dir != nil && d.config.has(FillMedium) {
			fill(&dir.Medium, runpb.EmptyDirVolumeSource_MEMORY)
		}
		if secret := volume.GetSecret(); secret != nil && d.config.has(FillDefaultMode) {
			fill(&secret.DefaultMode, 0o444)
		}
	}
}

// cloudSQL moves the Cloud SQL volume to the end, and mounts it at its fixed path.
func (d defaults) cloudSQL(volumes []*runpb.Volume, containers []*runpb.Container) {
	i := slices.IndexFunc(volumes, func(v *runpb.Volume) bool { return v.GetCloudSqlInstance() != nil })
	if i < 0 {
		return
	}
	volume := volumes[i]
	copy(volumes[i:], volumes[i+1:])
	volumes[len(volumes)-1] = volume
	mounted := false
	for _, c := range containers {
		for _, mount := range c.VolumeMounts {
			if mount.GetName() == volume.GetName() {
				mount.MountPath = cloudSQLPath
				mounted = true
			}
		}
	}
	for i, c := range containers {
		isMain := len(c.Ports) > 0 || i == 0 && !d.servesRequests()
		if !mounted && (isMain || d.config.has(CloudSQLOnAllContainers)) {
			c.VolumeMounts = append(c.VolumeMounts, &runpb.VolumeMount{Name: volume.GetName(), MountPath: cloudSQLPath})
		}
	}
}

func (d defaults) vpcAccess(vpc *runpb.VpcAccess) {
	if vpc != nil && !d.config.has(OmitEgress) {
		fill(&vpc.Egress, runpb.VpcAccess_PRIVATE_RANGES_ONLY)
	}
	if d.config.has(FillNetwork) {
		for _, nic := range vpc.GetNetworkInterfaces() {
			fill(&nic.Subnetwork, nic.Network)
			if nic.Subnetwork != "" {
				fill(&nic.Network, "default")
			}
		}
	}
}

func portOf(c *runpb.Container) int32 {
	if len(c.GetPorts()) == 0 {
		return 8080
	}
	return c.GetPorts()[0].GetContainerPort()
}

func probesOf(c *runpb.Container) []*runpb.Probe {
	return slices.DeleteFunc([]*runpb.Probe{c.GetStartupProbe(), c.GetLivenessProbe(), c.GetReadinessProbe()},
		func(p *runpb.Probe) bool { return p == nil })
}
