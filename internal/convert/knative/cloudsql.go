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

func readCloudSQL(r *reader, n *document.Node, t *runpb.RevisionTemplate) {
	source := &runpb.CloudSqlInstance{}
	entry := document.NewMap()
	entry.Put(r.convert(n, commas{}), "instances")
	r.Message(entry, source)

	// People add an empty volume and its mount by hand, as Kubernetes would want them.
	i := slices.IndexFunc(t.Volumes, func(v *runpb.Volume) bool { return v.GetName() == meaning.CloudSQLVolume })
	if i < 0 {
		i = len(t.Volumes)
		t.Volumes = append(t.Volumes, &runpb.Volume{Name: meaning.CloudSQLVolume})
	} else if own := t.Volumes[i].GetCloudSqlInstance(); own != nil {
		source.Instances = slices.Compact(slices.Sorted(slices.Values(append(source.Instances, own.GetInstances()...))))
	} else if t.Volumes[i].GetVolumeType() != nil {
		r.Drop(n, "the volume %q becomes the Cloud SQL volume, so its own source is left out", meaning.CloudSQLVolume)
	}
	t.Volumes[i].VolumeType = &runpb.Volume_CloudSqlInstance{CloudSqlInstance: source}

	c := kind.Ingress(t)
	if c == nil || slices.ContainsFunc(t.Containers, mountsCloudSQL) {
		return
	}
	c.VolumeMounts = append(c.VolumeMounts, &runpb.VolumeMount{Name: meaning.CloudSQLVolume, MountPath: meaning.CloudSQLPath})
	if len(t.Containers) > 1 {
		r.Diags.Notef(document.RuleChanged, n.Pos, r.Service,
			"Cloud SQL is mounted in the container with the port; add the mount to any sidecar that connects")
	}
}

func writeCloudSQL(w *writer, t *runpb.RevisionTemplate) string {
	i := slices.IndexFunc(t.GetVolumes(), func(v *runpb.Volume) bool {
		return v.GetName() == meaning.CloudSQLVolume && len(v.GetCloudSqlInstance().GetInstances()) > 0
	})
	if i < 0 {
		return ""
	}
	instances := t.Volumes[i].GetCloudSqlInstance().GetInstances()
	t.Volumes = slices.Delete(t.Volumes, i, i+1)
	for i, c := range t.Containers {
		if c != kind.Ingress(t) && mountsCloudSQL(c) {
			w.lose(diag.Warning, containerPath(c, i, "volumeMounts", meaning.CloudSQLVolume),
				"Knative YAML connects Cloud SQL to the whole revision, and cannot say that %s mounts it", kind.Segment(c, i))
		}
		c.VolumeMounts = slices.DeleteFunc(c.VolumeMounts, isCloudSQLMount)
	}
	return strings.Join(instances, ",")
}
