package knative

import (
	"slices"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/convert/document"
	"github.com/runcue/runcue/internal/diag"
)

func isCloudSQLMount(m *runpb.VolumeMount) bool { return m.GetName() == meaning.CloudSQLVolume }

func mountsCloudSQL(c *runpb.Container) bool {
	return slices.ContainsFunc(c.VolumeMounts, isCloudSQLMount)
}

func readCloudSQL(r *reader, n *document.Node, t kind.Workload) {
	source := &runpb.CloudSqlInstance{}
	entry := document.NewMap()
	entry.Put(r.convert(n, commas{}), "instances")
	r.Message(entry, source)

	// Reuse an existing volume. Users often add an empty volume and its mount by hand, as Kubernetes would require.
	volumes := t.GetVolumes()
	i := slices.IndexFunc(volumes, func(v *runpb.Volume) bool { return v.GetName() == meaning.CloudSQLVolume })
	if i < 0 {
		i = len(volumes)
		volumes = append(volumes, &runpb.Volume{Name: meaning.CloudSQLVolume})
	} else if own := volumes[i].GetCloudSqlInstance(); own != nil {
		source.Instances = slices.Compact(slices.Sorted(slices.Values(append(source.Instances, own.GetInstances()...))))
	} else if volumes[i].GetVolumeType() != nil {
		r.Drop(n, "the volume %q becomes the Cloud SQL volume, so its own source is left out", meaning.CloudSQLVolume)
	}
	volumes[i].VolumeType = &runpb.Volume_CloudSqlInstance{CloudSqlInstance: source}
	setVolumes(t, volumes)

	c, which := cloudSQLClient(r.kind, t)
	if c == nil || slices.ContainsFunc(t.GetContainers(), mountsCloudSQL) {
		return
	}
	c.VolumeMounts = append(c.VolumeMounts, &runpb.VolumeMount{Name: meaning.CloudSQLVolume, MountPath: meaning.CloudSQLPath})
	if len(t.GetContainers()) > 1 {
		r.Diags.Notef(document.RuleChanged, n.Pos, r.Service, "Cloud SQL is mounted in %s; add the mount to any sidecar that connects", which)
	}
}

// cloudSQLClient returns the container that the Cloud SQL annotation is assumed to apply to, or nil, and a
// description of it for messages.
func cloudSQLClient(k *kind.Kind, t kind.Workload) (*runpb.Container, string) {
	if k == kind.Service {
		return kind.Ingress(t), "the container with the port"
	}
	if c := kind.Main(t); c != nil || len(t.GetContainers()) == 0 {
		return c, "the main container"
	}
	return t.GetContainers()[0], "the first container"
}

func setVolumes(t kind.Workload, volumes []*runpb.Volume) {
	switch t := t.(type) {
	case *runpb.RevisionTemplate:
		t.Volumes = volumes
	case *runpb.TaskTemplate:
		t.Volumes = volumes
	case *runpb.WorkerPoolRevisionTemplate:
		t.Volumes = volumes
	}
}

func writeCloudSQL(w *writer, t kind.Workload) string {
	volumes := t.GetVolumes()
	i := slices.IndexFunc(volumes, func(v *runpb.Volume) bool {
		return v.GetName() == meaning.CloudSQLVolume && len(v.GetCloudSqlInstance().GetInstances()) > 0
	})
	if i < 0 {
		return ""
	}
	instances := volumes[i].GetCloudSqlInstance().GetInstances()
	setVolumes(t, slices.Delete(volumes, i, i+1))
	client, _ := cloudSQLClient(w.kind, t)
	whole := "revision"
	if !w.kind.HasRevisions() {
		whole = "task"
	}
	for i, c := range t.GetContainers() {
		if c != client && mountsCloudSQL(c) {
			w.lose(diag.Warning, w.containerPath(c, i, "volumeMounts", meaning.CloudSQLVolume),
				"Knative YAML connects Cloud SQL to the whole %s, and cannot say that %s mounts it", whole, kind.Segment(c, i))
		}
		c.VolumeMounts = slices.DeleteFunc(c.VolumeMounts, isCloudSQLMount)
	}
	return strings.Join(instances, ",")
}
