package rules

import (
	"cmp"
	"math"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/fieldpath"
)

// A probe is a declared probe, with the limits in seconds for its type.
type probe struct {
	*runpb.Probe
	container                       *container
	field                           string
	maxDelay, maxPeriod, maxTimeout int32
}

func (p probe) at(field string) fieldpath.Path { return p.container.at("%s.%s", p.field, field) }

func (s *subject) probes() []probe {
	var written []probe
	for i := range s.containers {
		c := &s.containers[i]
		for _, p := range [...]probe{
			{c.StartupProbe, c, "startupProbe", 240, 240, 240},
			{c.LivenessProbe, c, "livenessProbe", 3600, 3600, 3600},
			{c.ReadinessProbe, c, "readinessProbe", 0, math.MaxInt32, 300},
		} {
			if p.Probe != nil {
				written = append(written, p)
			}
		}
	}
	return written
}

func probeAction(s *subject) {
	for _, p := range s.probes() {
		if p.ProbeType == nil {
			s.reportf(p.container.at("%s", p.field), "%s needs one of httpGet, tcpSocket and grpc", p.field)
		}
		if n := cmp.Or(p.GetHttpGet().GetPort(), p.GetTcpSocket().GetPort(), p.GetGrpc().GetPort()); n < 0 || n > maxPort {
			s.reportf(p.container.at("%s", p.field), "the port of %s must be 1 to 65535, not %d", p.field, n)
		}
	}
}

func probeTCP(s *subject) {
	for _, p := range s.probes() {
		if p.GetTcpSocket() != nil && p.field != "startupProbe" {
			s.reportf(p.at("tcpSocket"), "%s takes httpGet or grpc; only startupProbe takes tcpSocket", p.field)
		}
	}
}

func probeTiming(s *subject) {
	for _, p := range s.probes() {
		check := func(field string, n, most int32) {
			switch {
			case n < 0:
				s.reportf(p.at(field), "%s of %s must be 0 or more, not %d", field, p.field, n)
			case n > 0 && most == 0:
				s.reportf(p.at(field), "%s takes no %s; remove it", p.field, field)
			case n > most:
				s.reportf(p.at(field), "%s of %s must be at most %d, not %d", field, p.field, most, n)
			}
		}
		check("initialDelaySeconds", p.InitialDelaySeconds, p.maxDelay)
		check("periodSeconds", p.PeriodSeconds, p.maxPeriod)
		check("timeoutSeconds", p.TimeoutSeconds, p.maxTimeout)
		check("failureThreshold", p.FailureThreshold, math.MaxInt32)
	}
}

func probeTimeout(s *subject) {
	for _, p := range s.probes() {
		if p.PeriodSeconds > 0 && p.TimeoutSeconds > p.PeriodSeconds {
			s.reportf(s.blame(p.at("timeoutSeconds"), p.at("periodSeconds")),
				"timeoutSeconds of %s must be at most its periodSeconds (%d), not %d", p.field, p.PeriodSeconds, p.TimeoutSeconds)
		}
	}
}

func probeStartup(s *subject) {
	most := int64(600)
	if s.hasGPU() {
		most = 1800
	}
	for _, c := range s.containers {
		p := c.StartupProbe
		if wait := int64(p.GetFailureThreshold()) * int64(p.GetPeriodSeconds()); wait > most {
			s.reportf(s.blame(c.at("startupProbe.failureThreshold"), c.at("startupProbe.periodSeconds")),
				"failureThreshold times periodSeconds of startupProbe must be at most %d seconds, not %d", most, wait)
		}
	}
}
