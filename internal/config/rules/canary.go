package rules

import (
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/canary"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/iam"
	"github.com/runcue/runcue/internal/api/traffic"
)

// ofCanary makes a check that runs for each service with a canary.
func ofCanary(run func(*subject, *runpb.Service, *canary.Spec)) check {
	return services(func(s *subject, svc *runpb.Service) {
		if s.Canary != nil {
			run(s, svc, s.Canary)
		}
	})
}

func canaryValues(s *subject, _ *runpb.Service, c *canary.Spec) {
	for i, step := range c.Steps {
		switch {
		case step < 1 || step > 99:
			s.reportf(at("canary.steps.%d", i), "a step is 1 to 99 percent, not %d; the final step to 100 is implicit", step)
		case i > 0 && step <= c.Steps[i-1]:
			s.reportf(at("canary.steps.%d", i), "steps must ascend, but %d follows %d", step, c.Steps[i-1])
		}
	}
	if c.Hold < 0 {
		s.reportf(at("canary.hold"), "hold must not be negative")
	}
	if limit := c.MaxErrorPercent; limit != nil && (*limit < 0 || *limit > 100) {
		s.reportf(at("canary.maxErrorPercent"), "maxErrorPercent is 0 to 100, not %g", *limit)
	}
	if c.MaxLatency != nil && *c.MaxLatency <= 0 {
		s.reportf(at("canary.maxLatency"), "maxLatency must be above 0; leave it out for no limit")
	}
	if c.MinRequests < 0 {
		s.reportf(at("canary.minRequests"), "minRequests must not be negative")
	}
}

func canaryTraffic(s *subject, svc *runpb.Service, _ *canary.Spec) {
	switch {
	case s.Unmanaged.Overlaps(s.Kind.SplitPath()):
		s.reportf(at("canary"), "a canary shifts the traffic, so traffic cannot be unmanaged; remove one of the two")
	case traffic.Wanted(svc).Split[traffic.Latest] != 100:
		s.reportf(at("traffic"), "a canary ends with all traffic on the latest revision, so no split can be declared; remove one of the two")
	}
}

func canaryTag(s *subject, svc *runpb.Service, c *canary.Spec) {
	_, declared := traffic.Wanted(svc).Tags[c.Tag]
	switch where, n := at("canary.tag"), len(c.Tag)+len(s.Name); {
	case !isTagName(c.Tag):
		s.reportf(where, badTagName, show(c.Tag))
	case n > addr.LongestNameWithTag:
		s.reportf(where, "the canary's tag %s and the service's name have %d characters together, and may have at most %d; "+
			"choose a shorter one with `canary: tag`", show(c.Tag), n, addr.LongestNameWithTag)
	case declared:
		s.reportf(where, "traffic declares the tag %s, which the canary needs; choose another with `canary: tag`", show(c.Tag))
	}
}

func canaryCheck(s *subject, svc *runpb.Service, c *canary.Spec) {
	if c.CheckPath == "" {
		return
	}
	if setting := iam.BlocksInternet(svc); setting != nil {
		s.reportf(at("canary.check"), "the check calls the tag's URL from outside, which %s forbids; use a startupProbe in its place", setting)
	}
	if !isRequestPath(c.CheckPath) {
		s.reportf(at("canary.check.path"), `the path %s must start with "/" and be valid in a URL`, show(c.CheckPath))
	}
}

func canaryCheckPath(s *subject, _ *runpb.Service, c *canary.Spec) {
	s.checkReservedPath(at("canary.check.path"), c.CheckPath)
}

// checkReservedPath reports a request path that Cloud Run answers itself.
func (s *subject) checkReservedPath(where fieldpath.Path, requestPath string) {
	switch path, _, _ := strings.Cut(requestPath, "?"); {
	case path == "/eventlog" || path == "/healthz" || strings.HasPrefix(path, "/_ah/"):
		s.reportf(where, `Cloud Run reserves %s, and answers it without the container; use a path such as "/ready"`, show(path))
	case strings.HasSuffix(path, "z"):
		s.reportAs(levelWarning, where, `Cloud Run reserves some paths that end in z, and %s may be one; "/ready" is safe`, show(path))
	}
}

func canaryInstances(s *subject, svc *runpb.Service, c *canary.Spec) {
	if svc.GetScaling().GetScalingMode() != runpb.ServiceScaling_MANUAL || svc.GetScaling().ManualInstanceCount == nil {
		return
	}
	where, count := at("scaling.manualInstanceCount"), int64(svc.GetScaling().GetManualInstanceCount())
	if len(c.Steps) > 0 && count < 2 {
		s.reportf(where, "instances are divided between a canary's two revisions, so one would get none, and its requests fail; use at least 2")
		return
	}
	for _, step := range c.Steps {
		if smaller := int64(min(step, 100-step)); smaller > 0 && count*smaller < 100 {
			s.reportAs(levelWarning, where, "instances are divided by percent, so at the canary's step %d a revision may get none of the %d; "+
				"that step takes %d instances", step, count, (100+smaller-1)/smaller)
			return
		}
	}
}

func canaryHold(s *subject, _ *runpb.Service, c *canary.Spec) {
	if len(c.Steps) > 0 && c.ReadsMetrics() && c.Hold < canary.MetricsLag {
		s.reportf(at("canary.hold"),
			`metrics lag by up to 4 minutes, so a hold of %v may have no metrics to analyze; use "5m" or more`, c.Hold)
	}
}

func canaryLimitsWithoutSteps(s *subject, _ *runpb.Service, c *canary.Spec) {
	if len(c.Steps) == 0 && c.ReadsMetrics() {
		s.reportf(at("canary"), "the canary's limits have no effect without steps; declare steps, such as [10, 50]")
	}
}
