package plan

import (
	"fmt"
	"slices"

	api "google.golang.org/genproto/googleapis/api"
	"google.golang.org/protobuf/proto"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/deploy/record"
)

// Client is what runcue calls itself in a resource's `client` field.
const Client = "runcue"

func (d *draft) createWrite() *kind.Write {
	object := d.object() // its name must be empty
	sign(object, d.opts.Version)
	return &kind.Write{Verb: kind.Create, Object: object}
}

func (d *draft) fullUpdate(revision revisionChoice) *kind.Write {
	write := fullUpdateOf(d.live, d.object(), d.opts.Version)
	write.ForceRevision = revision == forcedRevision
	return write
}

// maskedUpdate writes the top-level fields that differ. It never names the
// template: clearing a revision name that gcloud left there would itself roll
// out a revision.
func (d *draft) maskedUpdate(diffs []meaning.Difference) *kind.Write {
	var fields []string
	for _, x := range diffs {
		fields = append(fields, x.Path[0])
	}
	if d.changesMarks() || d.marksRelease() {
		fields = append(fields, "annotations")
	}
	if fleetOf(d.live) != d.fleetName {
		fields = append(fields, "labels")
	}
	// The stage reads back as GA until a preview feature needs it, which this write may add.
	if stage := d.Written.GetLaunchStage(); len(diffs) > 0 && (stage == api.LaunchStage_ALPHA || stage == api.LaunchStage_BETA) {
		fields = append(fields, "launchStage")
	}
	return maskedUpdateOf(d.live, d.object(), d.opts.Version, fields...)
}

// object returns want as it is sent. Both of its sources went through
// meaning.Spec, so it cannot carry a revision name.
func (d *draft) object() kind.Root {
	object := proto.CloneOf(d.want)
	meaning.KeepUnknown(object, d.have)
	d.unalign(kind.WorkloadOf(object))
	makeSendable(object, d.scope)
	for _, name := range ownerships[d.Kind].resetByEmpty {
		if meaning.Has(d.have, fieldpath.Path{name}) {
			m := object.ProtoReflect()
			m.Mutable(m.Descriptor().Fields().ByJSONName(name)) // this makes an empty one if there is none
		}
	}
	now := d.withRelease(d.now)
	now.Checksums = d.checksums(d.step.after, now)
	mark(object, now, d.fleetName)
	return object
}

// unalign removes the index that stands for an unnamed container's name in what
// was copied from have. If a sidecar waits for it, it gets its live name back.
func (d *draft) unalign(w kind.Workload) {
	for i, written := range kind.WorkloadOf(d.Written).GetContainers() {
		segment := kind.Segment(written, i)
		c := kind.Container(w, segment)
		if c == nil || written.GetName() != "" {
			continue
		}
		c.Name = ""
		for _, sidecar := range w.GetContainers() {
			if j := slices.Index(sidecar.GetDependsOn(), segment); j >= 0 {
				c.Name = d.liveNames[segment]
				sidecar.DependsOn[j] = c.GetName()
			}
		}
	}
}

// makeSendable rewrites what the API reads back, or a user may write, but a write must not hold.
func makeSendable(spec kind.Root, scope meaning.Scope) {
	w := kind.WorkloadOf(spec)
	meaning.Complete(w)
	if v := w.GetVpcAccess(); v != nil {
		v.Connector = scope.FullConnector(v.GetConnector())
	}
}

// mark puts the record and the fleet's label on a spec.
func mark(spec kind.Root, r record.Record, fleetName string) {
	kind.SetEntry(spec, "annotations", meaning.RecordAnnotation, r.String())
	if fleetName != "" {
		kind.SetEntry(spec, "labels", meaning.FleetLabel, fleetName)
	}
}

// remarked returns the spec of a live resource, with another record.
func remarked(live kind.Root, r record.Record) kind.Root {
	spec := meaning.Spec(live)
	mark(spec, r, fleetOf(live))
	return spec
}

func sign(object kind.Root, version string) {
	kind.SetText(object, "client", Client)
	kind.SetText(object, "clientVersion", version)
}

// updateOf returns the write that replaces exactly the version that was read.
func updateOf(live, object kind.Root, version string) *kind.Write {
	kind.SetText(object, "name", live.GetName())
	kind.SetText(object, "etag", live.GetEtag())
	sign(object, version)
	if template := kind.AsJob(object).GetTemplate(); template != nil && readiness.Of(live).Failed() {
		// A job has no forced revision, and may be checked again only if its template changes.
		template.Client, template.ClientVersion = Client, fmt.Sprintf("%s retry %d", version, live.GetGeneration())
	}
	return &kind.Write{Verb: kind.Update, Object: object}
}

// fullUpdateOf is updateOf for all fields. A pool gets a mask even so: its scaling
// has settings of autoscalers that the client library does not know, and would erase.
func fullUpdateOf(live, object kind.Root, version string) *kind.Write {
	if kind.Of(live) != kind.WorkerPool {
		return updateOf(live, object, version)
	}
	var fields []string
	for _, f := range kind.Fields(kind.WorkerPool.Descriptor()) {
		if f.Refusal == "" && f.JSONName() != "name" && (f.JSONName() != "scaling" || changesInstanceCount(live, object)) {
			fields = append(fields, f.JSONName())
		}
	}
	return maskedUpdateOf(live, object, version, fields...)
}

func changesInstanceCount(live, object kind.Root) bool {
	count := func(r kind.Root) int32 { return kind.AsPool(r).GetScaling().GetManualInstanceCount() }
	return meaning.Has(object, instanceCountPath) && (!meaning.Has(live, instanceCountPath) || count(live) != count(object))
}

// maskedUpdateOf is updateOf for only the fields with these JSON names. A job has no mask, so all of the object is written.
func maskedUpdateOf(live, object kind.Root, version string, fields ...string) *kind.Write {
	k := kind.Of(live)
	if k == kind.Job {
		return updateOf(live, object, version)
	}
	part := k.New()
	mask := []string{"client", "client_version", "etag"} // with a mask, the etag is checked only if the mask lists it
	for _, name := range fields {
		meaning.CopyPath(part, object, fieldpath.Path{name})
		if k == kind.WorkerPool && name == "scaling" {
			mask = append(mask, "scaling.manual_instance_count")
		} else {
			mask = append(mask, string(k.Descriptor().Fields().ByJSONName(name).Name()))
		}
	}
	write := updateOf(live, part, version)
	write.Mask = sortedSet(mask)
	return write
}

// recordUpdateOf returns the write that changes nothing but the record.
func recordUpdateOf(id addr.ID, live kind.Root, r record.Record, version string) *kind.Write {
	object := remarked(live, r)
	makeSendable(object, meaning.Scope{Project: id.Project, Region: id.Region})
	return maskedUpdateOf(live, object, version, "annotations")
}

func sortedSet(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }
