package rules

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/diag"
)

var (
	volumeNameForm = regexp.MustCompile(`^[a-zA-Z0-9]([\w-]*[a-zA-Z0-9])?$`)
	instanceForm   = regexp.MustCompile(`^([^\s:,/]+:)?[^\s:,/]+:[^\s:,/]+:[^\s:,/]+$`)
)

func volumeDuplicate(s *subject) {
	volumes := s.workload.GetVolumes()
	for _, i := range repeats(volumes, (*runpb.Volume).GetName) {
		s.reportf(s.inWorkload("volumes.%d.name", i), "two volumes are named %s; rename one", show(volumes[i].Name))
	}
}

func volumeName(s *subject) {
	for i, v := range s.workload.GetVolumes() {
		if len(v.Name) > addr.LongestLabel || !volumeNameForm.MatchString(v.Name) {
			s.reportf(s.inWorkload("volumes.%d.name", i),
				"the volume name %s needs 1 to 63 letters, digits, hyphens and underscores, with a letter or digit at each end", show(v.Name))
		}
	}
}

func volumeSource(s *subject) {
	for i, v := range s.workload.GetVolumes() {
		switch nfs := v.GetNfs(); {
		case v.VolumeType == nil:
			s.reportf(s.inWorkload("volumes.%d", i), "the volume %s needs one of secret, cloudSqlInstance, emptyDir, nfs and gcs", show(v.Name))
		case v.GetCloudSqlInstance() != nil && len(v.GetCloudSqlInstance().Instances) == 0:
			s.reportf(s.inWorkload("volumes.%d.cloudSqlInstance.instances", i), "the Cloud SQL volume needs an instance, as PROJECT:REGION:INSTANCE")
		case nfs != nil && (nfs.Server == "" || !path.IsAbs(nfs.Path)):
			s.reportf(s.inWorkload("volumes.%d.nfs", i), "the NFS volume %s needs a server, and a path that starts with /", show(v.Name))
		}
	}
}

func volumeBucket(s *subject) {
	for i, v := range s.workload.GetVolumes() {
		if v.GetGcs() != nil && v.GetGcs().Bucket == "" {
			s.reportf(s.inWorkload("volumes.%d.gcs.bucket", i), "the volume %s needs a bucket", show(v.Name))
		}
	}
}

func volumeGeneration(s *subject) {
	for i, v := range s.workload.GetVolumes() {
		switch {
		case v.GetGcs() == nil && v.GetNfs() == nil:
		case s.isGen1():
			s.reportf(s.inWorkload("volumes.%d", i), "the volume %s needs EXECUTION_ENVIRONMENT_GEN2, not GEN1", show(v.Name))
		case s.hasSmallMemory():
			s.reportf(s.inWorkload("volumes.%d", i), "the volume %s needs the second generation, and so at least 512Mi of memory", show(v.Name))
		}
	}
}

func cloudSQL(s *subject) {
	for i, v := range s.workload.GetVolumes() {
		switch isSQL := v.GetCloudSqlInstance() != nil; {
		case isSQL && v.Name != meaning.CloudSQLVolume:
			s.reportf(s.inWorkload("volumes.%d.name", i), "a Cloud SQL volume must be named %q, not %s", meaning.CloudSQLVolume, show(v.Name))
		case !isSQL && v.Name == meaning.CloudSQLVolume:
			s.reportf(s.inWorkload("volumes.%d.name", i), "only a volume with cloudSqlInstance may be named %q", meaning.CloudSQLVolume)
		}
		for j, instance := range v.GetCloudSqlInstance().GetInstances() {
			if !instanceForm.MatchString(instance) {
				s.reportf(s.inWorkload("volumes.%d.cloudSqlInstance.instances.%d", i, j),
					"a Cloud SQL instance must be PROJECT:REGION:INSTANCE, not %s", show(instance))
			}
		}
	}
}

// A mount is a volume mount with its container and index. volume is nil if no volume has the mount's name.
type mount struct {
	*runpb.VolumeMount
	container *container
	index     int
	volume    *runpb.Volume
}

