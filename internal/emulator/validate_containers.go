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

func (v *violations) containers(t *runpb.RevisionTemplate, volumes map[string]bool) {
	const field = "template.containers"
	containers := t.GetContainers()
	v.refuse(len(containers) == 0, field, "must contain at least one container.")
	v.refuse(len(containers) > 10, field, "must contain at most 10 containers.")
	exposed, envs, args, needs := 0, 0, 0, map[string][]string{}
	for i, c := range containers {
		_, taken := needs[c.GetName()]
		v.refuse(taken && c.GetName() != "", field, "duplicate container names: %s.", c.GetName())
		needs[c.GetName()] = c.GetDependsOn()
		exposed, envs, args = exposed+min(len(c.GetPorts()), 1), envs+len(c.GetEnv()), args+len(c.GetArgs())
		v.container(fmt.Sprintf("%s[%d]", field, i), c, volumes)
	}
	v.refuse(len(containers) > 1 && exposed != 1, field, "should contain exactly one container with an exposed port.")
	v.refuse(envs > 1000, field, "exceeds the limit on EnvVars across all containers, 1000.")
	v.refuse(args > 1000, field, "exceeds the limit on Args across all containers, 1000.")
	v.startOrder(field, needs)
	v.dependencyProbes(field, containers)
	v.secretMounts(field, t)
	if len(*v) == 0 {
		v.size(t)
		v.gpu(t)
	}
}

func (v *violations) container(field string, c *runpb.Container, volumes map[string]bool) {
	v.refuse(!containerNameForm.MatchString(c.GetName()), field+".name", "must conform to RFC 1123.")
	v.refuse(c.GetImage() == "" && c.GetSourceCode() == nil, field+".image", "must provide an image name to deploy.")
	v.refuse(c.GetImage() != "" && !imageForm.MatchString(c.GetImage()), field+".image", "must be a container image path.")
	v.refuse(len(c.GetPorts()) > 1, field+".ports", "ports should contain 0 or 1 port.")
	for _, port := range c.GetPorts() {
		v.refuse(port.GetContainerPort() < 1 || port.GetContainerPort() > 65535, field+".ports.container_port", "Must be a number between 1 and 65535.")
		v.refuse(port.GetName() != "http1" && port.GetName() != "h2c", field+".ports.name", "must be one of empty, 'http1' or 'h2c'.")
	}
	for _, env := range c.GetEnv() {
		name := env.GetName()
		reserved := slices.Contains([]string{"K_SERVICE", "K_REVISION", "K_CONFIGURATION"}, name) || name == "PORT" && len(c.GetPorts()) > 0
		v.refuse(reserved, field+".env", "The following reserved env names were provided: %s. These values are automatically set by the system.", name)
		v.refuse(len(env.GetValue()) > 32768, field+".env.value", "length cannot exceed 32768.")
		if source := env.GetValueSource(); source != nil {
			v.secret(field+".env.value_source.secret_key_ref.secret", source.GetSecretKeyRef().GetSecret())
		}
	}
	limits := c.GetResources().GetLimits()
	for _, key := range slices.Sorted(maps.Keys(limits)) {
		v.refuse(key != "cpu" && key != "memory" && key != "nvidia.com/gpu", field+".resources.limits", "Unsupported resource '%s'.", key)
		v.refuse(math.IsNaN(quantity(limits[key])), field+".resources.limits."+key, "Could not parse Quantity '%s'.", limits[key])
	}
	for _, mount := range c.GetVolumeMounts() {
		path := mount.GetMountPath()
		top, _, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
		v.refuse(!volumes[mount.GetName()], field+".volume_mounts", "has mounts [%s] which were not found in volumes list.", mount.GetName())
		v.refuse(!strings.HasPrefix(path, "/") || strings.Contains(path, ":"), field+".volume_mounts.mount_path", "must be a valid unix absolute path.")
		v.refuse(top == "dev" || top == "proc" || top == "sys", field+".volume_mounts.mount_path", "paths [%s] are in one of disallowed mount points.", path)
	}
	v.probes(field, c)
}

func (v *violations) probes(field string, c *runpb.Container) {
	for _, kind := range []struct {
		name                            string
		probe                           *runpb.Probe
		maxDelay, maxPeriod, maxTimeout int32
	}{
		{"startup_probe", c.GetStartupProbe(), 240, 240, 240},
		{"liveness_probe", c.GetLivenessProbe(), 3600, 3600, 3600},
		{"readiness_probe", c.GetReadinessProbe(), 0, math.MaxInt32, 300},
	} {
		probe, at := kind.probe, field+"."+kind.name
		if probe == nil {
			continue
		}
		v.refuse(probe.GetProbeType() == nil, at, "Exactly one probe action must be set.")
		v.refuse(probe.GetTcpSocket() != nil && kind.name != "startup_probe", at+".tcp_socket", "is only supported in a startup probe.")
		v.between(at+".initial_delay_seconds", probe.GetInitialDelaySeconds(), kind.maxDelay)
		v.between(at+".period_seconds", probe.GetPeriodSeconds(), kind.maxPeriod)
		v.between(at+".timeout_seconds", probe.GetTimeoutSeconds(), kind.maxTimeout)
	}
}

func (v *violations) between(field string, n, most int32) {
	v.refuse(n < 0 || n > most, field, "Must be a number between 0 and %d.", most)
}

// dependencyProbes sees the container with the port after it has got its default probe.
func (v *violations) dependencyProbes(field string, containers []*runpb.Container) {
	for _, c := range containers {
		awaited := slices.ContainsFunc(containers, func(other *runpb.Container) bool {
			return slices.Contains(other.GetDependsOn(), c.GetName())
		})
		v.refuse(awaited && c.GetStartupProbe() == nil, field, "Dependent container '%s' must have startup probe specified.", c.GetName())
	}
}

func (v *violations) secretMounts(field string, t *runpb.RevisionTemplate) {
	secrets := map[string]bool{}
	for _, volume := range t.GetVolumes() {
		secrets[volume.GetName()] = volume.GetSecret() != nil
	}
	for i, c := range t.GetContainers() {
		for _, mount := range c.GetVolumeMounts() {
			v.refuse(secrets[mount.GetName()] && mount.GetSubPath() != "",
				fmt.Sprintf("%s[%d].volume_mounts.sub_path", field, i), "is not supported for a secret volume.")
		}
	}
}

// startOrder checks that the containers can start, given what each depends on.
func (v *violations) startOrder(field string, needs map[string][]string) {
	for _, name := range slices.Sorted(maps.Keys(needs)) {
		for _, need := range needs[name] {
			_, exists := needs[need]
			v.refuse(!exists, field, "container '%s' depends on '%s', which does not exist.", name, need)
		}
	}
	pending := func(name string) bool { _, ok := needs[name]; return ok }
	for range len(needs) {
		maps.DeleteFunc(needs, func(_ string, first []string) bool { return !slices.ContainsFunc(first, pending) })
	}
	v.refuse(len(needs) > 0, field, "dependency cycle detected.")
}
