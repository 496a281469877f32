package rules

import (
	"iter"
	"slices"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/config/graph"
	"github.com/runcue/runcue/internal/diag"
)

// callees yields each service whose URL the subject holds, itself included, and
// the places where it does. Either end of a reference may skip a rule.
func (s *subject) callees() iter.Seq2[*fleet.Resource, []graph.Ref] {
	return func(yield func(*fleet.Resource, []graph.Ref) bool) {
		if refs := s.graph.SelfRefs(s.Key); len(refs) > 0 && !yield(s.Resource, refs) {
			return
		}
		for _, e := range s.graph.Edges(s.Key) {
			if callee := s.fleet.Resource(e.To); len(e.Refs) > 0 && !s.skippedBy(callee) && !yield(callee, e.Refs) {
				return
			}
		}
	}
}

func urlDisabled(s *subject) {
	for callee, refs := range s.callees() {
		if kind.AsService(callee.Written).GetDefaultUriDisabled() {
			s.reportf(refs[0].Path, "%q has no run.app URL to refer to, because it sets defaultUriDisabled", callee.Key)
		}
	}
}

func urlLength(s *subject) {
	check := func(key string, a addr.Address, refs []graph.Ref) {
		for _, ref := range refs {
			url := a.URL()
			if ref.Tag != "" {
				url = a.TagURL(ref.Tag)
			}
			label, _, _ := strings.Cut(strings.TrimPrefix(url, "https://"), ".")
			if len(label) > maxLabel && !a.StandIn {
				s.reportf(ref.Path, "%q will have no URL %s: its first label has %d characters, and DNS allows 63", key, url, len(label))
			}
		}
	}
	for callee, refs := range s.callees() {
		check(callee.Key, callee.Address, refs)
	}
	for _, e := range s.graph.External(s.Key) {
		i := slices.IndexFunc(s.fleet.External, func(x *fleet.External) bool { return x.Key == e.To })
		check(e.To, s.fleet.External[i].Address, e.Refs)
	}
}

func urlTag(s *subject) {
	for callee, refs := range s.callees() {
		tags := mapped(kind.AsService(callee.Written).GetTraffic(), (*runpb.TrafficTarget).GetTag)
		for _, ref := range refs {
			if ref.Tag != "" && !slices.Contains(tags, ref.Tag) && !s.about(callee).unmanaged("traffic") {
				s.reportf(ref.Path, "%q declares no traffic tag %q, so this URL works only while another tool keeps that tag%s",
					callee.Key, ref.Tag, diag.DidYouMean(ref.Tag, tags))
			}
		}
	}
}

func urlInternal(s *subject) {
	if vpc := s.template.GetVpcAccess(); vpc.GetConnector() != "" || len(vpc.GetNetworkInterfaces()) > 0 || s.unmanaged("template.vpcAccess") {
		return
	}
	for callee, refs := range s.callees() {
		ingress := kind.AsService(callee.Written).GetIngress()
		internal := ingress == runpb.IngressTraffic_INGRESS_TRAFFIC_INTERNAL_ONLY || ingress == runpb.IngressTraffic_INGRESS_TRAFFIC_INTERNAL_LOAD_BALANCER
		if internal && callee != s.Resource {
			s.reportf(refs[0].Path, "%q accepts only internal traffic, and this service has no VPC egress to reach it; set template.vpcAccess", callee.Key)
		}
	}
}

// account returns the email address of the account that the service runs as,
// or "" if another tool decides that.
func (s *subject) account() string {
	if s.unmanaged("template.serviceAccount") {
		return ""
	}
	scope := meaning.Scope{Project: s.Project, Number: s.Number}
	if s.StandIn {
		scope.Number = "PROJECT_NUMBER"
	}
	return scope.Account(s.template.GetServiceAccount())
}

func callerNotInvoker(s *subject) {
	for callee, refs := range s.callees() {
		if callee == s.Resource || callee.Invokers == nil || callee.AllowCallers ||
			kind.AsService(callee.Written).GetInvokerIamDisabled() || s.about(callee).unmanaged("invokers") {
			continue
		}
		account := s.account()
		admits := func(member string) bool {
			// Without the project number, any default account may be this one.
			unsure := s.StandIn && strings.HasSuffix(account, meaning.DefaultAccountSuffix) && strings.HasSuffix(member, meaning.DefaultAccountSuffix)
			return unsure || member == "allUsers" || member == "allAuthenticatedUsers" || strings.EqualFold(member, "serviceAccount:"+account)
		}
		if account != "" && !slices.ContainsFunc(callee.Invokers, admits) {
			s.reportf(refs[0].Path, "the invokers of %q lack this caller; add %q to them, or set allowCallers there",
				callee.Key, "serviceAccount:"+account)
		}
	}
}

func callerDefaultAccount(s *subject) {
	for callee, refs := range s.callees() {
		if callee.AllowCallers && strings.HasSuffix(s.account(), meaning.DefaultAccountSuffix) {
			s.reportf(refs[0].Path, "allowCallers on %q would admit the project's default account, and so all that runs as it; "+
				"give this service its own template.serviceAccount", callee.Key)
		}
	}
}

func iapInvoker(s *subject) {
	if !s.payload.GetIapEnabled() || s.payload.GetInvokerIamDisabled() || s.unmanaged("invokers") {
		return
	}
	const domain = "@gcp-sa-iap.iam.gserviceaccount.com"
	number := s.Number
	if s.StandIn {
		number = "PROJECT_NUMBER"
	}
	agent := "serviceAccount:service-" + number + domain
	admits := func(member string) bool {
		// Without the project number, any project's agent may be this one.
		return member == "allUsers" || member == "allAuthenticatedUsers" || member == agent || s.StandIn && strings.HasSuffix(member, domain)
	}
	if !slices.ContainsFunc(s.Invokers, admits) {
		s.reportf(at("iapEnabled"), "IAP cannot reach the service unless its agent may call it; add invokers: [%q]", agent)
	}
}