func (m mount) at(field string) fieldpath.Path {
	return m.container.at("volumeMounts.%d.%s", m.index, field)
}

func (s *subject) mounts() []mount {
	var mounts []mount
	volumes := s.workload.GetVolumes()
	for c := range s.containers {
		for i, written := range s.containers[c].VolumeMounts {
			m := mount{VolumeMount: written, container: &s.containers[c], index: i}
			if j := slices.IndexFunc(volumes, func(v *runpb.Volume) bool { return v.Name == m.Name }); j >= 0 {
				m.volume = volumes[j]
			}
			mounts = append(mounts, m)
		}
	}
	return mounts
}

func cloudSQLMount(s *subject) {
	for _, m := range s.mounts() {
		if m.volume.GetCloudSqlInstance() != nil && m.MountPath != "" && path.Clean(m.MountPath) != meaning.CloudSQLPath {
			s.reportf(m.at("mountPath"), "Cloud Run mounts Cloud SQL at %q and ignores %s", meaning.CloudSQLPath, show(m.MountPath))
		}
	}
}

func secretMode(s *subject) {
	const wrong = "a file mode must be 0 to 511, not %d; CUE writes octal as 0o444"
	for i, v := range s.workload.GetVolumes() {
		if mode := v.GetSecret().GetDefaultMode(); mode < 0 || mode > 0o777 {
			s.reportf(s.inWorkload("volumes.%d.secret.defaultMode", i), wrong, mode)
		}
		for j, item := range v.GetSecret().GetItems() {
			if item.Mode < 0 || item.Mode > 0o777 {
				s.reportf(s.inWorkload("volumes.%d.secret.items.%d.mode", i, j), wrong, item.Mode)
			}
		}
	}
}

func secretPath(s *subject) {
	for i, v := range s.workload.GetVolumes() {
		for j, item := range v.GetSecret().GetItems() {
			if item.Path == "" || path.IsAbs(item.Path) || slices.Contains(strings.Split(item.Path, "/"), "..") {
				s.reportf(s.inWorkload("volumes.%d.secret.items.%d.path", i, j), `a secret item needs a relative path without "..", not %s`,
					show(item.Path))
			}
		}
	}
	for _, m := range s.mounts() {
		if m.volume.GetSecret() != nil && m.SubPath != "" {
			s.reportf(m.at("subPath"), "the mount of a secret takes no subPath; name the file in the volume's items")
		}
	}
}

func mountVolume(s *subject) {
	for _, m := range s.mounts() {
		if m.volume == nil && !s.Unmanaged.Covers(s.Kind.WorkloadPath("volumes", m.Name)) {
			names := mapped(s.workload.GetVolumes(), (*runpb.Volume).GetName)
			s.reportf(m.at("name"), "there is no volume %s in %s%s", show(m.Name), s.inWorkload("volumes"), diag.DidYouMean(m.Name, names))
		}
	}
}

func mountPath(s *subject) {
	for _, m := range s.mounts() {
		top, _, _ := strings.Cut(strings.TrimPrefix(path.Clean(m.MountPath), "/"), "/")
		switch {
		case m.MountPath == "" && m.Name == meaning.CloudSQLVolume: // the server fills it in
		case !path.IsAbs(m.MountPath) || strings.Contains(m.MountPath, ":"):
			s.reportf(m.at("mountPath"), `mountPath must start with / and contain no ":", not %s`, show(m.MountPath))
		case top == "dev" || top == "proc" || top == "sys":
			s.reportf(m.at("mountPath"), "mountPath must be outside /dev, /proc and /sys, not %s", show(m.MountPath))
		}
	}
}

func mountDuplicate(s *subject) {
	for _, c := range s.containers {
		for _, i := range repeats(c.VolumeMounts, func(m *runpb.VolumeMount) string { return path.Clean(m.MountPath) }) {
			s.reportf(c.at("volumeMounts.%d.mountPath", i), "two volumes are mounted at %s; move one", show(c.VolumeMounts[i].MountPath))
		}
	}
}
