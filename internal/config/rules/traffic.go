package rules

import (
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"
)

func trafficSum(s *subject, svc *runpb.Service) {
	sum, inRange := 0, true
	for i, t := range svc.Traffic {
		if t.Percent < 0 || t.Percent > 100 {
			s.reportf(at("traffic.%d.percent", i), "percent must be 0 to 100, not %d", t.Percent)
			inRange = false
		}
		sum += int(t.Percent)
	}
	if len(svc.Traffic) > 0 && inRange && sum != 100 {
		s.reportf(at("traffic"), "traffic adds up to %d, not 100", sum)
	}
}

func trafficRevision(s *subject, svc *runpb.Service) {
	for i, t := range svc.Traffic {
		switch {
		case t.Revision == "":
			if t.Type == runpb.TrafficTargetAllocationType_TRAFFIC_TARGET_ALLOCATION_TYPE_REVISION {
				s.reportf(at("traffic.%d.type", i), "a target of the type REVISION needs a revision")
			}
		case t.Type == runpb.TrafficTargetAllocationType_TRAFFIC_TARGET_ALLOCATION_TYPE_LATEST:
			s.reportf(at("traffic.%d.revision", i), "a target of the type LATEST takes no revision; remove one of the two")
		case !strings.HasPrefix(t.Revision, s.Name+"-"):
			s.reportf(at("traffic.%d.revision", i), "a revision of this service starts with %q, and %s does not", s.Name+"-", show(t.Revision))
		}
	}
}

func tagDuplicate(s *subject, svc *runpb.Service) {
	for _, i := range repeats(svc.Traffic, (*runpb.TrafficTarget).GetTag) {
		s.reportf(at("traffic.%d.tag", i), "two traffic targets have the tag %s; keep one", show(svc.Traffic[i].Tag))
	}
}

func tagLength(s *subject, svc *runpb.Service) {
	for i, t := range svc.Traffic {
		if n := len(t.Tag) + len(s.Name); t.Tag != "" && n > 46 {
			s.reportf(s.blame(at("traffic.%d.tag", i), at("name")),
				"the tag %s and the service's name have %d characters together, and may have at most 46", show(t.Tag), n)
		}
	}
}

func tagName(s *subject, svc *runpb.Service) {
	for i, t := range svc.Traffic {
		if t.Tag != "" && (len(t.Tag) < 3 || len(t.Tag) > 47 || !nameForm.MatchString(t.Tag)) {
			s.reportf(at("traffic.%d.tag", i),
				"the tag %s needs 3 to 47 lower-case letters, digits and hyphens, with a letter first and no hyphen last", show(t.Tag))
		}
	}
}
