package engine

import (
	"context"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/config/graph"
	"github.com/runcue/runcue/internal/deploy/access"
	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/parallel"
)

// learnNumbers returns project numbers to replace placeholders with. If a declared number is wrong, it returns diagnostics instead.
// It takes numbers from the URLs of live services where it can, because asking Resource Manager requires an extra permission.
func (r *liveReader) learnNumbers(ctx context.Context, c compiled) (map[string]string, diag.List, error) {
	learned, contradictions := r.numbersFromURLs(c.fleet)
	if contradictions.HasErrors() {
		return nil, contradictions, nil
	}
	if len(learned) > 0 {
		return learned, nil, nil
	}
	learned, err := parallel.ReadAll(ctx, r.missingNumbers(c), r.client.ProjectNumber)
	return learned, nil, err
}

// numbersFromURLs returns the numbers, taken from live URLs, of the projects that have a placeholder.
// It also reports each declared number that does not match the live URLs.
func (r *liveReader) numbersFromURLs(f *fleet.Fleet) (learned map[string]string, contradictions diag.List) {
	live := map[string]string{}
	for id, svc := range r.inventory.Resources {
		if number := traffic.ProjectNumber(id, svc); number != "" {
			live[id.Project] = number
		}
	}
	learned = map[string]string{}
	compare := func(a addr.Address, source fleet.Locator) {
		number := live[a.Project]
		delete(live, a.Project) // check each project only once
		switch {
		case number == "":
		case a.NumberIsPlaceholder:
			learned[a.Project] = number
		case a.Number != number:
			contradictions.Errorf("project-number", locateNumber(f, source), "",
				"projectNumber is %s, but the live services of %s have %s in their URLs%s; correct it, or leave it out",
				a.Number, a.Project, number, r.client.EmulatorHint(a.Project, a.Number))
		}
	}
	for _, res := range f.Resources {
		compare(res.Address, res.Source)
	}
	for _, e := range f.External {
		compare(e.Address, e.Source)
	}
	return learned, contradictions
}

// locateNumber returns the position of a service's projectNumber. If the service does not declare it, the fleet's field is used.
func locateNumber(f *fleet.Fleet, service fleet.Locator) diag.Pos {
	field := fieldpath.Path{"projectNumber"}
	if pos := service.Locate(field); pos != service.Locate(nil) {
		return pos
	}
	return f.Source.Locate(field)
}

// missingNumbers returns the projects whose real numbers are needed.
// For these, the placeholder would end up in an API request, or would hide a dependency between resources.
func (r *liveReader) missingNumbers(c compiled) []string {
	placeholders := map[string][]*fleet.Resource{} // by name
	for _, res := range c.fleet.Resources {
		if res.NumberIsPlaceholder {
			placeholders[res.Name] = append(placeholders[res.Name], res)
		}
	}
	var projects []string
	needed := c.from.source.NeededNumbers(c.configured)
	for _, key := range c.withoutUncompiled().selected {
		projects = append(projects, needed[key]...)
		if len(placeholders) > 0 {
			res := c.fleet.Resource(key)
			if res.NumberIsPlaceholder && res.Kind == kind.Service && len(res.Schedules)+len(res.Subscriptions) > 0 { // they call its URL
				projects = append(projects, res.Project)
			}
			projects = append(projects, projectsOfLiteralURLs(res, placeholders)...)
			projects = append(projects, r.projectsOfDefaultAccounts(c, res)...)
		}
	}
	return projects
}

// projectsOfLiteralURLs returns the projects of the services in placeholders that res may call through a hard-coded URL.
func projectsOfLiteralURLs(res *fleet.Resource, placeholders map[string][]*fleet.Resource) []string {
	var projects []string
	for _, mention := range graph.Hosts(res.Written) {
		called, ok := addr.ParseHost(mention.Host)
		if !ok {
			continue
		}
		for _, callee := range placeholders[called.Name] {
			if callee.Kind == kind.Service && callee.Region == called.Region {
				projects = append(projects, callee.Project)
			}
		}
	}
	return projects
}

// projectsOfDefaultAccounts returns the projects of res's callers that run as a default service account.
// allowCallers must grant access to that account, and its name contains the project number.
func (r *liveReader) projectsOfDefaultAccounts(c compiled, res *fleet.Resource) []string {
	if !res.AllowCallers {
		return nil
	}
	var projects []string
	for _, key := range c.graph.Referrers(res.Key) {
		caller := c.fleet.Resource(key)
		if access.Account(caller, r.get(caller)) == "" {
			projects = append(projects, caller.Project)
		}
	}
	return projects
}
