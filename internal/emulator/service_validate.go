package emulator

import (
	"fmt"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"
	apipb "google.golang.org/genproto/googleapis/api"
)

// validateSentService runs the checks that apply to a service as the client sent it, before defaults are filled in.
func validateSentService(config *Config, s *runpb.Service) error {
	var v violations
	v.sentWorkload(config, "template", s.GetTemplate())
	scaling := s.GetScaling()
	bounded := scaling.GetMinInstanceCount() > 0 || scaling.GetMaxInstanceCount() > 0
	v.refuse(bounded && scaling.GetScalingMode() == runpb.ServiceScaling_MANUAL && config.has(ManualRefusesBounds),
		"scaling", "min_instance_count and max_instance_count cannot be set with manual scaling.")
	return v.err()
}

// validateService validates a service after its defaults are filled in. The launch stage is passed
// separately, as the client sent it.
func validateService(id string, stage apipb.LaunchStage, s *runpb.Service) error {
	var v violations
	v.launchStage(stage)
	v.description(s.GetDescription(), 512)
	v.labelled("", s)
	scaling := s.GetScaling()
	v.instances("scaling", scaling.GetMinInstanceCount(), scaling.GetMaxInstanceCount())
	v.refuse(scaling.GetManualInstanceCount() != 0 && scaling.GetScalingMode() != runpb.ServiceScaling_MANUAL,
		"scaling.manual_instance_count", "scaling mode must be set to MANUAL.")
	v.refuse(scaling.GetManualInstanceCount() < 0, "scaling.manual_instance_count", "instance counts must not be negative.")
	v.traffic(id, s.GetTraffic())
	v.serviceTemplate(id, s.GetTemplate())
	return v.err()
}

func (v *violations) instances(field string, least, most int32) {
	v.refuse(least < 0 || most < 0, field, "instance counts must not be negative.")
	v.refuse(most > 0 && least > most, field+".max_instance_count", "must be greater or equal than min_instance_count.")
}

func (v *violations) utilization(s *runpb.RevisionScaling) {
	const field, outside = "template.scaling", "must be 0, or between 0.1 and %g."
	cpu, concurrency := s.GetCpuUtilization(), s.GetConcurrencyUtilization()
	v.refuse(cpu != 0 && (cpu < 0.1 || cpu > 0.9), field+".cpu_utilization", outside, 0.9)
	v.refuse(concurrency != 0 && (concurrency < 0.1 || concurrency > 0.95), field+".concurrency_utilization", outside, 0.95)
	bothSet := s != nil && s.CpuUtilization != nil && s.ConcurrencyUtilization != nil
	v.refuse(bothSet && cpu == 0 && concurrency == 0, field, "cpu_utilization and concurrency_utilization cannot both be 0.")
}

func (v *violations) traffic(id string, targets []*runpb.TrafficTarget) {
	sum, tags := int32(0), map[string]bool{}
	for i, target := range targets {
		field, tag, revision := fmt.Sprintf("traffic[%d]", i), target.GetTag(), target.GetRevision()
		v.between(field+".percent", target.GetPercent(), 100)
		v.refuse((revision != "") != (target.GetType() == toRevision), field+".revision",
			"must be specified if and only if traffic type is %s.", toRevision)
		v.revisionName(field+".revision", id, revision)
		v.refuse(tag != "" && tags[tag], field+".tag", "may not contain a duplicate tag.")
		v.refuse(tag != "" && len(tag)+len(id) > 46, field+".tag", "Combined traffic tag and service name cannot exceed 46 characters.")
		sum += target.GetPercent()
		tags[tag] = true
	}
	v.refuse(sum != 100, "traffic[].percent", "traffic percentage adds to %d, should be 100", sum)
}

func (v *violations) serviceTemplate(id string, t *runpb.RevisionTemplate) {
	v.instances("template.scaling", t.GetScaling().GetMinInstanceCount(), t.GetScaling().GetMaxInstanceCount())
	v.utilization(t.GetScaling())
	v.refuse(t.GetTimeout().AsDuration() > time.Hour, "template.timeout", "maximum allowed time is one hour.")
	v.between("template.max_instance_request_concurrency", t.GetMaxInstanceRequestConcurrency(), 1000)
	v.revisionTemplate(id, t)
	v.exposedPort(t.GetContainers())
	v.instance(instance{t, "template", t.GetExecutionEnvironment(), t.GetMaxInstanceRequestConcurrency()})
}

func (v *violations) exposedPort(containers []*runpb.Container) {
	exposed := 0
	for _, c := range containers {
		if len(c.GetPorts()) > 0 {
			exposed++
		}
	}
	v.refuse(len(containers) > 1 && exposed != 1, "template.containers", "should contain exactly one container with an exposed port.")
}
