package simulation

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/emulator"
)

// A place is a project and a region.
type place struct{ project, region string }

// Of the resources that a fleet can have, these are not services.
const migration, plainJob, pool = "m", "j", "p"

// homes gives each resource that a fleet can have its place. Service a is never removed.
var homes = map[string]place{
	"a": {"acme", "europe-west1"}, "b": {"acme", "europe-west1"}, "c": {"acme", "europe-west1"},
	"d": {"acme", "us-east1"}, "e": {"other", "europe-west1"}, "f": {"acme", "europe-west4"},
	migration: {"acme", "europe-west1"}, plainJob: {"acme", "us-east1"}, pool: {"acme", "europe-west1"},
}

// A history draws its fleets from one of these.
var (
	onlyServices = []string{"a", "b", "c", "d", "e"}
	allKinds     = []string{"a", "b", migration, plainJob, pool}
	// These two are for histories with waves.
	servicesInRegions = []string{"a", "b", "d", "f"}
	allKindsInRegions = []string{"a", "d", "f", migration, plainJob, pool}
)

func collection(name string) string {
	switch name {
	case migration, plainJob:
		return "jobs"
	case pool:
		return "workerPools"
	}
	return "services"
}

func isService(name string) bool { return collection(name) == "services" }

func isJob(name string) bool { return collection(name) == "jobs" }

func resource(name string) string {
	return fmt.Sprintf("projects/%s/locations/%s/%s/%s", homes[name].project, homes[name].region, collection(name), name)
}

func urlOf(name string) string {
	return fmt.Sprintf("https://%s-%s.%s.run.app", name, projectNumbers[homes[name].project], homes[name].region)
}

var projectNumbers = map[string]string{"acme": emulator.DefaultProjectNumber, "other": "210987654321"}

// A spec is what a configuration says of one resource.
type spec struct {
	image, mode, account string
	calls                []string
	gates                gates
	invokers             []string
	allowCallers         bool
	declaresTraffic      bool
	preventDelete        bool
	label                string
	needsMigration       bool
	canary               canary
	schedules            [2]schedule
	count                string // a pool's instances, or "" if that is not declared
	subscriptions        [2]subscription
	roles                []string // the grants of the field iam, in the form of the function grant
	exclusive            bool
	runsOnce             bool // the migration has runOn: "create"
}

// imageOf gives a job's image no tag, since an execution shows only the name and a digest.
func (s spec) imageOf(name string) string {
	if isJob(name) {
		return strings.ReplaceAll(s.image, ":", "-")
	}
	return s.image
}

// settings gives what the resource's template is to have, in the form of the function settings.
func (s spec) settings(name string) map[string]string {
	all := map[string]string{"MODE": s.mode, "image": s.imageOf(name), "account": s.account}
	for _, callee := range s.calls {
		all["URL_"+callee] = urlOf(callee)
	}
	return all
}

// A config is one version of the fleet's CUE. It is never modified.
type config map[string]spec

func (c config) names() []string { return slices.Sorted(maps.Keys(c)) }

func (c config) services() []string {
	return slices.DeleteFunc(c.names(), func(name string) bool { return !isService(name) })
}

// callers returns the members that the callers of the service run as.
func (c config) callers(name string) []string {
	var members []string
	for _, s := range c {
		if slices.Contains(s.calls, name) {
			members = append(members, "serviceAccount:"+s.account)
		}
	}
	return members
}

// members returns all the grants that the resource is to have, in the form of the function grant.
func (c config) members(name string) []string {
	members := slices.Concat(c[name].invokers, c[name].roles)
	for _, s := range c[name].schedulesOf(name) {
		members = append(members, s.grant())
	}
	for _, s := range c[name].subscriptionsOf(name) {
		members = append(members, "serviceAccount:"+s.account)
	}
	if c[name].allowCallers {
		members = append(members, c.callers(name)...)
	}
	return members
}

// reaches reports whether a chain of calls leads from one service to the other.
func (c config) reaches(from, to string) bool {
	seen := map[string]bool{}
	for queue := slices.Clone(c[from].calls); len(queue) > 0; queue = queue[1:] {
		if name := queue[0]; !seen[name] {
			seen[name] = true
			queue = append(queue, c[name].calls...)
		}
	}
	return seen[to]
}

