package meaning

import (
	"cmp"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/proto"

	"github.com/runcue/runcue/internal/api/kind"
)

// inheritDerived copies into want what the server works out from values that
// want shares with live, by rules that are not published. The server would work
// it out again, so leaving it out is no change.
func inheritDerived(want, live kind.Workload) {
	lives := live.GetVpcAccess().GetNetworkInterfaces()
	for i, n := range want.GetVpcAccess().GetNetworkInterfaces() {
		if i < len(lives) && n.GetSubnetwork() == lives[i].GetSubnetwork() {
			n.Network = cmp.Or(n.GetNetwork(), lives[i].GetNetwork())
		}
	}

	InheritLimits(want, live)
	volume, wantMounts := cloudSQLMounts(want)
	_, liveMounts := cloudSQLMounts(live)
	for i, c := range want.GetContainers() {
		counterpart := kind.Container(live, kind.Segment(c, i))
		if m := liveMounts[counterpart]; m != nil && volume != "" && len(wantMounts) == 0 {
			c.VolumeMounts = append(c.VolumeMounts, proto.CloneOf(m))
		}
		switch {
		case len(c.GetPorts()) > 0:
			inheritStartupProbe(c, counterpart)
		case c != kind.Ingress(want):
			inheritProbePorts(c, counterpart, portOf(kind.Ingress(live)))
		}
	}
}

// InheritLimits gives a limit that is too large to go with the other's default
// the live value of that other, as long as it stays the same. Live must be aligned.
func InheritLimits(want, live kind.Workload) {
	for i, c := range want.GetContainers() {
		to, from := c.GetResources().GetLimits(), kind.Container(live, kind.Segment(c, i)).GetResources().GetLimits()
		for given, other := range map[string]string{"cpu": "memory", "memory": "cpu"} {
			if !fitsDefaults(to) && to[other] == "" && from[other] != "" && sameQuantity(to[given], from[given]) {
				to[other] = from[other]
			}
		}
	}
}

// inheritStartupProbe covers a container with a port. In a service it gets a default probe, and in a job or a pool it may.
func inheritStartupProbe(want, live *runpb.Container) {
	if probe := defaultStartupProbe(portOf(want)); want.GetStartupProbe() == nil && proto.Equal(live.GetStartupProbe(), probe) {
		want.StartupProbe = probe
	}
}

// inheritProbePorts covers a sidecar, which has no port of its own to probe.
func inheritProbePorts(want, live *runpb.Container, serving int32) {
	for i, probe := range probes(want) {
		port, livePort := probePort(probe), probePort(probes(live)[i])
		if port != nil && *port == 0 && livePort != nil && (*livePort == DefaultPort || *livePort == serving) {
			*port = *livePort
		}
	}
}
