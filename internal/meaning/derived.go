package meaning

import (
	"cmp"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/proto"
)

// inheritDerived copies into want what the server works out from values that
// want shares with live, by rules that are not published. The server would work
// it out again, so leaving it out is no change.
func inheritDerived(want, live *runpb.RevisionTemplate) {
	lives := live.GetVpcAccess().GetNetworkInterfaces()
	for i, n := range want.GetVpcAccess().GetNetworkInterfaces() {
		if i < len(lives) && n.GetSubnetwork() == lives[i].GetSubnetwork() {
			n.Network = cmp.Or(n.GetNetwork(), lives[i].GetNetwork())
		}
	}

	volume, wantMounts := cloudSQLMounts(want)
	_, liveMounts := cloudSQLMounts(live)
	for i, c := range want.GetContainers() {
		counterpart := Container(live, segment(c, i))
		if m := liveMounts[counterpart]; m != nil && volume != "" && len(wantMounts) == 0 {
			c.VolumeMounts = append(c.VolumeMounts, proto.CloneOf(m))
		}
		inheritLimit(c.GetResources().GetLimits(), counterpart.GetResources().GetLimits())
		if c != Ingress(want) {
			inheritProbePorts(c, counterpart, servingPort(live))
		}
	}
}

// inheritLimit covers a limit too large to go with the default of the other.
func inheritLimit(want, live map[string]string) {
	for given, other := range map[string]string{"cpu": "memory", "memory": "cpu"} {
		if !fitsDefaults(want) && want[other] == "" && live[other] != "" && sameQuantity(want[given], live[given]) {
			want[other] = live[other]
		}
	}
}

// inheritProbePorts covers a sidecar, which has no port of its own to probe.
func inheritProbePorts(want, live *runpb.Container, serving int32) {
	for i, probe := range probes(want) {
		port, livePort := probePort(probe), probePort(probes(live)[i])
		if port != nil && *port == 0 && livePort != nil && (*livePort == defaultPort || *livePort == serving) {
			*port = *livePort
		}
	}
}
