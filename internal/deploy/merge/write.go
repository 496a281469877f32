package merge

import (
	"fmt"
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"
	api "google.golang.org/genproto/googleapis/api"
	"google.golang.org/protobuf/proto"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/snapshot"
)

// A Request is the content of a write that deploys a configured resource.
type Request struct {
	Resource snapshot.Resource
	// Spec is what this write stores. Final is the spec after the step's last write.
	Spec, Final kind.Root
	Record      record.Record
	// Fleet is the fleet's name, and Version is runcue's.
	Fleet, Version string
}

// Create returns the write that creates the resource.
func (q Request) Create() *kind.Write {
	object := q.object() // its name must be empty
	sign(object, q.Version)
	return &kind.Write{Verb: kind.Create, Object: object}
}

// FullUpdate returns the write that replaces the whole spec, and so creates a revision if the template differs.
func (q Request) FullUpdate(forceRevision bool) *kind.Write {
	write := fullUpdate(q.Resource.Live, q.object(), q.Version)
	write.ForceRevision = forceRevision
	return write
}

// MaskedUpdate returns a write of only the top-level fields that differ, plus the record if withRecord is set. It never
// includes the template, because clearing a revision name that gcloud left there would itself create a revision.
func (q Request) MaskedUpdate(diffs []meaning.Difference, withRecord bool) *kind.Write {
	var fields []string
	for _, d := range diffs {
		fields = append(fields, d.Path[0])
	}
	if withRecord {
		fields = append(fields, "annotations")
	}
	if snapshot.FleetOf(q.Resource.Live) != q.Fleet {
		fields = append(fields, "labels")
	}
	// The launch stage reads back as GA until a preview feature needs it, and this write may add such a feature.
	if stage := q.Resource.Written.GetLaunchStage(); len(diffs) > 0 && (stage == api.LaunchStage_ALPHA || stage == api.LaunchStage_BETA) {
		fields = append(fields, "launchStage")
	}
	return maskedUpdate(q.Resource.Live, q.object(), q.Version, fields...)
}

// object returns the spec as it is sent. It never has a revision name, because meaning.Spec
// has removed the name from both the configured spec and the live spec.
func (q Request) object() kind.Root {
	r, object := q.Resource, proto.CloneOf(q.Spec)
	meaning.KeepUnknown(object, r.Spec)
	restoreContainerNames(kind.WorkloadOf(object), r)
	makeSendable(object, r.Scope)
	for _, name := range ownerships[r.Kind].resetByEmpty {
		if meaning.Has(r.Spec, fieldpath.Path{name}) {
			m := object.ProtoReflect()
			m.Mutable(m.Descriptor().Fields().ByJSONName(name)) // this creates an empty message if there is none
		}
	}
	q.Record.Checksums = checksums(r, q.Final, q.Record)
	setMetadata(object, q.Record, q.Fleet)
	return object
}

// restoreContainerNames clears the name of each container that the configuration leaves unnamed. Values copied from the live spec
// use the container's index as a placeholder name. If a sidecar depends on the container, the container gets its live name back instead.
func restoreContainerNames(w kind.Workload, r snapshot.Resource) {
	for i, configured := range kind.WorkloadOf(r.Written).GetContainers() {
		segment := kind.Segment(configured, i)
		c := kind.Container(w, segment)
		if c == nil || configured.GetName() != "" {
			continue
		}
		c.Name = ""
		for _, sidecar := range w.GetContainers() {
			if j := slices.Index(sidecar.GetDependsOn(), segment); j >= 0 {
				c.Name = r.LiveNames[segment]
				sidecar.DependsOn[j] = c.GetName()
			}
		}
	}
}

// makeSendable expands the short forms that a user may write, or that Cloud Run returns, but that a request must not contain.
func makeSendable(spec kind.Root, scope meaning.Scope) {
	w := kind.WorkloadOf(spec)
	meaning.Complete(w)
	if v := w.GetVpcAccess(); v != nil {
		v.Connector = scope.FullConnector(v.GetConnector())
	}
	scope.ExpandAccount(w)
}

// setMetadata puts the record and the fleet's label on a spec.
func setMetadata(spec kind.Root, r record.Record, fleetName string) {
	kind.SetEntry(spec, "annotations", meaning.RecordAnnotation, r.String())
	if fleetName != "" {
		kind.SetEntry(spec, "labels", meaning.FleetLabel, fleetName)
	}
}

func sign(object kind.Root, version string) {
	kind.SetText(object, "client", snapshot.Client)
	kind.SetText(object, "clientVersion", version)
}

// update returns an update with live's etag, which fails if the resource has changed since it was read. The version is runcue's own.
func update(live, object kind.Root, version string) *kind.Write {
	kind.SetText(object, "name", live.GetName())
	kind.SetText(object, "etag", live.GetEtag())
	sign(object, version)
	if template := kind.AsJob(object).GetTemplate(); template != nil && readiness.Of(live).Failed() {
		// A job has no way to force a revision, and Cloud Run may check it again only if its template changes.
		template.Client, template.ClientVersion = snapshot.Client, fmt.Sprintf("%s retry %d", version, live.GetGeneration())
	}
	return &kind.Write{Verb: kind.Update, Object: object}
}

// fullUpdate writes all fields. A worker pool still gets an update mask, because its scaling may have
// autoscaler settings that the client library does not know, and that a write without a mask would erase.
func fullUpdate(live, object kind.Root, version string) *kind.Write {
	if kind.Of(live) != kind.WorkerPool {
		return update(live, object, version)
	}
	var fields []string
	for _, f := range kind.Fields(kind.WorkerPool.Descriptor()) {
		name := f.JSONName()
		keepsScaling := name == "scaling" && !changesInstanceCount(live, object)
		if f.Refusal == "" && name != "name" && !keepsScaling {
			fields = append(fields, name)
		}
	}
	return maskedUpdate(live, object, version, fields...)
}

func changesInstanceCount(live, object kind.Root) bool {
	count := func(r kind.Root) int32 { return kind.AsPool(r).GetScaling().GetManualInstanceCount() }
	return meaning.Has(object, instanceCountPath) && (!meaning.Has(live, instanceCountPath) || count(live) != count(object))
}

// maskedUpdate writes only the fields with these JSON names. A job has no update mask, so the whole object is written.
func maskedUpdate(live, object kind.Root, version string, fields ...string) *kind.Write {
	k := kind.Of(live)
	if k == kind.Job {
		return update(live, object, version)
	}
	part := k.New()
	mask := []string{"client", "client_version", "etag"} // with a mask, the etag is checked only if the mask lists it
	for _, name := range fields {
		meaning.CopyPath(part, object, fieldpath.Path{name})
		mask = append(mask, string(k.Descriptor().Fields().ByJSONName(name).Name()))
	}
	if pool := kind.AsPool(part); pool.GetScaling() != nil {
		// A count applies only in manual mode. Sending it without the autoscaler's settings resets the mode to manual.
		pool.Scaling = &runpb.WorkerPoolScaling{ManualInstanceCount: pool.Scaling.ManualInstanceCount}
	}
	write := update(live, part, version)
	slices.Sort(mask)
	write.Mask = slices.Compact(mask)
	return write
}
