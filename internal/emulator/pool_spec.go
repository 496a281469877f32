package emulator

import (
	"fmt"

	"cloud.google.com/go/run/apiv2/runpb"
	apipb "google.golang.org/genproto/googleapis/api"
)

const (
	splitToLatest   = runpb.InstanceSplitAllocationType_INSTANCE_SPLIT_ALLOCATION_TYPE_LATEST
	splitToRevision = runpb.InstanceSplitAllocationType_INSTANCE_SPLIT_ALLOCATION_TYPE_REVISION
)

func (d defaults) pool(p *runpb.WorkerPool) {
	p.LaunchStage = apipb.LaunchStage_GA
	p.ProtoReflect().Clear(fieldNamed(p.ProtoReflect().Descriptor(), "custom_audiences"))
	fill(&p.Scaling, &runpb.WorkerPoolScaling{})
	fill(&p.Scaling.ManualInstanceCount, new(int32(1)))
	if len(p.InstanceSplits) == 0 {
		p.InstanceSplits = []*runpb.InstanceSplit{{Type: splitToLatest, Percent: 100}}
	}
	for _, split := range p.InstanceSplits {
		if split.GetRevision() == "" {
			fill(&split.Type, splitToLatest)
		}
	}
	p.Template.ServiceAccount = d.serviceAccount(p.Template.ServiceAccount)
	d.workload(p.Template)
}

// pool validates a worker pool after its defaults are filled in. The launch stage is passed separately, as the client sent it.
func (v *violations) pool(id string, stage apipb.LaunchStage, p *runpb.WorkerPool) {
	v.launchStage(stage)
	v.description(p.GetDescription(), 512)
	v.labelled("", p)
	v.refuse(p.GetScaling().GetManualInstanceCount() < 0, "scaling.manual_instance_count", "instance counts must not be negative.")
	v.instanceSplits(id, p.GetInstanceSplits())
	v.revisionTemplate(id, p.GetTemplate())
	v.alwaysAllocated("template.containers", p.GetTemplate().GetContainers())
	v.instance(instance{workload: p.GetTemplate(), field: "template"})
}

func (v *violations) instanceSplits(id string, splits []*runpb.InstanceSplit) {
	sum := int32(0)
	for i, split := range splits {
		field, revision := fmt.Sprintf("instance_splits[%d]", i), split.GetRevision()
		v.between(field+".percent", split.GetPercent(), 100)
		v.refuse((revision != "") != (split.GetType() == splitToRevision), field+".revision",
			"must be specified if and only if the type is %s.", splitToRevision)
		v.revisionName(field+".revision", id, revision)
		sum += split.GetPercent()
	}
	v.refuse(sum != 100, "instance_splits[].percent", "percentage adds to %d, should be 100", sum)
}
