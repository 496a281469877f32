package rules

import (
	"regexp"
	"slices"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/diag"
)

var nameForm = regexp.MustCompile(`^[a-z]([a-z0-9-]*[a-z0-9])?$`)

func fleetName(s *subject) {
	if !isLabelText(s.fleet.Name) {
		s.reportf(at("fleet"), "fleet %s goes into a label, so it needs up to 63 lower-case letters, digits, _ and -", show(s.fleet.Name))
	}
}

func serviceName(s *subject) {
	if len(s.Name) <= addr.LongestLabel && nameForm.MatchString(s.Name) {
		return
	}
	fix := ""
	if s.Name == s.Key {
		fix = `; rename the key or set "name"`
	}
	s.reportf(at("name"), "the name %s needs up to 63 lower-case letters, digits and hyphens, with a letter first and no hyphen last%s",
		show(s.Name), fix)
}

func nameLength(s *subject) {
	if n := len(s.Name); n > 49 && n <= addr.LongestLabel && nameForm.MatchString(s.Name) {
		s.reportf(at("name"), "the name has %d characters, and a new %s may have at most 49", n, s.Kind.Noun)
	}
}

func project(s *subject) {
	if !addr.IsProject(s.Project) {
		s.reportSharedf("project", "project %s must be an ID of lower-case letters, digits and hyphens, or a number", show(s.Project))
	}
}

func region(s *subject) {
	if !nameForm.MatchString(s.Region) {
		s.reportSharedf("region", `region %s must be a name such as "europe-west1"%s`, show(s.Region), diag.DidYouMean(s.Region, addr.Regions))
	}
}

func regionUnknown(s *subject) {
	if !slices.Contains(addr.Regions, s.Region) && nameForm.MatchString(s.Region) {
		s.reportSharedf("region", "%s is not a region that runcue knows%s", show(s.Region), diag.DidYouMean(s.Region, addr.Regions))
	}
}

// reportSharedf reports a problem in a field that resources may inherit from the fleet.
// An inherited value is reported once, for the fleet.
func (s *subject) reportSharedf(field, format string, args ...any) {
	path := fieldpath.Path{field}
	if s.Source.Locate(path) == s.fleet.Source.Locate(path) {
		s = s.about(&fleet.Resource{Source: s.fleet.Source})
	}
	s.reportf(path, format, args...)
}

func serviceDuplicate(s *subject) {
	byID := make(map[addr.ID][]*fleet.Resource, len(s.fleet.Resources))
	projects := map[string]bool{}
	for _, r := range s.fleet.Resources {
		projects[r.Project] = true
	}
	for _, r := range s.fleet.Resources {
		id := r.ID
		if projects[r.Number] { // another resource names the same project by its number
			id.Project = r.Number
		}
		byID[id] = append(byID[id], r)
	}
	for id, clashing := range byID {
		if len(clashing) == 1 {
			continue
		}
		slices.SortStableFunc(clashing, func(a, b *fleet.Resource) int { return a.Source.Locate(nil).Compare(b.Source.Locate(nil)) })
		first := clashing[0]
		for _, later := range clashing[1:] {
			s.about(later).reportf(at("name"),
				"%q (%s) already deploys to %s; use the same key for both, or change the name, project or region of one",
				first.Key, first.Source.Locate(nil), id.FullName())
		}
	}
}
