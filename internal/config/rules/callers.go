package rules

import (
	"net/url"
	"regexp"
	"strings"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/config/fleet"
)

// This file holds the checks that schedules and subscriptions share.

// A caller is a schedule or a subscription.
type caller struct {
	noun, product, name string
	// at returns the path of the caller, or of a field in it.
	at func(fields ...string) fieldpath.Path
	// account and path are the declared serviceAccount and request path.
	account, path string
}

func (c caller) checkAccount(s *subject) {
	switch {
	case c.account == "" && s.workload.GetServiceAccount() == "":
		s.reportf(c.at(), "the %s %s needs an account to call as; set its serviceAccount, or %s",
			c.noun, show(c.name), s.inWorkload("serviceAccount"))
	case c.account != "" && !accountForm.MatchString(c.account):
		s.reportf(c.at("serviceAccount"), accountRule, show(c.account))
	}
}

func (c caller) checkAccountProject(s *subject) {
	account := s.Target(s.Kind.Absent()).CallerAccount(c.account)
	home := meaning.AccountProject(account)
	if home != "" && home != s.Project && addr.IsNumber(home) == addr.IsNumber(s.Project) {
		s.reportf(c.at("serviceAccount"), "%s calls only as an account of its own project, and %s is not in %s; "+
			"give the %s its own serviceAccount", c.product, show(account), s.Project, c.noun)
	}
}

// isRequestPath reports whether path can be appended to a service's URL without escaping.
func isRequestPath(path string) bool {
	_, err := url.ParseRequestURI(path)
	return err == nil && strings.HasPrefix(path, "/") && !strings.ContainsAny(path, " #")
}

// unescaped matches a character that a URL's path or query must escape, or a % that starts no escape.
var unescaped = regexp.MustCompile(`[^\w.~!$&'()*+,;=:@/?%-]|%[[:xdigit:]]?([^[:xdigit:]]|$)`)

func (c caller) checkPath(s *subject) {
	const longestURI = 2083
	switch found := []rune(unescaped.FindString(c.path)); {
	case c.path == "":
	case !isRequestPath(c.path):
		s.reportf(c.at("path"), "path must start with / and be escaped as in a URL, without the service's own address, not %s", show(c.path))
	case len(found) > 0:
		s.reportf(c.at("path"), "path has %q, which %s may rewrite; escape it as %s", found[0], c.product, url.QueryEscape(string(found[0])))
	case len(s.URL()+c.path) > longestURI:
		s.reportf(c.at("path"), "the URL and the path may have at most %d characters together", longestURI)
	}
}

func (c caller) checkReachable(s *subject) {
	if s.Kind != kind.Service {
		return
	}
	switch svc, label, name := kind.AsService(s.root), s.Label(), c.noun+" "+show(c.name); {
	case svc.GetDefaultUriDisabled():
		s.reportf(c.at(), "the %s has no run.app URL to call, because the service sets defaultUriDisabled", name)
	case svc.GetIapEnabled():
		s.reportf(c.at(), "IAP refuses the calls of the %s, because the service sets iapEnabled; move it to a resource without IAP", name)
	case svc.GetIngress() == runpb.IngressTraffic_INGRESS_TRAFFIC_NONE:
		s.reportf(c.at(), "the %s cannot reach a service with INGRESS_TRAFFIC_NONE; "+
			"use INGRESS_TRAFFIC_INTERNAL_ONLY, which allows %s", name, c.product)
	case len(label) > addr.LongestLabel && !s.NumberIsPlaceholder:
		s.reportf(c.at(), "the %s will have no URL to call: %s has more than the 63 characters that DNS allows", name, label)
	}
	s.checkReservedPath(c.at("path"), c.path)
}

// declaredTimeout returns the timeout that a service's configuration enforces, or 0.
func (s *subject) declaredTimeout() time.Duration {
	if s.Unmanaged.Covers(s.inWorkload("timeout")) {
		return 0
	}
	return kind.AsService(s.root).GetTemplate().GetTimeout().AsDuration()
}

// A clash is an ID that the later resource declares at a path, although the first resource already uses it.
type clash struct {
	first, later *fleet.Resource
	id           string
	at           fieldpath.Path
}

// clashes finds the IDs that are used twice. The function claims reports a resource's IDs. Each must be unique in its project and scope.
func clashes(f *fleet.Fleet, claims func(r *fleet.Resource, claim func(scope, id string, at fieldpath.Path))) []clash {
	var found []clash
	owners := map[[3]string]*fleet.Resource{}
	for _, r := range f.Resources {
		claims(r, func(scope, id string, at fieldpath.Path) {
			key := [3]string{r.Number, scope, id} // two resources may name one project in two ways
			if owners[key] != nil {
				found = append(found, clash{owners[key], r, id, at})
			} else {
				owners[key] = r
			}
		})
	}
	return found
}
