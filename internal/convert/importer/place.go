package importer

import (
	"cmp"
	"strings"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/convert/document"
	"github.com/runcue/runcue/internal/diag"
)

// isLocation reports whether text is a valid location, as opposed to a placeholder.
func isLocation(text string) bool { return addr.IsRegion(text) || text == addr.Global }

// locate sets each resource's project, project number and region.
// The original's own values override the fallback, unless they are placeholders.
func locate(resources []*resource, fallback meaning.Scope, diags *diag.List) {
	for _, s := range resources {
		s.readLocation()
		if fallback.Region != "" && !isLocation(s.Region) {
			s.Region = fallback.Region
		}
		if fallback.Project != "" && !addr.IsProject(s.Project) {
			s.Project = ""
		}
	}

	if addr.IsNumber(fallback.Project) {
		fallback.Number, fallback.Project = cmp.Or(fallback.Number, fallback.Project), ""
	}
	// Pair each project ID with one number. The sources are tried from most to least reliable, and the first pairing wins.
	numbers, projects := map[string]string{}, map[string]string{}
	pair := func(project, number string) {
		if project != "" && number != "" && numbers[project] == "" && projects[number] == "" {
			numbers[project], projects[number] = number, project
		}
	}
	for _, s := range resources {
		pair(s.Project, s.number)
	}
	pair(fallback.Project, fallback.Number)
	for _, s := range resources {
		pair(fallback.Project, s.number)
	}
	pair(mostCommon(resources, func(s *resource) string { return s.Project }), fallback.Number)

	for _, s := range resources {
		if s.Project == "" && s.number == "" {
			s.Project = fallback.Project
			s.number = cmp.Or(numbers[s.Project], fallback.Number)
		}
		// The API takes a number wherever it takes a project ID.
		s.Project = cmp.Or(s.Project, projects[s.number], s.number)
		s.number = cmp.Or(s.number, numbers[s.Project])
		s.noteIgnoredFlags(fallback, diags)
	}
}

// readLocation moves a numeric project to s.number, and fills in the region and the number from the service's URLs.
func (s *resource) readLocation() {
	if addr.IsNumber(s.Project) {
		s.number, s.Project = s.Project, ""
	}
	if s.Project == "default" { // Kubernetes' namespace
		s.Project = ""
	}
	for _, url := range s.urls() {
		if a, ok := addr.ParseHost(strings.TrimPrefix(url, "https://")); ok && isLocation(a.Region) {
			s.Region = cmp.Or(s.Region, a.Region)
		}
	}
	s.number = cmp.Or(s.number, s.NumberIn(s.urls()))
}

func (s *resource) noteIgnoredFlags(fallback meaning.Scope, diags *diag.List) {
	for _, f := range []struct{ flag, given, found string }{
		{"project", fallback.Project, s.Project},
		{"project-number", fallback.Number, s.number},
		{"region", fallback.Region, s.Region},
	} {
		if f.given != "" && f.found != "" && f.given != f.found {
			diags.Notef(rulePlace, s.find(f.found), s.Name, "keeps its own %s %s; --%[1]s only supplies what is missing", f.flag, f.found)
		}
	}
}

// placeFleet sets the fleet's project and region to the most common values, and declares them on the resources that differ.
// If no value is known, the field is left incomplete so that vet reports it.
func (f *Fleet) placeFleet(diags *diag.List) {
	place := func(field string, of func(*resource) string) string {
		common := mostCommon(f.resources, of)
		for _, s := range f.resources {
			if own := of(s); own == "" && common != "" {
				diags.Warnf(rulePlace, s.pos, s.key, "names no %s and gets the fleet's, %s; pass --%[1]s to choose", field, common)
			} else if own != common {
				s.own.Put(document.Text(own), field)
			}
		}
		if common == "" {
			diags.Warnf(rulePlace, diag.Pos{}, "", "no file names a %s; pass --%[1]s, or fill in %[1]s in the CUE", field)
			f.header.Put(document.Bare("string"), field)
		} else {
			f.header.Put(document.Text(common), field)
		}
		return common
	}

	project := place("project", func(s *resource) string { return s.Project })
	var number string
	for _, s := range f.resources {
		if s.Project == project {
			number = cmp.Or(number, s.number)
		} else if s.number != "" {
			s.own.Put(document.Text(s.number), "projectNumber")
		}
	}
	if number != "" {
		f.header.Put(document.Text(number), "projectNumber")
	}
	if addr.IsNumber(project) {
		diags.Notef(rulePlace, diag.Pos{}, "", "the project is known only by its number; pass --project to write its ID")
	}
	region := place("region", func(s *resource) string { return s.Region })
	for _, s := range f.resources {
		if s.Project == "" {
			s.Project, s.number = project, number
		}
		s.Region = cmp.Or(s.Region, region)
	}
}

// mostCommon returns the non-empty value that the most resources have. In a tie, the value that reached the count first wins.
func mostCommon(resources []*resource, of func(*resource) string) string {
	counts, best := map[string]int{}, ""
	for _, s := range resources {
		if value := of(s); value != "" {
			counts[value]++
			if counts[value] > counts[best] {
				best = value
			}
		}
	}
	return best
}
