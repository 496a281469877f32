package conformance

import (
	"slices"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// storedService creates a service and returns it with the server's defaults filled in. The rollout may fail, for example
// because a secret does not exist, but the spec is stored regardless. The request and the response are saved as a recording.
func storedService(p *probe, sent *runpb.Service) *runpb.Service {
	p.startService(sent)
	stored := settled(p, p.service)
	p.keep("create", sent, stored)
	return stored
}

// storedTask is like storedService, for a job that never runs. It also updates the job, because a job's recordings
// need both a create and an update.
func storedTask(p *probe, sent *runpb.Job) *runpb.TaskTemplate {
	sent.Labels = changed("create") // The recording tests expect a label, for the plan to adopt.
	p.startJob(sent)
	created := settled(p, p.job)
	p.keep("create", sent, created)
	sent.Labels = changed("update")
	p.check(p.tryUpdateJob(sent))
	p.keep("update", sent, settled(p, p.job))
	return created.GetTemplate().GetTemplate()
}

// withSidecar returns a service with two containers. The sample image listens on $PORT, so the sidecar needs a different port.
func withSidecar() *runpb.Service {
	return serviceOf(
		&runpb.Container{Name: "app", Image: helloImage, Ports: []*runpb.ContainerPort{{ContainerPort: 8080}}},
		&runpb.Container{Name: "sidecar", Image: helloImage, Env: []*runpb.EnvVar{env("PORT", "8081")}},
	)
}

// containerOf returns the container of that name, or nil.
func containerOf(s *runpb.Service, name string) *runpb.Container {
	for _, c := range s.GetTemplate().GetContainers() {
		if c.GetName() == name {
			return c
		}
	}
	return nil
}

func askMaxOnTemplate(p *probe) answer {
	s := storedService(p, hello("1"))
	onService, onTemplate := s.GetScaling().GetMaxInstanceCount(), s.GetTemplate().GetScaling().GetMaxInstanceCount()
	switch {
	case onService > 0 && onTemplate == 0:
		return off("the service has a maximum of %d", onService)
	case onService == 0 && onTemplate > 0:
		return on("the template has a maximum of %d", onTemplate)
	}
	return neither("the maximum is %d on the service, and %d on the template", onService, onTemplate)
}

func askConcurrencyPerCPU(p *probe) answer {
	resources := &runpb.ResourceRequirements{Limits: map[string]string{"cpu": "2", "memory": "512Mi"}, CpuIdle: true}
	s := storedService(p, serviceOf(&runpb.Container{Image: helloImage, Resources: resources}))
	return readsBack("with 2 CPUs, concurrency", s.GetTemplate().GetMaxInstanceRequestConcurrency(), 80, 160)
}

func askSidecarFullMemory(p *probe) answer {
	sidecar := containerOf(storedService(p, withSidecar()), "sidecar")
	return readsBack("a sidecar's memory", sidecar.GetResources().GetLimits()["memory"], "256Mi", "512Mi")
}

func askCloudSQLOnAllContainers(p *probe) answer {
	absent := &runpb.CloudSqlInstance{Instances: []string{p.project + ":" + p.region + ":" + p.id}}
	sent := withSidecar()
	sent.Template.Volumes = []*runpb.Volume{{Name: "cloudsql", VolumeType: &runpb.Volume_CloudSqlInstance{CloudSqlInstance: absent}}}
	var mounting []string
	for _, c := range storedService(p, sent).GetTemplate().GetContainers() {
		if len(c.GetVolumeMounts()) > 0 {
			mounting = append(mounting, c.GetName())
		}
	}
	slices.Sort(mounting)
	return readsBack("the list of containers with the mount", strings.Join(mounting, ","), "app", "app,sidecar")
}

func askFillSecretVersion(p *probe) answer {
	absent := &runpb.EnvVarSource{SecretKeyRef: &runpb.SecretKeySelector{Secret: p.id}}
	variable := &runpb.EnvVar{Name: "ABSENT", Values: &runpb.EnvVar_ValueSource{ValueSource: absent}}
	_, err := p.services.CreateService(p.ctx, p.createRequest(serviceOf(&runpb.Container{Image: helloImage, Env: []*runpb.EnvVar{variable}})))
	if status.Code(err) == codes.InvalidArgument {
		return off("a secret without a version %s", outcomeOf(err))
	}
	p.check(err)
	stored := first(first(settled(p, p.service).GetTemplate().GetContainers()).GetEnv())
	if version := stored.GetValueSource().GetSecretKeyRef().GetVersion(); version != "latest" {
		return neither("a secret without a version was accepted, and reads back with %q", version)
	}
	return on(`the version reads back as "latest"`)
}

func askFillDefaultMode(p *probe) answer {
	absent := &runpb.SecretVolumeSource{Secret: p.id, Items: []*runpb.VersionToPath{{Path: "value", Version: "latest"}}}
	sent := serviceOf(&runpb.Container{Image: helloImage, VolumeMounts: []*runpb.VolumeMount{{Name: "absent", MountPath: "/absent"}}})
	sent.Template.Volumes = []*runpb.Volume{{Name: "absent", VolumeType: &runpb.Volume_Secret{Secret: absent}}}
	volume := first(storedService(p, sent).GetTemplate().GetVolumes())
	return readsBack("defaultMode", volume.GetSecret().GetDefaultMode(), 0, 0o444)
}

func askFillMedium(p *probe) answer {
	scratch := &runpb.EmptyDirVolumeSource{SizeLimit: "16Mi"}
	sent := jobOf(&runpb.Container{Image: jobImage, VolumeMounts: []*runpb.VolumeMount{{Name: "scratch", MountPath: "/scratch"}}})
	sent.Template.Template.Volumes = []*runpb.Volume{{Name: "scratch", VolumeType: &runpb.Volume_EmptyDir{EmptyDir: scratch}}}
	medium := first(storedTask(p, sent).GetVolumes()).GetEmptyDir().GetMedium()
	return readsBack("medium", medium, runpb.EmptyDirVolumeSource_MEDIUM_UNSPECIFIED, runpb.EmptyDirVolumeSource_MEMORY)
}

func askWorkerPortProbed(p *probe) answer {
	sent := jobOf(&runpb.Container{Image: jobImage, Ports: []*runpb.ContainerPort{{ContainerPort: 5432}}})
	stored := first(storedTask(p, sent).GetContainers())
	return readsBack("the port of the startup probe", stored.GetStartupProbe().GetTcpSocket().GetPort(), 0, 5432)
}

// storedNetwork creates a job that uses the default network, and returns its stored VPC settings. A service would
// start instances, which keep addresses in the network for hours after the service is deleted.
func storedNetwork(p *probe) *runpb.VpcAccess {
	sent := sampleJob()
	sent.Template.Template.VpcAccess = &runpb.VpcAccess{NetworkInterfaces: []*runpb.VpcAccess_NetworkInterface{{Network: "default"}}}
	return storedTask(p, sent).GetVpcAccess()
}

func askFillNetwork(p *probe) answer {
	return readsBack("the subnetwork", first(storedNetwork(p).GetNetworkInterfaces()).GetSubnetwork(), "", "default")
}

func askOmitEgress(p *probe) answer {
	return readsBack("egress", storedNetwork(p).GetEgress(), runpb.VpcAccess_PRIVATE_RANGES_ONLY, runpb.VpcAccess_VPC_EGRESS_UNSPECIFIED)
}
