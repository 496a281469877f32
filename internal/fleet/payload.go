package fleet

import (
	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/proto"

	"github.com/runcue/runcue/internal/fieldpath"
)

// GPULimit is the key of a container's GPU count in its limits.
const GPULimit = "nvidia.com/gpu"

// Payload returns a new message with what the user wrote, the full resource
// name, and cpuIdle settled.
func (s *Service) Payload() *runpb.Service {
	payload := proto.CloneOf(s.Written)
	payload.Name = s.Resource()
	SettleCPUIdle(payload.GetTemplate(), s.Zeros)
	return payload
}

// SettleCPUIdle sets cpuIdle on each container that has resources and does not
// decide it. The API reads its absence there as false, so a memory limit alone
// would switch the service to instance billing.
//
// A container decides cpuIdle if it is true, or if decided covers its path.
// The others follow the first that does, or else get true unless there is a GPU.
func SettleCPUIdle(t *runpb.RevisionTemplate, decided fieldpath.Set) {
	var open, settled []*runpb.ResourceRequirements
	idle := t.GetNodeSelector().GetAccelerator() == ""
	for i, c := range t.GetContainers() {
		r := c.GetResources()
		if r == nil {
			continue
		}
		if gpus := r.GetLimits()[GPULimit]; gpus != "" && gpus != "0" {
			idle = false
		}
		path := fieldpath.Path{"template", "containers", fieldpath.Item(c.GetName(), i), "resources", "cpuIdle"}
		if r.GetCpuIdle() || decided.Covers(path) {
			settled = append(settled, r)
		} else {
			open = append(open, r)
		}
	}
	if idle && len(settled) > 0 {
		idle = settled[0].GetCpuIdle()
	}
	for _, r := range open {
		r.CpuIdle = idle
	}
}
