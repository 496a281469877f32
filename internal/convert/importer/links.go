package importer

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/config/graph"
	"github.com/runcue/runcue/internal/convert/document"
	"github.com/runcue/runcue/internal/diag"
)

const legacyDomain = ".a" + addr.Domain

var (
	hostWord   = regexp.MustCompile(`[A-Za-z0-9]([A-Za-z0-9.-]*[A-Za-z0-9])?`)
	legacyForm = regexp.MustCompile(`^(.+)-[a-z0-9]{10}-[a-z]{2,3}` + regexp.QuoteMeta(legacyDomain) + "$")
)

// links indexes the fleet's services by host.
type links struct {
	services []*resource
	byHost   map[string]*resource // by deterministic host
	byLegacy map[string]*resource
}

// newLinks finds the services' hosts.
func newLinks(services []*resource) *links {
	l := &links{services: services, byHost: map[string]*resource{}, byLegacy: map[string]*resource{}}
	for _, s := range services {
		if s.number != "" {
			l.byHost[addr.Address{ID: s.ID, Number: s.number}.Host()] = s
		}
		for _, url := range s.urls() {
			if host := strings.TrimPrefix(url, "https://"); strings.HasSuffix(host, legacyDomain) {
				l.byLegacy[host] = s
			}
		}
	}
	return l
}

// addDependencies adds a dependsOn entry for each service whose legacy URL a resource references, unless that would create a cycle.
// A #url reference would also order them, but it would change the value.
func (l *links) addDependencies(resources []*resource, diags *diag.List) {
	after := map[*resource][]*resource{}
	legacy := map[*resource][]string{}
	for _, s := range resources {
		for _, host := range s.mentionedHosts() {
			if target := l.byHost[host]; target != nil {
				after[s] = append(after[s], target)
			} else {
				l.matchByName(s, host, diags)
				legacy[s] = append(legacy[s], host)
			}
		}
	}
	for _, s := range resources {
		keys := map[string]bool{}
		for _, host := range legacy[s] {
			if target := l.byLegacy[host]; target != nil && !reaches(after, target, s, map[*resource]bool{}) {
				after[s] = append(after[s], target)
				keys[target.key] = true
			}
		}
		if len(keys) > 0 {
			s.own.Put(document.Texts(slices.Sorted(maps.Keys(keys))), "dependsOn")
		}
	}
}

// mentionedHosts returns the run.app hosts in the resource's spec, schedules and subscriptions.
func (s *resource) mentionedHosts() []string {
	var hosts []string
	for _, mention := range graph.Hosts(s.spec) {
		hosts = append(hosts, mention.Host)
	}
	for _, n := range s.attachmentNodes() {
		hosts = append(hosts, hostsIn(n)...)
	}
	return hosts
}

// hostsIn returns the run.app hosts in the node and its children, without tags.
func hostsIn(n *document.Node) []string {
	var hosts []string
	for _, word := range hostWord.FindAllString(n.Text, -1) {
		if _, host := cutTag(word); strings.HasSuffix(host, addr.Domain) {
			hosts = append(hosts, host)
		}
	}
	for _, item := range n.Items {
		hosts = append(hosts, hostsIn(item)...)
	}
	for _, f := range n.Fields {
		hosts = append(hosts, hostsIn(f.Value)...)
	}
	return hosts
}

// matchByName matches a host that the resource user references to a service whose URLs are not known, by the service's name.
func (l *links) matchByName(user *resource, host string, diags *diag.List) {
	m := legacyForm.FindStringSubmatch(host)
	for _, s := range l.services {
		switch {
		case l.byLegacy[host] != nil || len(s.urls()) > 0:
		case m != nil && m[1] == s.key:
			l.byLegacy[host] = s
		case s.number == "" && s.NumberIn([]string{"https://" + host}) != "":
			diags.Notef(rulePlace, user.pos, user.key, "%s may be the host of %s; pass --project-number to make it a reference", host, s.key)
		}
	}
}

func reaches(after map[*resource][]*resource, from, to *resource, seen map[*resource]bool) bool {
	if from == to || seen[from] {
		return from == to
	}
	seen[from] = true
	for _, next := range after[from] {
		if reaches(after, next, to, seen) {
			return true
		}
	}
	return false
}

// A piece of a string is text, followed by a CUE reference unless it is the last.
type piece struct{ text, reference string }

// split cuts the text at each deterministic URL or host of the fleet.
func (l *links) split(text string) []piece {
	var pieces []piece
	done := 0
	for _, span := range hostWord.FindAllStringIndex(text, -1) {
		tag, host := cutTag(text[span[0]:span[1]])
		target := l.byHost[host]
		if target == nil {
			continue
		}
		before, isURL := strings.CutSuffix(text[done:span[0]], "https://")
		next := piece{text[done : span[1]-len(host)], target.reference() + ".#host"}
		if isURL && tag == "" {
			next = piece{before, target.reference() + ".#url"}
		} else if _, declared := traffic.Wanted(target.spec).Tags[tag]; isURL && declared {
			next = piece{before, target.reference() + ".#tagUrl" + selector(tag)}
		}
		pieces = append(pieces, next)
		done = span[1]
	}
	return append(pieces, piece{text: text[done:]})
}

// legacyTargets returns the services whose legacy host is in the text.
func (l *links) legacyTargets(text string) []*resource {
	var targets []*resource
	for _, word := range hostWord.FindAllString(text, -1) {
		if _, host := cutTag(word); l.byLegacy[host] != nil {
			targets = append(targets, l.byLegacy[host])
		}
	}
	return targets
}

func cutTag(word string) (tag, host string) {
	if tag, host, tagged := strings.Cut(word, addr.TagSeparator); tagged {
		return tag, host
	}
	return "", word
}

func (s *resource) reference() string { return "services" + selector(s.key) }
