package conformance

import (
	"path"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/types/known/fieldmaskpb"
)

// Google's sample images, and a tag that does not exist.
const (
	samples      = "us-docker.pkg.dev/cloudrun/container/"
	helloImage   = samples + "hello:latest"
	jobImage     = samples + "job:latest"
	poolImage    = samples + "worker-pool:latest"
	missingImage = samples + "hello:no-such-tag"
)

// hello returns the sample service. Each value of release produces a different template.
func hello(release string) *runpb.Service {
	container := &runpb.Container{Image: helloImage, Env: []*runpb.EnvVar{env("RELEASE", release)}}
	return serviceOf(container)
}

func serviceOf(containers ...*runpb.Container) *runpb.Service {
	return &runpb.Service{Template: &runpb.RevisionTemplate{Containers: containers}}
}

// crashing returns a container that exits with an error.
func crashing() *runpb.Container {
	return &runpb.Container{Image: helloImage, Command: []string{"/bin/false"}}
}

func env(name, value string) *runpb.EnvVar {
	return &runpb.EnvVar{Name: name, Values: &runpb.EnvVar_Value{Value: value}}
}

// changed returns labels or annotations that make a write differ from the stored resource. The server skips most
// checks for a write that changes nothing.
func changed(value string) map[string]string { return map[string]string{"change": value} }

// toLatest returns a target on the latest revision. The tag may be empty.
func toLatest(percent int32, tag string) *runpb.TrafficTarget {
	return &runpb.TrafficTarget{Type: runpb.TrafficTargetAllocationType_TRAFFIC_TARGET_ALLOCATION_TYPE_LATEST, Percent: percent, Tag: tag}
}

// pinnedTo returns traffic targets that send all traffic to the service's latest ready revision, by name.
func pinnedTo(s *runpb.Service) []*runpb.TrafficTarget {
	return []*runpb.TrafficTarget{{
		Type:     runpb.TrafficTargetAllocationType_TRAFFIC_TARGET_ALLOCATION_TYPE_REVISION,
		Revision: path.Base(s.GetLatestReadyRevision()),
		Percent:  100,
	}}
}

// first returns the first item, or nil if the list is empty, in the manner of a protobuf getter.
func first[T any](list []*T) *T {
	if len(list) == 0 {
		return nil
	}
	return list[0]
}

func (p *probe) service() *runpb.Service {
	s, err := p.services.GetService(p.ctx, &runpb.GetServiceRequest{Name: p.name()})
	p.check(err)
	return s
}

func (p *probe) revision(name string) *runpb.Revision {
	revision, err := p.revisions.GetRevision(p.ctx, &runpb.GetRevisionRequest{Name: name})
	p.check(err)
	return revision
}

func (p *probe) createRequest(s *runpb.Service) *runpb.CreateServiceRequest {
	return &runpb.CreateServiceRequest{Parent: p.parent(), ServiceId: p.id, Service: s}
}

// startService sends a create, and returns the name of its operation.
func (p *probe) startService(s *runpb.Service) string {
	op, err := p.services.CreateService(p.ctx, p.createRequest(s))
	if err != nil {
		p.fail(err)
		return ""
	}
	return op.Name()
}

// createService returns the service once it is ready.
func (p *probe) createService(s *runpb.Service) *runpb.Service {
	p.startService(s)
	return ready(p, p.service)
}

// tryUpdate sends an update, and returns the name of its operation. A refusal does not fail the probe.
func (p *probe) tryUpdate(s *runpb.Service, mask ...string) (string, error) {
	s.Name = p.name()
	request := &runpb.UpdateServiceRequest{Service: s}
	if len(mask) > 0 {
		request.UpdateMask = &fieldmaskpb.FieldMask{Paths: mask}
	}
	op, err := p.services.UpdateService(p.ctx, request)
	if err != nil {
		return "", err
	}
	return op.Name(), nil
}

// startUpdate is like tryUpdate, for an update that must be accepted.
func (p *probe) startUpdate(s *runpb.Service, mask ...string) string {
	operation, err := p.tryUpdate(s, mask...)
	p.check(err)
	return operation
}

// updateService replaces the service, and returns it once it is ready.
func (p *probe) updateService(s *runpb.Service) *runpb.Service {
	p.startUpdate(s)
	return ready(p, p.service)
}
