package conformance

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/run/apiv2/runpb"
	"cloud.google.com/go/scheduler/apiv1/schedulerpb"

	"github.com/runcue/runcue/internal/google/check"
)

// A fleet is what testdata/fleet.cue declares.
type fleet struct{ job, service, schedule resource }

func fleetAt(s site) fleet {
	return fleet{job: s.resource(aJob, "migrate"), service: s.resource(aService, "api"), schedule: s.resource(aSchedule, "api-yearly")}
}

func (f fleet) all() []resource { return []resource{f.job, f.service, f.schedule} }

// A release runs the runcue binary on the fleet in stages, and verifies each stage with Google's clients.
type release struct {
	run   *conformanceRun
	fleet fleet

	version string // the value of the tag "release"
	checked bool   // whether the canary has a check, which needs an ID token
	stable  string // the first revision
}

// A stage is one step of the release. Its take function returns a description of the result, or fails the probe.
type stage struct {
	name  string
	about resource
	take  func(*probe) string
}

// A stageResult has an error if its stage failed, or was skipped.
type stageResult struct {
	name, detail string
	err          error
}

var errSkipped = errors.New("an earlier stage failed")

func (r *conformanceRun) releaseFleet(ctx context.Context) []stageResult {
	f := fleetAt(r.site)
	rel := &release{run: r, fleet: f, version: "1"}
	var results []stageResult
	for _, s := range []stage{
		{"create", f.service, rel.create},
		{"migration", f.job, rel.migration},
		{"schedule", f.schedule, rel.schedule},
		{"empty plan", f.service, rel.emptyPlan},
		{"canary", f.service, rel.canary},
		{"logs", f.job, rel.logs},
		{"rollback", f.service, rel.rollback},
		{"destroy", f.service, rel.destroy},
	} {
		result := stageResult{name: s.name, err: errSkipped}
		if len(results) == 0 || results[len(results)-1].err == nil {
			result.err = r.withProbe(ctx, s.about, func(p *probe) { result.detail = s.take(p) })
			r.log.Printf("fleet, %s: %s", s.name, result.outcome())
		}
		results = append(results, result)
	}
	return results
}

// runcue runs the binary on the fleet and returns its combined output. A non-zero exit code fails the probe.
func (rel *release) runcue(p *probe, args ...string) string {
	args = append(args, filepath.Join("testdata", "fleet.cue"))
	for _, tag := range []string{
		"project=" + p.project, "region=" + p.region, "prefix=" + p.site.prefix, "account=" + p.site.account(),
		"release=" + rel.version, fmt.Sprint("check=", rel.checked),
	} {
		args = append(args, "--tag", tag)
	}
	cmd := exec.CommandContext(p.ctx, rel.run.binary, args...)
	cmd.Env = append(os.Environ(), "RUNCUE_ENDPOINT="+rel.run.options.Endpoint, "GITHUB_SHA=", "CI_COMMIT_SHA=", "COMMIT_SHA=")
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = callTimeout
	out, err := cmd.CombinedOutput()
	if err != nil {
		p.fail(fmt.Errorf("runcue %s: %w\n%s", args[0], err, out))
	}
	return string(out)
}

// serving requires that one revision has all the traffic and that there is no tag, and returns that revision.
func serving(p *probe) string {
	s := ready(p, p.service)
	only := first(s.GetTrafficStatuses())
	p.require(len(s.GetTrafficStatuses()) == 1 && only.GetPercent() == 100 && only.GetTag() == "", "the traffic is %v", s.GetTrafficStatuses())
	if only.GetRevision() == "" {
		return path.Base(s.GetLatestReadyRevision())
	}
	return only.GetRevision()
}

func (rel *release) url(p *probe) string {
	return fmt.Sprintf("https://%s-%s.%s.run.app", rel.fleet.service.id, p.site.number, p.region)
}

func (rel *release) create(p *probe) string {
	for _, r := range rel.fleet.all() {
		p.check(rel.run.ledger.claim(p.ctx, r))
	}
	_, noToken := check.New(p.runcue.Conn()).Token(p.ctx, rel.url(p))
	rel.checked = noToken == nil
	rel.runcue(p, "apply", "--yes")
	rel.stable = serving(p)
	urls := p.service().GetUrls()
	p.require(slices.Contains(urls, rel.url(p)), "the service's URLs are %v, and lack %s", urls, rel.url(p))
	return "the service is ready, at the URL that was predicted"
}

// executions lists the executions of the migration job.
func (rel *release) executions(p *probe) []*runpb.Execution {
	var all []*runpb.Execution
	for x, err := range p.executions.ListExecutions(p.ctx, &runpb.ListExecutionsRequest{Parent: rel.fleet.job.name()}).All() {
		p.check(err)
		all = append(all, x)
	}
	return all
}

func (rel *release) migration(p *probe) string {
	all := rel.executions(p)
	p.require(len(all) == 1, "the migration has %d executions", len(all))
	x := first(all)
	p.require(completionOf(x).GetState() == succeeded, "the migration has not succeeded: %v", completionOf(x))
	s, err := p.services.GetService(p.ctx, &runpb.GetServiceRequest{Name: rel.fleet.service.name()})
	p.check(err)
	p.require(!s.GetCreateTime().AsTime().Before(x.GetCompletionTime().AsTime()), "the service was created before the migration had ended")
	return "it ran once, before the service was created"
}

func (rel *release) schedule(p *probe) string {
	schedule := p.schedule()
	p.require(schedule.GetState() == schedulerpb.Job_ENABLED, "the schedule is %s", schedule.GetState())
	uri := schedule.GetHttpTarget().GetUri()
	p.require(uri == rel.url(p)+"/", "the schedule calls %s", uri)
	policy, err := p.restServices.GetIamPolicy(p.ctx, &iampb.GetIamPolicyRequest{Resource: rel.fleet.service.name()})
	p.check(err)
	only := first(policy.GetBindings())
	isExpected := only.GetRole() == "roles/run.invoker" && slices.Equal(only.GetMembers(), []string{"serviceAccount:" + p.site.account()})
	p.require(len(policy.GetBindings()) == 1 && isExpected, "the service's policy is %v", policy.GetBindings())
	return "it is enabled, and only its account may call the service"
}

func (rel *release) emptyPlan(p *probe) string {
	rel.runcue(p, "plan", "--detailed-exitcode")
	return "what the server filled in shows as no change"
}

func (rel *release) canary(p *probe) string {
	rel.version = "2"
	out := rel.runcue(p, "apply", "--yes")
	p.require(strings.Contains(out, "holding at 50%"), "runcue took no step:\n%s", out)
	p.require(serving(p) != rel.stable, "the first revision still serves")
	p.require(len(rel.executions(p)) == 1, "the migration ran again")
	if !rel.checked {
		return "held at 50% and promoted, with no check, since the credentials give no ID token"
	}
	p.require(strings.Contains(out, "checking /"), "runcue made no check:\n%s", out)
	return "checked, held at 50% and promoted"
}

func (rel *release) rollback(p *probe) string {
	rel.runcue(p, "rollback", "--yes", "api")
	now := serving(p)
	p.require(now == rel.stable, "%s serves, and not %s", now, rel.stable)
	return "the first revision serves again"
}

func (rel *release) destroy(p *probe) string {
	rel.runcue(p, "destroy", "--confirm", p.project+"/"+p.site.prefix)
	for _, r := range rel.fleet.all() {
		err := r.kind.get(p.ctx, p.clients, r.name())
		p.require(isNotFound(err), "a read of the %s %s", r.kind.noun, outcomeOf(err))
	}
	return "the service, the job and the schedule are gone"
}
