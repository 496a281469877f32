package conformance

import (
	"context"
	"path"
	"slices"
	"time"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/run/apiv2/runpb"
	"cloud.google.com/go/scheduler/apiv1/schedulerpb"
	"github.com/googleapis/gax-go/v2"
	"google.golang.org/grpc/codes"
)

// longestGrant is how long a new grant may take to be enforced.
const longestGrant = 4 * time.Minute

type policyClient interface {
	GetIamPolicy(context.Context, *iampb.GetIamPolicyRequest, ...gax.CallOption) (*iampb.Policy, error)
	SetIamPolicy(context.Context, *iampb.SetIamPolicyRequest, ...gax.CallOption) (*iampb.Policy, error)
}

// tryGrant adds a binding to a policy, and returns the policy as it was stored.
func (p *probe) tryGrant(client policyClient, name, role, member string) (*iampb.Policy, error) {
	policy, err := client.GetIamPolicy(p.ctx, &iampb.GetIamPolicyRequest{Resource: name})
	if err != nil {
		return nil, err
	}
	policy.Bindings = append(policy.Bindings, &iampb.Binding{Role: role, Members: []string{member}})
	return client.SetIamPolicy(p.ctx, &iampb.SetIamPolicyRequest{Resource: name, Policy: policy})
}

// grant gives the default account a role on the probe's service, job or pool, and reports whether the policy then has it.
// It falls back on REST, because whether gRPC works is the subject of another question.
func (p *probe) grant(role string) bool {
	overGRPC := map[*kind]policyClient{aService: p.services, aJob: p.jobs, aPool: p.pools}[p.kind]
	overREST := map[*kind]policyClient{aService: p.restServices, aJob: p.restJobs, aPool: p.restPools}[p.kind]
	member := "serviceAccount:" + p.site.account()
	policy, err := p.tryGrant(overGRPC, p.name(), role, member)
	if err != nil {
		policy, err = p.tryGrant(overREST, p.name(), role, member)
	}
	p.check(err)
	return slices.ContainsFunc(policy.GetBindings(), func(b *iampb.Binding) bool {
		return b.GetRole() == role && slices.Contains(b.GetMembers(), member)
	})
}

func grantViewer(p *probe) answer {
	if !p.grant("roles/run.viewer") {
		return neither("roles/run.viewer was accepted, but is not in the %s's policy", p.kind.noun)
	}
	return off("roles/run.viewer was granted on a %s", p.kind.noun)
}

func checkRoleOnService(p *probe) answer {
	p.createService(hello("1"))
	return grantViewer(p)
}

func checkRoleOnJob(p *probe) answer {
	p.startJob(sampleJob())
	ready(p, p.job)
	return grantViewer(p)
}

func checkRoleOnPool(p *probe) answer {
	p.createStoppedPool()
	return grantViewer(p)
}

// checkScheduleOverrides runs a job from a schedule, first without overrides and then with them. The first run shows that
// the invoker's role is in force, so a refusal of the second can only be for its overrides.
func checkScheduleOverrides(p *probe) answer {
	const overrides = `{"overrides": {"containerOverrides": [{"args": ["overridden"], "env": [{"name": "OVERRIDDEN", "value": "yes"}]}]}}`
	p.startJob(sampleJob())
	ready(p, p.job)
	p.grant("roles/run.invoker")
	p.check(p.tryCreateSchedule(runningJob(p, "")))
	if !p.forceUntilAccepted() {
		return neither("roles/run.invoker did not let a schedule run the job in %v", longestGrant)
	}

	p.check(errorOf(p.schedules.UpdateJob(p.ctx, &schedulerpb.UpdateJobRequest{Job: runningJob(p, overrides)})))
	acceptedEarly := p.force()
	if !acceptedEarly {
		p.grant("roles/run.jobsExecutorWithOverrides")
		if !p.forceUntilAccepted() {
			return neither("roles/run.jobsExecutorWithOverrides did not let a schedule send overrides in %v", longestGrant)
		}
	}
	switch container := p.latestContainer(); {
	case !slices.Equal(container.GetArgs(), []string{"overridden"}) || first(container.GetEnv()).GetName() != "OVERRIDDEN":
		return neither("the execution has the arguments %q and the variables %v", container.GetArgs(), container.GetEnv())
	case acceptedEarly:
		return inconclusive("the overrides took effect without a role for them; the account may have one on the project")
	}
	return off("the overrides were refused to an invoker, and took effect with roles/run.jobsExecutorWithOverrides")
}

// runningJob returns a yearly schedule that posts the body to run the probe's job.
func runningJob(p *probe, body string) *schedulerpb.Job {
	s := yearly(p)
	target := s.GetHttpTarget()
	target.Uri, target.Body = "https://run.googleapis.com/v2/"+p.name()+":run", []byte(body)
	target.Headers = map[string]string{"Content-Type": "application/json"}
	target.AuthorizationHeader = &schedulerpb.HttpTarget_OauthToken{OauthToken: &schedulerpb.OAuthToken{ServiceAccountEmail: p.site.account()}}
	return s
}

// force makes one attempt of the schedule. It returns true if that made an execution, and false if permission was denied.
// Any other result fails the probe.
func (p *probe) force() bool {
	executions, attempted := p.job().GetExecutionCount(), p.schedule().GetLastAttemptTime().AsTime()
	hasRun := func() bool { return p.job().GetExecutionCount() > executions }
	p.check(errorOf(p.schedules.RunJob(p.ctx, &schedulerpb.RunJobRequest{Name: p.name()})))
	var refusal codes.Code
	p.awaitFor(time.Minute, func() bool {
		if s := p.schedule(); s.GetLastAttemptTime().AsTime().After(attempted) {
			refusal = codes.Code(max(0, s.GetStatus().GetCode()))
		}
		return refusal != codes.OK || hasRun()
	})
	if refusal != codes.OK {
		p.sleep(grace) // The status may still be that of the attempt before.
	}
	if hasRun() {
		return true
	}
	p.require(refusal == codes.PermissionDenied, "an attempt made no execution, and the schedule's status is %s", refusal)
	return false
}

// forceUntilAccepted repeats force while a grant takes effect.
func (p *probe) forceUntilAccepted() bool {
	var accepted bool
	p.awaitFor(longestGrant, func() bool {
		accepted = p.force()
		return accepted
	})
	return accepted
}

// latestContainer returns the container of the job's newest execution.
func (p *probe) latestContainer() *runpb.Container {
	name := p.name() + "/executions/" + path.Base(p.job().GetLatestCreatedExecution().GetName())
	x, err := p.executions.GetExecution(p.ctx, &runpb.GetExecutionRequest{Name: name})
	p.check(err)
	return first(x.GetTemplate().GetContainers())
}