func (c config) cue(declareNumbers bool) string {
	var b strings.Builder
	b.WriteString("package p\nfleet: \"f\"\n")
	for _, name := range c.names() {
		fmt.Fprintf(&b, "%s: %s: {project: %q, region: %q, ", collection(name), name, homes[name].project, homes[name].region)
		if declareNumbers {
			fmt.Fprintf(&b, "projectNumber: %q, ", projectNumbers[homes[name].project])
		}
		b.WriteString(c[name].cue(name) + "}\n")
	}
	return b.String()
}

// cue leaves out each field that has its default, so that fields are also undeclared.
func (s spec) cue(name string) string {
	var b strings.Builder
	for _, field := range []struct {
		set  bool
		text string
	}{
		{s.gates.ingress != runpb.IngressTraffic_INGRESS_TRAFFIC_ALL, fmt.Sprintf("ingress: %q", s.gates.ingress)},
		{s.gates.iap, "iapEnabled: true"},
		{s.gates.noURL, "defaultUriDisabled: true"},
		{s.gates.unchecked, "invokerIamDisabled: true"},
		{len(s.invokers) > 0, `invokers: ["` + strings.Join(s.invokers, `", "`) + `"]`},
		{s.allowCallers, "allowCallers: true"},
		{s.declaresTraffic, "traffic: [{percent: 100}]"},
		{s.canary.declared(), s.canary.cue()},
		{s.preventDelete, "preventDelete: true"},
		{s.label != "", fmt.Sprintf("labels: team: %q", s.label)},
		{s.needsMigration, fmt.Sprintf("dependsOn: [%q]", migration)},
		{name == migration && !s.runsOnce, `runOn: "change"`},
		{s.runsOnce, `runOn: "create"`},
		{s.exclusive, "exclusiveInvokers: true"},
		{len(s.roles) > 0, rolesCUE(s.roles)},
		{s.subscriptions[0].id != "", "subscriptions: q0: " + s.subscriptions[0].cue()},
		{s.subscriptions[1].id != "", "subscriptions: q1: " + s.subscriptions[1].cue()},
		{s.count != "", "scaling: manualInstanceCount: " + s.count},
		{s.schedules[0].cron != "", "schedules: s0: " + s.schedules[0].cue()},
		{s.schedules[1].cron != "", "schedules: s1: " + s.schedules[1].cue()},
	} {
		if field.set {
			b.WriteString(field.text + ", ")
		}
	}
	if isJob(name) {
		b.WriteString("template: ")
	}
	fmt.Fprintf(&b, "template: {serviceAccount: %q, containers: app: {image: %q, env: MODE: %q", s.account, s.imageOf(name), s.mode)
	for _, callee := range s.calls {
		fmt.Fprintf(&b, ", env: URL_%s: services.%[1]s.#url", callee)
	}
	return b.String() + "}}"
}

// A dice draws everything that a history is made of.
type dice struct {
	*rand.Rand
	serial int
	// roster lists the resources that the fleet can have.
	roster []string
	// canaries holds those of the services that declare one.
	canaries map[string]canary
	// waves is empty if the fleet declares none.
	waves []wave
	// These say whether the fleet uses subscriptions, the fields iam and exclusiveInvokers, and runOn: "create".
	hasSubscriptions, hasRoles, runsOnce bool
}

func (d *dice) hasAllKinds() bool { return slices.Contains(d.roster, migration) }

func (d *dice) chance(p float64) bool { return d.Float64() < p }

