package engine

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/config/graph"
	"github.com/runcue/runcue/internal/deploy/plan"
)

// resolveNumbers compiles again until no stand-in project number matters to the
// selected services. A number comes from a live service's URL, and only failing
// that from Resource Manager, which takes one more permission.
func (s *Session) resolveNumbers(ctx context.Context) error {
	known := map[string]string{}
	for !s.Diagnostics.HasErrors() {
		learnt := s.numbersFromURLs()
		if len(learnt) == 0 {
			var err error
			if learnt, err = readAll(ctx, s.missingNumbers(), s.client.ProjectNumber); err != nil {
				return err
			}
		}
		before := len(known)
		if maps.Copy(known, learnt); len(known) == before || s.Diagnostics.HasErrors() {
			return nil
		}
		// With other numbers the fleet may have other edges, and need other reads.
		s.evaluate(s.source, known)
		if !s.Diagnostics.HasErrors() {
			if err := s.read(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// numbersFromURLs returns the live numbers of the projects that have a stand-in,
// and reports a declared number that live services contradict.
func (s *Session) numbersFromURLs() map[string]string {
	live := map[string]string{}
	for id, svc := range s.survey.Resources {
		if number := traffic.ProjectNumber(id, svc); number != "" {
			live[id.Project] = number
		}
	}
	learnt := map[string]string{}
	check := func(a addr.Address, source fleet.Locator) {
		number := live[a.Project]
		delete(live, a.Project)
		switch {
		case number == "":
		case a.StandIn:
			learnt[a.Project] = number
		case a.Number != number:
			field := fieldpath.Path{"projectNumber"}
			pos := source.Locate(field)
			if pos == source.Locate(nil) {
				pos = s.Fleet.Source.Locate(field)
			}
			s.Diagnostics.Errorf("project-number", pos, "",
				"projectNumber is %s, but the live services of %s have %s in their URLs%s; correct it, or leave it out",
				a.Number, a.Project, number, s.client.EmulatorHint(a.Project, a.Number))
		}
	}
	for _, svc := range s.Fleet.Resources {
		check(svc.Address, svc.Source)
	}
	for _, e := range s.Fleet.External {
		check(e.Address, e.Source)
	}
	return learnt
}

// missingNumbers returns the projects whose stand-in would reach a request or hide an edge.
func (s *Session) missingNumbers() []string {
	standIns := map[string][]*fleet.Resource{} // by name
	for _, svc := range s.Fleet.Resources {
		if svc.StandIn {
			standIns[svc.Name] = append(standIns[svc.Name], svc)
		}
	}
	var projects []string
	needed := s.source.NeededNumbers(s.Fleet)
	for _, key := range s.keys {
		svc := s.Fleet.Resource(key)
		projects = append(projects, needed[key]...)
		if len(standIns) == 0 {
			continue
		}
		for _, mention := range graph.Hosts(svc.Written) { // a URL that is spelt out
			label, _, _ := strings.Cut(mention.Host, ".")
			for _, callee := range standIns[label[:max(0, strings.LastIndex(label, "-"))]] {
				if callee.NumberIn([]string{"https://" + mention.Host}) != "" {
					projects = append(projects, callee.Project)
				}
			}
		}
		for _, caller := range append(slices.Clone(s.Graph.Callers(key)), key) { // the default service account
			if c := s.Fleet.Resource(caller); svc.AllowCallers && (caller != key || s.Graph.RefersToSelf(key)) && plan.Account(c, s.live(caller)) == "" {
				projects = append(projects, c.Project)
			}
		}
	}
	return projects
}
