package plan

import (
	"maps"
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"
	api "google.golang.org/genproto/googleapis/api"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	"github.com/runcue/runcue/internal/fieldpath"
	"github.com/runcue/runcue/internal/fleet"
	"github.com/runcue/runcue/internal/meaning"
)

// Client is what runcue calls itself in a service's `client` field.
const Client = "runcue"

// body returns want as it is sent. Both sides of want went through
// meaning.Spec, so it cannot carry a revision name.
func (d *draft) body() *runpb.Service {
	svc := proto.CloneOf(d.want)
	meaning.KeepUnknown(svc, d.live)
	d.unalign(svc.GetTemplate())
	makeSendable(svc, d.scope)
	// A scaling that is left out may be kept as it is, where an empty one is reset.
	if svc.Scaling == nil && d.live.GetScaling() != nil {
		svc.Scaling = &runpb.ServiceScaling{}
	}
	now := d.now
	now.Checksums = d.checksums(d.after, now)
	mark(svc, now, d.fleet)
	return svc
}

// makeSendable respells what the API reads back, or a user may write, but a write must not hold.
func makeSendable(svc *runpb.Service, scope meaning.Scope) {
	fleet.Complete(svc.GetTemplate())
	if v := svc.GetTemplate().GetVpcAccess(); v != nil {
		v.Connector = scope.FullConnector(v.GetConnector())
	}
}

// mark puts the record and the fleet's label on a spec.
func mark(svc *runpb.Service, r record, fleetName string) {
	svc.Annotations = with(svc.GetAnnotations(), meaning.RecordAnnotation, r.String())
	if fleetName != "" {
		svc.Labels = with(svc.GetLabels(), meaning.FleetLabel, fleetName)
	}
}

// unalign removes the index that stands for an unnamed container's name in what
// was copied from live. If a sidecar waits for it, it gets its live name back.
func (d *draft) unalign(t *runpb.RevisionTemplate) {
	for i, written := range d.Written.GetTemplate().GetContainers() {
		segment := fieldpath.Item("", i)
		c := meaning.Container(t, segment)
		if c == nil || written.GetName() != "" {
			continue
		}
		c.Name = ""
		for _, sidecar := range t.GetContainers() {
			if j := slices.Index(sidecar.GetDependsOn(), segment); j >= 0 {
				c.Name = d.liveNames[segment]
				sidecar.DependsOn[j] = c.GetName()
			}
		}
	}
}

func with(m map[string]string, key, value string) map[string]string {
	extended := map[string]string{}
	maps.Copy(extended, m)
	extended[key] = value
	return extended
}

func (d *draft) createRequest() *runpb.CreateServiceRequest {
	svc := d.body() // its name must be empty
	svc.Client, svc.ClientVersion = Client, d.Version
	return &runpb.CreateServiceRequest{Parent: d.Parent(), ServiceId: d.Name, Service: svc}
}

func (d *draft) fullUpdate(force bool) *runpb.UpdateServiceRequest {
	return &runpb.UpdateServiceRequest{Service: sign(d.body(), d.Live, d.Version), ForceNewRevision: force}
}

// maskedUpdate writes the top-level fields that differ. It never names the
// template: clearing a revision name that gcloud left there would itself roll
// out a revision.
func (d *draft) maskedUpdate(diffs []meaning.Difference) *runpb.UpdateServiceRequest {
	svc := d.body()
	var fields []string
	for _, x := range diffs {
		fields = append(fields, x.Path[0])
	}
	if d.changesMarks() {
		fields = append(fields, "annotations")
	}
	if d.Live.GetLabels()[meaning.FleetLabel] != d.fleet {
		fields = append(fields, "labels")
	}
	// The stage reads back as GA until a preview feature needs it, which this write may add.
	if stage := d.Written.GetLaunchStage(); len(diffs) > 0 && (stage == api.LaunchStage_ALPHA || stage == api.LaunchStage_BETA) {
		fields = append(fields, "launchStage")
	}
	return masked(svc, d.Live, d.Version, fields...)
}

// masked returns an update of the fields, given by their JSON names, to their values in from.
func masked(from, live *runpb.Service, version string, fields ...string) *runpb.UpdateServiceRequest {
	svc := &runpb.Service{}
	// With a mask, the etag is checked only if the mask lists it.
	paths := []string{"client", "client_version", "etag"}
	for _, name := range fields {
		meaning.Graft(svc, from, []string{name})
		paths = append(paths, string(svc.ProtoReflect().Descriptor().Fields().ByJSONName(name).Name()))
	}
	slices.Sort(paths)
	return &runpb.UpdateServiceRequest{Service: sign(svc, live, version), UpdateMask: &fieldmaskpb.FieldMask{Paths: slices.Compact(paths)}}
}

// sign makes svc an update, by runcue, of the version that was read.
func sign(svc, live *runpb.Service, version string) *runpb.Service {
	svc.Name, svc.Etag = live.GetName(), live.GetEtag()
	svc.Client, svc.ClientVersion = Client, version
	return svc
}

// rerecord returns an update of the record and, unless it is nil, the traffic.
func rerecord(live *runpb.Service, r record, traffic []*runpb.TrafficTarget, version string) *runpb.UpdateServiceRequest {
	svc := &runpb.Service{Annotations: with(meaning.Spec(live).GetAnnotations(), meaning.RecordAnnotation, r.String()), Traffic: traffic}
	if traffic == nil {
		return masked(svc, live, version, "annotations")
	}
	return masked(svc, live, version, "annotations", "traffic")
}
