package meaning

import (
	"cmp"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/proto"

	"github.com/runcue/runcue/internal/api/kind"
)

// inheritDerived copies server-derived values from live to want when the values they derive from are unchanged.
// The server's rules for them are not published. It would derive the same values again, so omitting them is not a change.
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

// InheritLimits handles a container that sets only one of the CPU and memory limits, to a value too large for the other's default.
// If that limit is unchanged, InheritLimits copies the omitted limit from live. Align must have been called on live.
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

// inheritStartupProbe copies the default startup probe from live to a container with a port.
// The server always adds this probe in a service, and may add it in a job or a worker pool.
func inheritStartupProbe(want, live *runpb.Container) {
	if probe := defaultStartupProbe(portOf(want)); want.GetStartupProbe() == nil && proto.Equal(live.GetStartupProbe(), probe) {
		want.StartupProbe = probe
	}
}

// inheritProbePorts copies defaulted probe ports from live to a sidecar, which has no port of its own.
func inheritProbePorts(want, live *runpb.Container, serving int32) {
	for i, probe := range probes(want) {
		port, livePort := probePort(probe), probePort(probes(live)[i])
		if port != nil && *port == 0 && livePort != nil && (*livePort == DefaultPort || *livePort == serving) {
			*port = *livePort
		}
	}
}
