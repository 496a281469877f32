package rules

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/diag"
)

var containerNameForm = regexp.MustCompile(`^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$`)

// A container is one of a subject's containers, with its limits parsed.
type container struct {
	*runpb.Container
	kind              *kind.Kind
	index             int
	cpu, memory, gpus quantity
}

func newContainer(k *kind.Kind, c *runpb.Container, index int) container {
	limits := c.GetResources().GetLimits()
	return container{c, k, index, parse(limits["cpu"]), parse(limits["memory"]), parse(limits[meaning.GPULimit])}
}

// at returns the path of a field of the container.
func (c container) at(format string, args ...any) fieldpath.Path {
	return c.kind.ContainerPath(strconv.Itoa(c.index), at(format, args...)...)
}

// segment returns the container's path segment: its name, or else its index.
func (c container) segment() string { return kind.Segment(c.Container, c.index) }

// in reports whether the user's patterns cover a field of the container.
func (c container) in(patterns fieldpath.Set, field ...string) bool {
	return len(patterns) > 0 && patterns.Covers(c.kind.ContainerPath(c.segment(), field...))
}

func containerCount(s *subject) {
	switch n := len(s.containers); {
	case n == 0:
		s.reportf(s.inWorkload("containers"),
			`there is no container; add one, as in %s: "IMAGE"; if it is declared elsewhere, use the same key here`,
			strings.Join(s.Kind.ContainerPath("app", "image"), ": "))
	case n > 10:
		s.reportf(s.inWorkload("containers"), "there are %d containers, and may be at most 10", n)
	}
}

func containerName(s *subject) {
	for _, c := range s.containers {
		if c.Name != "" && (len(c.Name) > addr.LongestLabel || !containerNameForm.MatchString(c.Name)) {
			s.reportf(c.at("name"),
				"the container name %s needs up to 63 lower-case letters, digits, hyphens and dots, with a letter or digit at each end", show(c.Name))
		}
	}
}

func containerDuplicate(s *subject) {
	for _, i := range repeats(s.containers, container.GetName) {
		c := s.containers[i]
		s.reportf(c.at("name"), "two containers are named %s; rename one", show(c.Name))
	}
}

func containerDependsOn(s *subject) {
	if !slices.ContainsFunc(s.containers, func(c container) bool { return len(c.DependsOn) > 0 }) {
		return
	}
	names := mapped(s.containers, container.GetName)
	named := func(name string) container { return s.containers[slices.Index(names, name)] }
	for _, c := range s.containers {
		for i, name := range c.DependsOn {
			if !slices.Contains(names, name) && !s.mayBeSidecar(name) {
				s.reportf(c.at("dependsOn.%d", i), "dependsOn names %s, which is not a container of this %s%s", show(name), s.Kind.Noun,
					diag.DidYouMean(name, names))
			}
		}
	}
	for _, cycle := range cycles(names, func(name string) []string { return named(name).DependsOn }) {
		s.reportf(named(cycle[0]).at("dependsOn"), "the containers' dependsOn forms a cycle: %s; remove one of these",
			strings.Join(cycle, " -> "))
	}
}

// containerDependsProbe skips the container with the port, which gets a default probe.
func containerDependsProbe(s *subject) {
	for _, c := range s.containers {
		probed := c.StartupProbe != nil || len(c.Ports) > 0 || c.in(s.Unmanaged, "startupProbe")
		if probed || c.Name == "" {
			continue
		}
		i := slices.IndexFunc(s.containers, func(other container) bool {
			return other.index != c.index && slices.Contains(other.DependsOn, c.Name)
		})
		if i >= 0 && !s.containers[i].in(s.Unmanaged, "dependsOn") {
			waiting := s.containers[i]
			s.reportf(waiting.at("dependsOn.%d", slices.Index(waiting.DependsOn, c.Name)),
				"container %s depends on %s, which needs a startupProbe for that, as in startupProbe: tcpSocket: port: PORT",
				show(waiting.segment()), show(c.Name))
		}
	}
}

func portCount(s *subject, _ *runpb.Service) {
	serving := 0
	for _, c := range s.containers {
		if len(c.Ports) > 1 {
			s.reportf(c.at("ports.1"), "a container may have one port, not %d", len(c.Ports))
		}
		if len(c.Ports) == 0 {
			continue
		}
		serving++
		if serving > 1 {
			s.reportf(c.at("ports"), "only one container may have a port; remove it from the sidecars")
		}
	}
	if len(s.containers) > 1 && serving == 0 {
		s.reportf(s.inWorkload("containers"),
			"with sidecars, the container that takes the requests needs a port, as in ports: [{containerPort: 8080}]")
	}
}

const maxPort = 65535

func port(s *subject, _ *runpb.Service) {
	for _, c := range s.containers {
		for i, p := range c.Ports {
			n := p.ContainerPort
			if c.in(s.Zeros, "ports", kind.Segment(p, i), "containerPort") {
				n = 0 // the user wrote 0, which the payload has replaced with the default
			}
			if n < 1 || n > maxPort {
				s.reportf(c.at("ports.%d.containerPort", i), "containerPort must be 1 to 65535, not %d", n)
			}
			if p.Name != "" && p.Name != "http1" && p.Name != "h2c" {
				s.reportf(c.at("ports.%d.name", i), `a port's name is its protocol, "http1" or "h2c", not %s`, show(p.Name))
			}
		}
	}
}

func argsCount(s *subject) {
	s.atMost1000("args", "arguments", func(c container) int { return len(c.Args) })
}

// atMost1000 reports an error if a list field has more than 1000 items across all containers. The error points at the longest list.
func (s *subject) atMost1000(field, noun string, length func(container) int) {
	total := 0
	for _, c := range s.containers {
		total += length(c)
	}
	if total > 1000 {
		longest := slices.MaxFunc(s.containers, func(a, b container) int { return length(a) - length(b) })
		s.reportf(longest.at("%s", field), "the containers have %d %s together, and may have at most 1000", total, noun)
	}
}

func workingDir(s *subject) {
	for _, c := range s.containers {
		if c.WorkingDir != "" && !path.IsAbs(c.WorkingDir) {
			s.reportf(c.at("workingDir"), "workingDir %s must start with /", show(c.WorkingDir))
		}
	}
}
