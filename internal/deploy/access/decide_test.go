package access_test

import (
	"slices"
	"strings"
	"testing"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/iam"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/access"
	"github.com/runcue/runcue/internal/deploy/callers"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/snapshot"
)

const (
	apiURL     = "https://api-123456789012.europe-west1.run.app"
	webAccount = "web@acme-prod.iam.gserviceaccount.com"
	web        = "serviceAccount:" + webAccount
)

// A situation describes the service api, whose live ingress is internal. Each list of members is separated by spaces.
type situation struct {
	invokers, callers, attached, peers string // what is configured
	wasInvoker, wasCaller, wasAttached string // what is recorded
	preexisting, granted, stillNeeded  string
	widens, paused, unmanaged, isNew   bool
	webIsRunning                       bool // web is deployed, and refers to api
}

func idOf(name string) addr.ID {
	return addr.ID{Kind: kind.Service, Location: addr.Location{Project: "acme-prod", Region: "europe-west1"}, Name: name}
}

func (s situation) input() access.Input {
	list := strings.Fields
	wanted := &runpb.Service{Ingress: runpb.IngressTraffic_INGRESS_TRAFFIC_INTERNAL_ONLY}
	live := &runpb.Service{Name: idOf("api").FullName(), Urls: []string{apiURL}, Ingress: wanted.GetIngress()}
	config := &fleet.Resource{Key: "api", Address: addr.Address{ID: idOf("api")}, Written: wanted, Own: fleet.Own{Invokers: list(s.invokers)}}
	stored := record.Grants{
		Declared: list(s.wasInvoker), Callers: list(s.wasCaller), AttachmentMembers: list(s.wasAttached), Preexisting: list(s.preexisting),
	}
	if s.widens {
		wanted.Ingress = runpb.IngressTraffic_INGRESS_TRAFFIC_ALL
	}
	if s.unmanaged {
		config.Unmanaged = fieldpath.Set{{"invokers"}}
	}
	if s.isNew {
		live = nil
	}
	in := access.Input{
		Resource: snapshot.Pair(config, live, record.Record{Grants: stored}), Wanted: wanted, AsRead: stored, Policy: &iampb.Policy{},
		Callers: map[string][]*fleet.Resource{}, CyclePeers: list(s.peers), AttachmentMembers: list(s.attached),
		StillNeeded: map[string]string{s.stillNeeded: "web still refers to it"}, AwaitsPromotion: s.paused, Index: s.index,
	}
	iam.Add(in.Policy, list(s.granted))
	for _, member := range list(s.callers) {
		in.Callers[member] = []*fleet.Resource{{Key: "web", Address: addr.Address{ID: idOf("web")}}}
	}
	return in
}

func (s situation) index() *callers.Index {
	live := map[addr.ID]kind.Root{}
	if s.webIsRunning {
		env := []*runpb.EnvVar{{Name: "API", Values: &runpb.EnvVar_Value{Value: apiURL}}}
		live[idOf("web")] = &runpb.Service{
			Template: &runpb.RevisionTemplate{ServiceAccount: webAccount, Containers: []*runpb.Container{{Env: env}}},
		}
	}
	return callers.NewIndex(&fleet.Fleet{}, snapshot.Of(live), nil)
}

var timings = map[access.Timing]string{
	access.BeforeWrite: "first", access.WithGrants: "with the grants",
	access.AfterAttachments: "after attachments", access.AfterCallers: "after callers",
}

// describe lists the grants, the revocations and the deferred grants.
func describe(r access.Result) string {
	var parts []string
	for _, member := range r.Grant {
		if slices.Contains(r.GrantEarly, member) {
			member += " early"
		}
		parts = append(parts, "+"+member)
	}
	for _, revocation := range r.Revoke {
		if !revocation.AlreadyGone {
			parts = append(parts, "-"+revocation.Member+" "+timings[revocation.When])
		}
	}
	for _, deferred := range r.Deferred {
		parts = append(parts, "defers "+deferred)
	}
	return strings.ReplaceAll(strings.Join(parts, ", "), web, "web")
}

