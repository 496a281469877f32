package fleet

import (
	"cmp"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/proto"

	"github.com/runcue/runcue/internal/fieldpath"
)

// GPULimit is the key of a container's GPU count in its limits.
const GPULimit = "nvidia.com/gpu"

// Payload returns a new message with what the user wrote, the full resource
// name, cpuIdle settled, and what Complete adds.
func (s *Service) Payload() *runpb.Service {
	payload := proto.CloneOf(s.Written)
	payload.Name = s.Resource()
	SettleCPUIdle(payload.GetTemplate(), s.Zeros)
	Complete(payload.GetTemplate())
	return payload
}

// What a port without a number and a secret without a version mean.
const (
	DefaultPort          = 8080
	DefaultSecretVersion = "latest"
)

// Complete spells out what a configuration may leave out but the API refuses
// to go without, and drops an empty vpcAccess, which it refuses too.
func Complete(t *runpb.RevisionTemplate) {
	for _, c := range t.GetContainers() {
		for _, port := range c.GetPorts() {
			port.ContainerPort = cmp.Or(port.GetContainerPort(), DefaultPort)
		}
		for _, env := range c.GetEnv() {
			if ref := env.GetValueSource().GetSecretKeyRef(); ref != nil {
				ref.Version = cmp.Or(ref.GetVersion(), DefaultSecretVersion)
			}
		}
	}
	for _, volume := range t.GetVolumes() {
		for _, item := range volume.GetSecret().GetItems() {
			item.Version = cmp.Or(item.GetVersion(), DefaultSecretVersion)
		}
	}
	if t != nil && proto.Size(t.GetVpcAccess()) == 0 {
		t.VpcAccess = nil
	}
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
