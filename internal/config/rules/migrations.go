package rules

import (
	"slices"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/config/fleet"
)

// A migration is a job with runOn: "change". ordered is the set of resources that depend on the job or that the job depends on.
type migration struct {
	key     string
	ordered map[string]bool
}

// migrationOrder checks only main containers, because a sidecar such as a database proxy does not depend on the database schema.
func migrationOrder(s *subject) {
	if s.migrations == nil {
		s.findMigrations()
	}
	c, found := s.mainContainer()
	if !found || len(s.migrations) == 0 || s.RunOn != "" {
		return
	}
	// A fleet may have one migration for each region or tenant, so being ordered with any one of them is enough.
	candidates := s.migrations[s.repository(c)]
	if len(candidates) > 0 && !slices.ContainsFunc(candidates, func(m migration) bool { return m.ordered[s.Key] }) {
		s.reportf(c.at("image"), "it has the same image name as the migration %s, but may be deployed before that has run; add dependsOn: [%q]",
			show(candidates[0].key), candidates[0].key)
	}
}

func (s *subject) mainContainer() (container, bool) {
	i := slices.Index(s.workload.GetContainers(), kind.Main(s.workload))
	if i < 0 {
		return container{}, false
	}
	return s.containers[i], true
}

func (r *run) findMigrations() {
	r.migrations = map[repository][]migration{}
	for _, job := range r.fleet.Resources {
		if job.RunOn != fleet.OnChange {
			continue
		}
		s := r.subject(job)
		c, found := s.mainContainer()
		if !found || s.repository(c) == (repository{}) {
			continue
		}
		m := migration{job.Key, map[string]bool{}}
		for _, key := range slices.Concat(r.graph.Dependants(job.Key), r.graph.Closure([]string{job.Key})) {
			m.ordered[key] = true
		}
		r.migrations[s.repository(c)] = append(r.migrations[s.repository(c)], m)
	}
}