func TestWhoGainsAndLosesAccess(t *testing.T) {
	for name, test := range map[string]struct {
		situation
		want string
	}{
		"a new invoker":                {situation{invokers: "ann"}, "+ann"},
		"another spelling":             {situation{invokers: "Ann", wasInvoker: "ann", granted: "ann"}, ""},
		"a grant removed by hand":      {situation{invokers: "ann", wasInvoker: "ann"}, "+ann"},
		"three reasons for one grant":  {situation{invokers: web, callers: web, attached: web}, "+web"},
		"a caller on the cycle":        {situation{invokers: "ann", callers: web, peers: web}, "+ann, +web early"},
		"a paused revision":            {situation{invokers: "ann", paused: true}, "defers the grant to ann"},
		"a pause delays no revocation": {situation{wasInvoker: "ann", granted: "ann", paused: true}, "-ann first"},
		"someone else's member":        {situation{granted: "ann"}, ""},
		"unmanaged, at creation":       {situation{invokers: "ann", unmanaged: true, isNew: true}, "+ann"},
		"unmanaged, later":             {situation{invokers: "ann", wasInvoker: "bob", granted: "bob", unmanaged: true}, ""},
		"a preexisting grant":          {situation{wasCaller: web, preexisting: web, granted: web}, ""},
		"a grant that is still needed": {situation{wasCaller: web, granted: web, stillNeeded: web}, ""},
		"public becomes private": {situation{invokers: "ann", wasInvoker: "allUsers", granted: "allUsers"},
			"+ann early, -allUsers with the grants"},
	} {
		if got := describe(access.Decide(test.input())); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestWhenAMemberLosesAccess(t *testing.T) {
	for name, test := range map[string]struct {
		situation
		want, ifWidened string
	}{
		"an invoker":                 {situation{wasInvoker: web}, "first", "first"},
		"an invoker that is in use":  {situation{wasInvoker: web, webIsRunning: true}, "after callers", "first"},
		"a caller that is gone":      {situation{wasCaller: web}, "after callers", "first"},
		"a caller that still runs":   {situation{wasCaller: web, webIsRunning: true}, "after callers", "after callers"},
		"a schedule's former member": {situation{wasAttached: web}, "after callers", "after attachments"},
	} {
		for widens, want := range map[bool]string{false: test.want, true: test.ifWidened} {
			test.granted, test.widens = web, widens
			if got := describe(access.Decide(test.input())); got != "-web "+want {
				t.Errorf("%s, with wider ingress %t: got %q, want %q", name, widens, got, want)
			}
		}
	}
}

func TestWhatIsRecorded(t *testing.T) {
	for name, test := range map[string]struct {
		situation
		members, preexisting string
	}{
		"a member to be granted":      {situation{callers: web}, web, ""},
		"a member to be revoked":      {situation{wasInvoker: "ann", granted: "ann"}, "ann", ""},
		"a member that is gone":       {situation{wasInvoker: "ann"}, "", ""},
		"a deferred grant":            {situation{invokers: "ann", paused: true}, "", ""},
		"an unmanaged member":         {situation{invokers: "ann", unmanaged: true, isNew: true}, "", ""},
		"runcue's own grant":          {situation{callers: web, wasCaller: web, granted: web}, web, ""},
		"a caller that had access":    {situation{callers: web, granted: web}, web, web},
		"a schedule that had access":  {situation{attached: web, granted: web}, web, web},
		"such a grant, once declared": {situation{invokers: web, callers: web, wasCaller: web, preexisting: web, granted: web}, web, ""},
	} {
		got := access.Decide(test.input()).Recorded
		if strings.Join(got.Members(), " ") != test.members || strings.Join(got.Preexisting, " ") != test.preexisting {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
