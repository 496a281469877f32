package importer

import (
	"cmp"
	"slices"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/convert/document"
	"github.com/runcue/runcue/internal/diag"
)

// keySuffixes are the suffixes that distinguish the keys of resources with the same name and different kinds.
var keySuffixes = map[*kind.Kind]string{kind.Service: "service", kind.Job: "job", kind.WorkerPool: "pool"}

// assignKeys gives each resource a key that is unique across all kinds, and sorts the resources by key.
func assignKeys(resources []*resource, diags *diag.List) {
	sameName := map[string][]*resource{}
	for _, s := range resources {
		sameName[s.Name] = append(sameName[s.Name], s)
	}
	taken := map[string]bool{}
	for _, s := range resources {
		group := sameName[s.Name]
		if first := group[slices.IndexFunc(group, func(o *resource) bool { return o.ID == s.ID })]; first != s {
			diags.Errorf(document.RuleValue, s.pos, s.Name, "this %s is also at %s; import one of the two", s.Kind.Noun, first.pos)
		}
		s.key = s.keyAmong(group)
		if s.key != s.Name {
			s.key = unique(s.key, func(key string) bool { return taken[key] || sameName[key] != nil })
			s.own.Put(document.Text(s.Name), "name")
		}
		taken[s.key] = true
	}
	slices.SortStableFunc(resources, func(a, b *resource) int { return cmp.Compare(a.key, b.key) })
}

// keyAmong returns a key that distinguishes the resource from others with the same name.
// It appends the kind, project and region to the name as needed. The first kind in the order of kind.All gets no kind suffix.
func (s *resource) keyAmong(sameName []*resource) string {
	key := s.Name
	earlierKinds := kind.All[:slices.Index(kind.All, s.Kind)]
	if slices.ContainsFunc(sameName, func(o *resource) bool { return slices.Contains(earlierKinds, o.Kind) }) {
		key += "-" + keySuffixes[s.Kind]
	}
	if slices.ContainsFunc(sameName, func(o *resource) bool { return o.Kind == s.Kind && o.Project != s.Project }) {
		key += "-" + cmp.Or(s.Project, "project")
	}
	if slices.ContainsFunc(sameName, func(o *resource) bool { return o.Kind == s.Kind && o.Project == s.Project && o.Region != s.Region }) {
		key += "-" + cmp.Or(s.Region, "region")
	}
	return key
}
