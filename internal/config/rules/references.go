package rules

import (
	"slices"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/iam"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/config/graph"
	"github.com/runcue/runcue/internal/diag"
)

// A callee is a service whose URL the subject references, with the fields that reference it.
type callee struct {
	*fleet.Resource
	refs []graph.Ref
}

// callees returns the services that the subject references, including itself.
// It omits services that skip the current rule, because either end of a reference may skip it.
func (s *subject) callees() []callee {
	var found []callee
	if refs := s.graph.SelfRefs(s.Key); len(refs) > 0 {
		found = append(found, callee{s.Resource, refs})
	}
	for _, e := range s.graph.Edges(s.Key) {
		if to := s.fleet.Resource(e.To); len(e.Refs) > 0 && !s.skippedBy(to) {
			found = append(found, callee{to, e.Refs})
		}
	}
	return found
}

func urlDisabled(s *subject) {
	for _, callee := range s.callees() {
		if kind.AsService(callee.Written).GetDefaultUriDisabled() {
			s.reportf(callee.refs[0].Path, "%q has no run.app URL to refer to, because it sets defaultUriDisabled", callee.Key)
		}
	}
}

func urlLength(s *subject) {
	check := func(key string, a addr.Address, refs []graph.Ref) {
		for _, ref := range refs {
			url, label := a.URL(), a.Label()
			if ref.Tag != "" {
				url, label = a.TagURL(ref.Tag), a.TagLabel(ref.Tag)
			}
			if len(label) > addr.LongestLabel && !a.NumberIsPlaceholder {
				s.reportf(ref.Path, "%q will have no URL %s: its first label has %d characters, and DNS allows 63", key, url, len(label))
			}
		}
	}
	for _, callee := range s.callees() {
		check(callee.Key, callee.Address, callee.refs)
	}
	for _, e := range s.graph.External(s.Key) {
		i := slices.IndexFunc(s.fleet.External, func(x *fleet.External) bool { return x.Key == e.To })
		check(e.To, s.fleet.External[i].Address, e.Refs)
	}
}

func urlTag(s *subject) {
	for _, callee := range s.callees() {
		tags := mapped(kind.AsService(callee.Written).GetTraffic(), (*runpb.TrafficTarget).GetTag)
		for _, ref := range callee.refs {
			if ref.Tag != "" && !slices.Contains(tags, ref.Tag) && !callee.Unmanaged.Covers(at("traffic")) {
				s.reportf(ref.Path, "%q declares no traffic tag %q, so this URL works only while another tool keeps that tag%s",
					callee.Key, ref.Tag, diag.DidYouMean(ref.Tag, tags))
			}
		}
	}
}

func urlInternal(s *subject) {
	vpc := s.workload.GetVpcAccess()
	if vpc.GetConnector() != "" || len(vpc.GetNetworkInterfaces()) > 0 || s.Unmanaged.Covers(s.inWorkload("vpcAccess")) {
		return
	}
	for _, callee := range s.callees() {
		ingress := kind.AsService(callee.Written).GetIngress()
		internal := ingress == runpb.IngressTraffic_INGRESS_TRAFFIC_INTERNAL_ONLY ||
			ingress == runpb.IngressTraffic_INGRESS_TRAFFIC_INTERNAL_LOAD_BALANCER
		if internal && callee.Resource != s.Resource {
			s.reportf(callee.refs[0].Path, "%q accepts only internal traffic, and this %s has no VPC egress to reach it; set %s",
				callee.Key, s.Kind.Noun, s.inWorkload("vpcAccess"))
		}
	}
}

// account returns the email address of the account that the subject runs as,
// or "" if another tool decides that.
func (s *subject) account() string {
	if s.Unmanaged.Covers(s.inWorkload("serviceAccount")) {
		return ""
	}
	return meaning.Scope{Project: s.Project, Number: s.shownNumber()}.Account(s.workload.GetServiceAccount())
}

// shownNumber returns the project number to show in a message.
func (s *subject) shownNumber() string {
	if s.NumberIsPlaceholder {
		return "PROJECT_NUMBER"
	}
	return s.Number
}

func isDefaultAccount(email string) bool {
	return strings.HasSuffix(email, meaning.DefaultAccountSuffix)
}

func callerNotInvoker(s *subject) {
	for _, callee := range s.callees() {
		if callee.Resource == s.Resource || callee.Invokers == nil && !callee.ExclusiveInvokers || callee.AllowCallers ||
			kind.AsService(callee.Written).GetInvokerIamDisabled() || callee.Unmanaged.Covers(at("invokers")) {
			continue
		}
		account := s.account()
		allows := func(member string) bool {
			// Without the project number, any default account may be this one.
			unsure := s.NumberIsPlaceholder && isDefaultAccount(account) && isDefaultAccount(member)
			return unsure || iam.IsPublic(member) || iam.Same(iam.Caller(member), "serviceAccount:"+account)
		}
		if account != "" && !slices.ContainsFunc(callee.DeclaredGrants(), allows) {
			s.reportf(callee.refs[0].Path, "the invokers of %q lack this caller; add %q to them, or set allowCallers there",
				callee.Key, "serviceAccount:"+account)
		}
	}
}

func callerDefaultAccount(s *subject) {
	for _, callee := range s.callees() {
		if callee.AllowCallers && isDefaultAccount(s.account()) {
			s.reportf(callee.refs[0].Path, "allowCallers on %q would allow the project's default account, and so every workload that runs as it; "+
				"give this %s its own %s", callee.Key, s.Kind.Noun, s.inWorkload("serviceAccount"))
		}
	}
}

func iapInvoker(s *subject, svc *runpb.Service) {
	if !svc.GetIapEnabled() || svc.GetInvokerIamDisabled() || s.Unmanaged.Covers(at("invokers")) {
		return
	}
	const domain = "@gcp-sa-iap.iam.gserviceaccount.com"
	agent := "serviceAccount:service-" + s.shownNumber() + domain
	allows := func(member string) bool {
		// Without the project number, any project's agent may be this one.
		return iam.IsPublic(member) || member == agent || s.NumberIsPlaceholder && strings.HasSuffix(member, domain)
	}
	if !slices.ContainsFunc(s.Invokers, allows) {
		s.reportf(at("iapEnabled"), "IAP cannot reach the service unless its agent may call it; add invokers: [%q]", agent)
	}
}
