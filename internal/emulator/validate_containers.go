package emulator

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"
)

var (
	containerNameForm = regexp.MustCompile(`^([a-z0-9]([a-z0-9.-]{0,61}[a-z0-9])?)?$`)
	imageForm         = regexp.MustCompile(`^([\w-]+[.:][\w.:-]+/)?[a-z0-9][a-z0-9._-]*(/[a-z0-9._-]+)*` +
		`(:[\w.-]+)?(@sha(256|512):[0-9a-f]+)?$`)
)

const reservedEnv = "The following reserved env names were provided: %s. These values are automatically set by the system."

func (v *violations) containers(field string, w workload) {
	containers := w.GetContainers()
	v.refuse(len(containers) == 0, field, "must contain at least one container.")
	v.refuse(len(containers) > 10, field, "must contain at most 10 containers.")
	volumes := map[string]*runpb.Volume{}
	for _, volume := range w.GetVolumes() {
		volumes[volume.GetName()] = volume
	}
	envs, args, needs := 0, 0, map[string][]string{}
	for i, c := range containers {
		_, taken := needs[c.GetName()]
		v.refuse(taken && c.GetName() != "", field, "duplicate container names: %s.", c.GetName())
		needs[c.GetName()] = c.GetDependsOn()
		envs += len(c.GetEnv())
		args += len(c.GetArgs())
		v.container(fmt.Sprintf("%s[%d]", field, i), c, volumes)
	}
	v.refuse(envs > 1000, field, "exceeds the limit on EnvVars across all containers, 1000.")
	v.refuse(args > 1000, field, "exceeds the limit on Args across all containers, 1000.")
	v.startOrder(field, needs)
	v.dependencyProbes(field, containers)
}

func (v *violations) container(field string, c *runpb.Container, volumes map[string]*runpb.Volume) {
	v.refuse(!containerNameForm.MatchString(c.GetName()), field+".name", "must conform to RFC 1123.")
	v.refuse(c.GetImage() == "" && c.GetSourceCode() == nil, field+".image", "must provide an image name to deploy.")
	v.refuse(c.GetImage() != "" && !imageForm.MatchString(c.GetImage()), field+".image", "must be a container image path.")
	v.refuse(len(c.GetPorts()) > 1, field+".ports", "ports should contain 0 or 1 port.")
	for _, port := range c.GetPorts() {
		v.refuse(port.GetContainerPort() < 1 || port.GetContainerPort() > 65535, field+".ports.container_port",
			"Must be a number between 1 and 65535.")
		v.refuse(port.GetName() != "http1" && port.GetName() != "h2c", field+".ports.name", "must be one of empty, 'http1' or 'h2c'.")
	}
	for _, env := range c.GetEnv() {
		name := env.GetName()
		reserved := slices.Contains([]string{"K_SERVICE", "K_REVISION", "K_CONFIGURATION"}, name) || name == "PORT" && len(c.GetPorts()) > 0
		v.refuse(reserved, field+".env", reservedEnv, name)
		v.refuse(len(env.GetValue()) > 32768, field+".env.value", "length cannot exceed 32768.")
		if source := env.GetValueSource(); source != nil {
			v.secret(field+".env.value_source.secret_key_ref.secret", source.GetSecretKeyRef().GetSecret())
		}
	}
	limits := c.GetResources().GetLimits()
	for _, key := range slices.Sorted(maps.Keys(limits)) {
		v.refuse(key != "cpu" && key != "memory" && key != gpuLimit, field+".resources.limits", "Unsupported resource '%s'.", key)
		v.refuse(math.IsNaN(quantity(limits[key])), field+".resources.limits."+key, "Could not parse Quantity '%s'.", limits[key])
	}
	for _, mount := range c.GetVolumeMounts() {
		v.mount(field+".volume_mounts", mount, volumes[mount.GetName()])
	}
	v.probes(field, c)
}

// alwaysAllocated rejects cpuIdle in the containers of a job or a worker pool.
func (v *violations) alwaysAllocated(list string, containers []*runpb.Container) {
	for i, c := range containers {
		v.refuse(c.GetResources().GetCpuIdle(), fmt.Sprintf("%s[%d].resources.cpu_idle", list, i), "CPU idle must be set to false.")
	}
}

// mount validates a volume mount. The volume is nil if the mount names a volume that does not exist.
func (v *violations) mount(field string, mount *runpb.VolumeMount, volume *runpb.Volume) {
	path := mount.GetMountPath()
	top, _, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	v.refuse(volume == nil, field, "has mounts [%s] which were not found in volumes list.", mount.GetName())
	v.refuse(!strings.HasPrefix(path, "/") || strings.Contains(path, ":"), field+".mount_path", "must be a valid unix absolute path.")
	v.refuse(top == "dev" || top == "proc" || top == "sys", field+".mount_path", "paths [%s] are in one of disallowed mount points.", path)
	v.refuse(volume.GetSecret() != nil && mount.GetSubPath() != "", field+".sub_path", "is not supported for a secret volume.")
}

func (v *violations) probes(field string, c *runpb.Container) {
	for _, role := range []struct {
		name                            string
		probe                           *runpb.Probe
		maxDelay, maxPeriod, maxTimeout int32
	}{
		{"startup_probe", c.GetStartupProbe(), 240, 240, 240},
		{"liveness_probe", c.GetLivenessProbe(), 3600, 3600, 3600},
		{"readiness_probe", c.GetReadinessProbe(), 0, math.MaxInt32, 300},
	} {
		probe, at := role.probe, field+"."+role.name
		if probe == nil {
			continue
		}
		v.refuse(probe.GetProbeType() == nil, at, "Exactly one probe action must be set.")
		v.refuse(probe.GetTcpSocket() != nil && role.name != "startup_probe", at+".tcp_socket", "is only supported in a startup probe.")
		v.between(at+".initial_delay_seconds", probe.GetInitialDelaySeconds(), role.maxDelay)
		v.between(at+".period_seconds", probe.GetPeriodSeconds(), role.maxPeriod)
		v.between(at+".timeout_seconds", probe.GetTimeoutSeconds(), role.maxTimeout)
	}
}

func (v *violations) between(field string, n, most int32) {
	v.refuse(n < 0 || n > most, field, "Must be a number between 0 and %d.", most)
}

// dependencyProbes requires a startup probe on every container that another container depends on. A default probe is enough.
func (v *violations) dependencyProbes(field string, containers []*runpb.Container) {
	for _, c := range containers {
		awaited := slices.ContainsFunc(containers, func(other *runpb.Container) bool {
			return slices.Contains(other.GetDependsOn(), c.GetName())
		})
		v.refuse(awaited && c.GetStartupProbe() == nil, field, "Dependent container '%s' must have startup probe specified.", c.GetName())
	}
}

// startOrder checks that container dependencies exist and have no cycle.
func (v *violations) startOrder(field string, needs map[string][]string) {
	for _, name := range slices.Sorted(maps.Keys(needs)) {
		for _, need := range needs[name] {
			_, exists := needs[need]
			v.refuse(!exists, field, "container '%s' depends on '%s', which does not exist.", name, need)
		}
	}
	// Each round removes the containers whose dependencies have started. Containers remain at the end only if there is a cycle.
	waiting := maps.Clone(needs)
	isWaiting := func(name string) bool {
		_, ok := waiting[name]
		return ok
	}
	for range len(needs) {
		for name, first := range waiting {
			if !slices.ContainsFunc(first, isWaiting) {
				delete(waiting, name)
			}
		}
	}
	v.refuse(len(waiting) > 0, field, "dependency cycle detected.")
}
