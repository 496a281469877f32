package emulator

import (
	"cmp"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"
	apipb "google.golang.org/genproto/googleapis/api"
	"google.golang.org/protobuf/types/known/durationpb"
)

func (d defaults) service(s *runpb.Service) {
	fill(&s.Ingress, runpb.IngressTraffic_INGRESS_TRAFFIC_ALL)
	fill(&s.SshEnabled, new(false))
	// The API returns the launch stage that the features in use require. The emulator has no preview features.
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
	d.revisionTemplate(s.Template)
}

func (d defaults) maxInstances(s *runpb.Service) {
	least := max(s.GetScaling().GetMinInstanceCount(), s.GetTemplate().GetScaling().GetMinInstanceCount())
	switch {
	case d.config.has(MaxOnTemplate):
		fill(&s.Template.Scaling, &runpb.RevisionScaling{})
		fill(&s.Template.Scaling.MaxInstanceCount, max(cmp.Or(d.config.MaxInstances, 100), s.Template.Scaling.MinInstanceCount))
	case s.GetScaling().GetScalingMode() != runpb.ServiceScaling_MANUAL:
		fill(&s.Scaling, &runpb.ServiceScaling{})
		fill(&s.Scaling.MaxInstanceCount, max(cmp.Or(d.config.MaxInstances, 20), least))
	}
}

func (d defaults) revisionTemplate(t *runpb.RevisionTemplate) {
	fill(&t.Timeout, durationpb.New(5*time.Minute))
	t.ServiceAccount = d.serviceAccount(t.ServiceAccount)
	if len(t.Containers) == 1 && len(t.Containers[0].Ports) == 0 {
		t.Containers[0].Ports = []*runpb.ContainerPort{{}}
	}
	d.workload(t)
	fill(&t.MaxInstanceRequestConcurrency, d.concurrency(total(t, "cpu")))
}

func (d defaults) concurrency(cpu float64) int32 {
	switch {
	case cpu < 1:
		return 1
	case d.creating && d.config.has(ConcurrencyPerCPU):
		return int32(min(80*cpu, 1000))
	}
	return 80
}