func pick[T any](d *dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// fresh returns a word that has not been used before.
func (d *dice) fresh(prefix string) string {
	d.serial++
	return fmt.Sprint(prefix, d.serial)
}

func toggle(list []string, item string) []string {
	if i := slices.Index(list, item); i >= 0 {
		return slices.Delete(slices.Clone(list), i, i+1)
	}
	return append(slices.Clone(list), item)
}

func (d *dice) account(name string) string {
	return pick(d, name, name+"-two", "shared") + "-account@acme.iam.gserviceaccount.com"
}

func (d *dice) newConfig() config {
	c := config{}
	for _, name := range d.roster {
		if name == "a" || d.chance(0.5) || (name == migration || len(d.waves) > 0) && d.chance(0.7) {
			c[name] = d.newSpec(name)
		}
	}
	for range 3 * len(c) {
		name := pick(d, c.names()...)
		c[name] = d.editSetup(name, c)
	}
	return c.mended()
}

func (d *dice) newSpec(name string) spec {
	s := spec{image: d.fresh("app:"), mode: "first", account: d.account(name), canary: d.canaries[name]}
	s.allowCallers, s.needsMigration = isService(name) && d.chance(0.5), name != migration && d.chance(0.6)
	s.gates.ingress, s.runsOnce = runpb.IngressTraffic_INGRESS_TRAFFIC_ALL, name == migration && d.runsOnce
	return s
}

// edit returns the configuration with a few changes, most of them to one service.
func (d *dice) edit(c config) config {
	c = maps.Clone(c)
	name := pick(d, c.names()...)
	for range 1 + d.IntN(3) {
		if d.chance(0.25) {
			name = pick(d, d.roster...)
		}
		switch _, present := c[name]; {
		case !present:
			c[name] = d.newSpec(name)
		case name != "a" && d.chance(0.15):
			delete(c, name)
		case d.chance(0.4):
			c[name] = d.editCode(c[name])
		default:
			c[name] = d.editSetup(name, c)
		}
	}
	return c.mended()
}

func (d *dice) editCode(s spec) spec {
	if d.chance(0.35) {
		s.mode = d.fresh("mode")
	} else {
		s.image = d.fresh(pick(d, "app:", "app:", "app:missing", "crash:"))
	}
	return s
}

func (d *dice) editSetup(name string, c config) spec {
	s := c[name]
	edits := []func(){
		func() { s.calls = toggle(s.calls, pick(d, c.services()...)) },
		func() { s.calls = toggle(s.calls, pick(d, c.services()...)) },
		func() { s.account = d.account(name) },
		func() { s.preventDelete = !s.preventDelete },
	}
	if name != pool {
		edits = append(edits, func() { s.invokers = toggle(s.invokers, pick(d, declaredMembers...)) })
	}
	if isService(name) {
		edits = append(edits, d.serviceEdits(&s)...)
	}
	if d.hasRoles && d.chance(0.4) { // in addition to another edit, which may widen the access
		s = d.editRoles(name, s)
	}
	switch {
	case d.hasSubscriptions && isService(name) && d.chance(0.4):
		i := pick(d, 0, 0, 1)
		s.subscriptions[i] = d.editSubscription(name, i, s.subscriptions[i])
	case !d.hasAllKinds() || d.chance(0.4):
		pick(d, edits...)()
	case d.chance(0.2):
		s.label = d.fresh("team")
	case name != migration && d.chance(0.15):
		s.needsMigration = !s.needsMigration
	case name == pool:
		s.count = pick(d, "", "", "0", "3")
	default:
		i := pick(d, 0, 0, 1)
		s.schedules[i] = d.editSchedule(name, s.schedules[i])
	}
	return s
}

func (d *dice) serviceEdits(s *spec) []func() {
	return []func(){
		func() { s.invokers = toggle(s.invokers, "allUsers") },
		func() { s.allowCallers = !s.allowCallers },
		func() { s.gates.ingress = pick(d, ingresses...) },
		func() { s.gates.ingress, s.invokers = pick(d, ingresses...), toggle(s.invokers, "allUsers") },
		func() { s.gates.iap, s.invokers = !s.gates.iap, toggle(s.invokers, pick(d, declaredMembers...)) },
		func() { s.gates.noURL = !s.gates.noURL },
		func() { s.gates.unchecked = !s.gates.unchecked },
		func() { s.declaresTraffic = !s.declaresTraffic },
	}
}

var declaredMembers = []string{"allUsers", "allAuthenticatedUsers", "user:ops@example.com", "principal://pool/Ci", "principal://pool/ci"}

// mended returns the configuration without the references and the gates that vet would refuse.
func (c config) mended() config {
	mended := config{}
	for name, s := range c {
		s.calls = slices.DeleteFunc(slices.Clone(s.calls), func(callee string) bool {
			target, present := c[callee]
			return !present || target.gates.noURL
		})
		_, hasMigration := c[migration]
		s.needsMigration = s.needsMigration && hasMigration
		if s.canary.check {
			s.gates = gates{ingress: runpb.IngressTraffic_INGRESS_TRAFFIC_ALL, unchecked: s.gates.unchecked}
		}
		if s.gates.noURL || s.gates.iap {
			s.schedules, s.subscriptions = [2]schedule{}, [2]subscription{}
		}
		mended[name] = s
	}
	return mended
}
