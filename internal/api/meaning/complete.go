package meaning

import (
	"cmp"

	"google.golang.org/protobuf/proto"

	"github.com/runcue/runcue/internal/api/kind"
)

// Complete fills in the fields that are optional in a configuration but required by the API.
// It also removes an empty vpcAccess, which the API rejects.
func Complete(w kind.Workload) {
	for _, c := range w.GetContainers() {
		for _, port := range c.GetPorts() {
			port.ContainerPort = cmp.Or(port.GetContainerPort(), DefaultPort)
		}
	}
	fillSecretVersions(w)
	if w.GetVpcAccess() != nil && proto.Size(w.GetVpcAccess()) == 0 {
		kind.Clear(w, "vpcAccess")
	}
}

func fillSecretVersions(w kind.Workload) {
	for _, c := range w.GetContainers() {
		for _, env := range c.GetEnv() {
			if ref := env.GetValueSource().GetSecretKeyRef(); ref != nil {
				ref.Version = cmp.Or(ref.GetVersion(), DefaultSecretVersion)
			}
		}
	}
	for _, volume := range w.GetVolumes() {
		for _, item := range volume.GetSecret().GetItems() {
			item.Version = cmp.Or(item.GetVersion(), DefaultSecretVersion)
		}
	}
}
