package knative

import (
	"slices"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/convert/document"
	"github.com/runcue/runcue/internal/diag"
)

// cloudSQL is the only name that v2 allows a Cloud SQL volume.
const cloudSQL = "cloudsql"

func isCloudSQLMount(m *runpb.VolumeMount) bool { return m.GetName() == cloudSQL }

func readCloudSQL(r *reader, n *document.Node, t *runpb.RevisionTemplate) {
	source := &runpb.CloudSqlInstance{}
	entry := document.NewMap()
	entry.Put(r.convert(n, commas{}), "instances")
	r.Message(entry, source)

	// People add an empty volume and its mount by hand, as Kubernetes would want them.
	i := slices.IndexFunc(t.Volumes, func(v *runpb.Volume) bool { return v.GetName() == cloudSQL })
	if i < 0 {
		i, t.Volumes = len(t.Volumes), append(t.Volumes, &runpb.Volume{Name: cloudSQL})
	} else if own := t.Volumes[i].GetCloudSqlInstance(); own != nil {
		source.Instances = slices.Compact(slices.Sorted(slices.Values(append(source.Instances, own.GetInstances()...))))
	} else if t.Volumes[i].GetVolumeType() != nil {
		r.Drop(n, "the volume %q becomes the Cloud SQL volume, so its own source is left out", cloudSQL)
	}
	t.Volumes[i].VolumeType = &runpb.Volume_CloudSqlInstance{CloudSqlInstance: source}

	c := kind.Ingress(t)
	if c == nil || slices.ContainsFunc(t.Containers, func(c *runpb.Container) bool { return slices.ContainsFunc(c.VolumeMounts, isCloudSQLMount) }) {
		return
	}
	c.VolumeMounts = append(c.VolumeMounts, &runpb.VolumeMount{Name: cloudSQL, MountPath: "/" + cloudSQL})
	if len(t.Containers) > 1 {
		r.Diags.Notef(document.RuleChanged, n.Pos, r.Service, "Cloud SQL is mounted in the container with the port; add the mount to any sidecar that connects")
	}
}

func writeCloudSQL(w *writer, t *runpb.RevisionTemplate) string {
	i := slices.IndexFunc(t.GetVolumes(), func(v *runpb.Volume) bool {
		return v.GetName() == cloudSQL && len(v.GetCloudSqlInstance().GetInstances()) > 0
	})
	if i < 0 {
		return ""
	}
	instances := t.Volumes[i].GetCloudSqlInstance().GetInstances()
	t.Volumes = slices.Delete(t.Volumes, i, i+1)
	for i, c := range t.Containers {
		if c != kind.Ingress(t) && slices.ContainsFunc(c.VolumeMounts, isCloudSQLMount) {
			w.lose(diag.Warning, containerPath(c, i, "volumeMounts", cloudSQL),
				"Knative YAML connects Cloud SQL to the whole revision, and cannot say that %s mounts it", fieldpath.Item(c.GetName(), i))
		}
		c.VolumeMounts = slices.DeleteFunc(c.VolumeMounts, isCloudSQLMount)
	}
	return strings.Join(instances, ",")
}
