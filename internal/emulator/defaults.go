package emulator

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"
	apipb "google.golang.org/genproto/googleapis/api"
	"google.golang.org/protobuf/types/known/durationpb"
)

const (
	cloudSQLVolume = "cloudsql"
	cloudSQLPath   = "/cloudsql"
)

// defaults fills in and rewrites one service, as the server does on every write.
type defaults struct {
	*Config
	resource
	creating bool
}

// fill sets a field that has its zero value.
func fill[T comparable](field *T, value T) { *field = cmp.Or(*field, value) }

func (d defaults) apply(s *runpb.Service) {
	fill(&s.Ingress, runpb.IngressTraffic_INGRESS_TRAFFIC_ALL)
	fill(&s.SshEnabled, new(false))
	// The stage read back is the one that the features in use need, and none here is in preview.
	s.LaunchStage = apipb.LaunchStage_GA
	if len(s.Traffic) == 0 {
		s.Traffic = []*runpb.TrafficTarget{{Type: toLatest, Percent: 100}}
	}
	for _, target := range s.Traffic {
		if target.GetRevision() == "" {
			fill(&target.Type, toLatest)
		}
	}
	d.maxInstances(s)
	d.template(s.Template)
}

func (d defaults) maxInstances(s *runpb.Service) {
	least := max(s.GetScaling().GetMinInstanceCount(), s.GetTemplate().GetScaling().GetMinInstanceCount())
	switch {
	case d.has(MaxOnTemplate):
		fill(&s.Template.Scaling, &runpb.RevisionScaling{})
		fill(&s.Template.Scaling.MaxInstanceCount, max(cmp.Or(d.MaxInstances, 100), s.Template.Scaling.MinInstanceCount))
	case s.GetScaling().GetScalingMode() != runpb.ServiceScaling_MANUAL:
		fill(&s.Scaling, &runpb.ServiceScaling{})
		fill(&s.Scaling.MaxInstanceCount, max(cmp.Or(d.MaxInstances, 20), least))
	}
}

func (d defaults) template(t *runpb.RevisionTemplate) {
	fill(&t.Timeout, durationpb.New(5*time.Minute))
	fill(&t.ServiceAccount, d.projectNumber(d.project)+"-compute@developer.gserviceaccount.com")
	if !strings.Contains(t.ServiceAccount, "@") {
		t.ServiceAccount += "@" + d.project + ".iam.gserviceaccount.com"
	}
	if len(t.Containers) == 1 && len(t.Containers[0].Ports) == 0 {
		t.Containers[0].Ports = []*runpb.ContainerPort{{}}
	}
	for _, c := range t.Containers {
		d.resources(c, len(t.Containers) > 1)
		d.container(c)
	}
	fill(&t.MaxInstanceRequestConcurrency, d.concurrency(total(t, "cpu")))
	d.volumes(t)
	d.cloudSQL(t)
	d.vpcAccess(t.VpcAccess)
}

func (d defaults) concurrency(cpu float64) int32 {
	switch {
	case cpu < 1:
		return 1
	case d.creating && d.has(ConcurrencyPerCPU):
		return int32(min(80*cpu, 1000))
	}
	return 80
}

func (d defaults) resources(c *runpb.Container, amongOthers bool) {
	memory := "512Mi"
	if amongOthers && c.Resources == nil && !d.has(SidecarFullMemory) {
		memory = "256Mi"
	}
	// cpuIdle is true only when resources is absent altogether.
	fill(&c.Resources, &runpb.ResourceRequirements{CpuIdle: true})
	if c.Resources.Limits == nil {
		c.Resources.Limits = map[string]string{}
	}
	limits := c.Resources.Limits
	limits["cpu"], limits["memory"] = cmp.Or(limits["cpu"], "1000m"), cmp.Or(limits["memory"], memory)
}

func (d defaults) container(c *runpb.Container) {
	for _, port := range c.Ports {
		fill(&port.Name, "http1")
		fill(&port.ContainerPort, 8080)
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
		if ref := env.GetValueSource().GetSecretKeyRef(); ref != nil && d.has(FillSecretVersion) {
			fill(&ref.Version, "latest")
		}
		if env.Values == nil {
			env.Values = &runpb.EnvVar_Value{}
		}
	}
	if c.GetSourceCode().GetInlinedSource() != nil {
		c.SourceCode.SourceType = &runpb.SourceCode_CloudStorageSource_{CloudStorageSource: &runpb.SourceCode_CloudStorageSource{
			Bucket: "run-sources-" + d.project + "-" + d.region, Object: "services/" + d.service + "/source.tar.gz",
		}}
	}
}

func (d defaults) volumes(t *runpb.RevisionTemplate) {
	for _, volume := range t.Volumes {
		if dir := volume.GetEmptyDir(); dir != nil && d.has(FillMedium) {
			fill(&dir.Medium, runpb.EmptyDirVolumeSource_MEMORY)
		}
		if secret := volume.GetSecret(); secret != nil && d.has(FillDefaultMode) {
			fill(&secret.DefaultMode, 0o444)
		}
	}
}

// cloudSQL moves the Cloud SQL volume to the end, and mounts it at its fixed path.
func (d defaults) cloudSQL(t *runpb.RevisionTemplate) {
	i := slices.IndexFunc(t.Volumes, func(v *runpb.Volume) bool { return v.GetCloudSqlInstance() != nil })
	if i < 0 {
		return
	}
	volume := t.Volumes[i]
	t.Volumes = append(slices.Delete(t.Volumes, i, i+1), volume)
	mounted := false
	for _, c := range t.Containers {
		for _, mount := range c.VolumeMounts {
			if mount.GetName() == volume.GetName() {
				mount.MountPath, mounted = cloudSQLPath, true
			}
		}
	}
	for _, c := range t.Containers {
		if !mounted && (len(c.Ports) > 0 || d.has(CloudSQLOnAllContainers)) {
			c.VolumeMounts = append(c.VolumeMounts, &runpb.VolumeMount{Name: volume.GetName(), MountPath: cloudSQLPath})
		}
	}
}

func (d defaults) vpcAccess(vpc *runpb.VpcAccess) {
	if vpc != nil && !d.has(OmitEgress) {
		fill(&vpc.Egress, runpb.VpcAccess_PRIVATE_RANGES_ONLY)
	}
	if d.has(FillNetwork) {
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
