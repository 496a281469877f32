package emulator

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"
)

const (
	mebi = 1 << 20
	gibi = 1 << 30
)

var (
	containerNameForm = regexp.MustCompile(`^([a-z0-9]([a-z0-9.-]*[a-z0-9])?)?$`)
	imageForm         = regexp.MustCompile(`^[a-zA-Z0-9][\w.:/-]*(@sha256:[0-9a-f]+)?$`)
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
	if len(*v) == 0 {
		v.size(t)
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
	for _, probe := range probesOf(c) {
		v.refuse(probe.GetProbeType() == nil, field, "Exactly one probe action must be set.")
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

// size checks the CPU and memory of an instance.
func (v *violations) size(t *runpb.RevisionTemplate) {
	const field = "template.containers.resources.limits"
	cpu, memory := total(t, "cpu"), total(t, "memory")
	gen2 := t.GetExecutionEnvironment() == runpb.ExecutionEnvironment_EXECUTION_ENVIRONMENT_GEN2
	always := slices.ContainsFunc(t.GetContainers(), func(c *runpb.Container) bool { return !c.GetResources().GetCpuIdle() })
	v.refuse(cpu < 1 && t.GetMaxInstanceRequestConcurrency() > 1, field+".cpu", "Total cpu < 1 is not supported with concurrency > 1.")
	v.refuse(cpu < 1 && always, field+".cpu", "Total cpu < 1 is not supported with cpu always allocated (unthrottled).")
	v.refuse(cpu < 1 && gen2, field+".cpu", "Total cpu < 1 is not supported with gen2 execution environment.")
	v.refuse(memory < 512*mebi && always, field+".memory", "Total memory < 512 Mi is not supported with cpu always allocated (unthrottled).")
	v.refuse(memory < 512*mebi && gen2, field+".memory", "Total memory < 512 Mi is not supported with gen2 execution environment.")
	// How these bounds apply to several containers is not known.
	bounds := map[float64][2]string{1: {"128Mi", "4Gi"}, 2: {"128Mi", "8Gi"}, 4: {"2Gi", "16Gi"}, 6: {"4Gi", "24Gi"}, 8: {"4Gi", "32Gi"}}
	if b, known := bounds[cpu]; known && len(t.GetContainers()) == 1 {
		v.refuse(memory < quantity(b[0]) || memory > quantity(b[1]), field+".memory", "For %.1f CPU, memory must be between %s and %s inclusive.", cpu, b[0], b[1])
	}
}

// total adds up one limit over all containers, to a thousandth.
func total(t *runpb.RevisionTemplate, limit string) float64 {
	sum := 0.0
	for _, c := range t.GetContainers() {
		if q := quantity(c.GetResources().GetLimits()[limit]); !math.IsNaN(q) {
			sum += q
		}
	}
	return math.Round(sum*1000) / 1000
}

var units = []struct {
	suffix string
	size   float64
}{{"Ki", 1 << 10}, {"Mi", mebi}, {"Gi", gibi}, {"Ti", 1 << 40}, {"m", 1e-3}, {"k", 1e3}, {"M", 1e6}, {"G", 1e9}, {"T", 1e12}, {"", 1}}

// quantity reads text such as "500m" or "2Gi", and gives NaN if it cannot.
func quantity(text string) float64 {
	for _, unit := range units {
		if digits, ok := strings.CutSuffix(text, unit.suffix); ok {
			if n, err := strconv.ParseFloat(digits, 64); err == nil && n >= 0 && !math.IsInf(n, 0) {
				return n * unit.size
			}
		}
	}
	return math.NaN()
}
