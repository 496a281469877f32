package report

import (
	"maps"
	"slices"
	"strings"

	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/diag"
)

// Heading names the plan's fleet and locations, as in "Fleet shop in acme-prod, europe-west1".
// It keeps users from mistaking production for staging.
func Heading(p *plan.Plan) string {
	const mostRegions = 4
	regions := map[string][]string{}
	for _, step := range p.Steps {
		regions[step.ID.Project] = append(regions[step.ID.Project], step.ID.Region)
	}
	for _, l := range p.Locations {
		regions[l.Project] = append(regions[l.Project], l.Region)
	}
	var places []string
	for _, project := range slices.Sorted(maps.Keys(regions)) {
		distinct := slices.Compact(slices.Sorted(slices.Values(regions[project])))
		places = append(places, project+", "+diag.Abridge(distinct, mostRegions))
	}
	subject := strings.TrimSpace("Fleet " + p.FleetName)
	return Plain(subject + " in " + strings.Join(places, "; "))
}
