package rules

import (
	"strconv"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/traffic"
)

// inSplit returns the path of a field in a service's traffic target or a worker pool's instance split.
func (s *subject) inSplit(index int, field string) fieldpath.Path {
	return s.Kind.SplitPath().Child(strconv.Itoa(index), field)
}

func trafficSum(s *subject) {
	targets := traffic.TargetsOf(s.root)
	sum, inRange := 0, true
	for i, t := range targets {
		if t.Percent < 0 || t.Percent > 100 {
			s.reportf(s.inSplit(i, "percent"), "percent must be 0 to 100, not %d", t.Percent)
			inRange = false
		}
		sum += int(t.Percent)
	}
	if len(targets) > 0 && inRange && sum != 100 {
		s.reportf(s.Kind.SplitPath(), "%s adds up to %d, not 100", s.Kind.SplitPath(), sum)
	}
}

func trafficRevision(s *subject) {
	for i, t := range traffic.TargetsOf(s.root) {
		switch {
		case t.Revision == "":
			if t.Type == runpb.TrafficTargetAllocationType_TRAFFIC_TARGET_ALLOCATION_TYPE_REVISION {
				s.reportf(s.inSplit(i, "type"), "a target of the type REVISION needs a revision")
			}
		case t.Type == runpb.TrafficTargetAllocationType_TRAFFIC_TARGET_ALLOCATION_TYPE_LATEST:
			s.reportf(s.inSplit(i, "revision"), "a target of the type LATEST takes no revision; remove one of the two")
		case !strings.HasPrefix(t.Revision, s.Name+"-"):
			s.reportf(s.inSplit(i, "revision"), "a revision of this %s starts with %q, and %s does not", s.Kind.Noun, s.Name+"-", show(t.Revision))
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
		if n := len(t.Tag) + len(s.Name); t.Tag != "" && n > addr.LongestNameWithTag {
			s.reportf(s.blame(at("traffic.%d.tag", i), at("name")),
				"the tag %s and the service's name have %d characters together, and may have at most %d", show(t.Tag), n, addr.LongestNameWithTag)
		}
	}
}

const badTagName = "the tag %s needs 3 to 47 lower-case letters, digits and hyphens, with a letter first and no hyphen last"

func isTagName(tag string) bool { return len(tag) >= 3 && len(tag) <= 47 && nameForm.MatchString(tag) }

func tagName(s *subject, svc *runpb.Service) {
	for i, t := range svc.Traffic {
		if t.Tag != "" && !isTagName(t.Tag) {
			s.reportf(at("traffic.%d.tag", i), badTagName, show(t.Tag))
		}
	}
}
