package emulator

import (
	"slices"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/proto"
)

// directAccount is the account recorded for writes made through Go methods such as Put.
const directAccount = "someone@example.com"

// Names returns the full resource names of all services, sorted.
func (e *Emulator) Names() []string { return e.namesOf(services) }

// JobNames returns the full resource names of all jobs, sorted.
func (e *Emulator) JobNames() []string { return e.namesOf(jobs) }

// PoolNames returns the full resource names of all worker pools, sorted.
func (e *Emulator) PoolNames() []string { return e.namesOf(pools) }

func (e *Emulator) namesOf(k *kind) []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	var names []string
	for name, r := range e.resources {
		if r.kind == k {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Service returns a copy of the service with that full resource name, or nil.
func (e *Emulator) Service(name string) *runpb.Service { return copyOf[*runpb.Service](e, name) }

// Job returns a copy of the job with that full resource name, or nil.
func (e *Emulator) Job(name string) *runpb.Job { return copyOf[*runpb.Job](e, name) }

// Pool returns a copy of the worker pool with the given full name, or nil. Unlike the API, it fills in the revision
// name in the status of a LATEST split, so that tests can see which revision is running.
func (e *Emulator) Pool(name string) *runpb.WorkerPool {
	e.mu.Lock()
	defer e.mu.Unlock()
	r := e.resources[name]
	if r == nil || r.kind != pools {
		return nil
	}
	view := proto.CloneOf(r.view.(*runpb.WorkerPool))
	view.InstanceSplitStatuses = proto.CloneOf(r.controller.(*pool).status).GetInstanceSplitStatuses()
	return view
}

func copyOf[M message](e *Emulator, name string) M {
	e.mu.Lock()
	defer e.mu.Unlock()
	var view M
	if r := e.resources[name]; r != nil {
		view, _ = r.view.(M)
	}
	return proto.CloneOf(view)
}

// Revisions returns copies of the revisions of a service or worker pool, oldest first.
func (e *Emulator) Revisions(name string) []*runpb.Revision {
	e.mu.Lock()
	defer e.mu.Unlock()
	var revisions []*runpb.Revision
	if r := e.resources[name]; r != nil {
		for _, rev := range r.revisions {
			revisions = append(revisions, proto.CloneOf(r.renderRevision(rev)))
		}
	}
	return revisions
}

// Policy returns a copy of the IAM policy of a service, job, worker pool, subscription or topic.
func (e *Emulator) Policy(name string) *iampb.Policy {
	e.mu.Lock()
	defer e.mu.Unlock()
	return proto.CloneOf(e.policyOf(name))
}

// EnforcedPolicies returns copies of the policies that a request may currently be checked against. Policies replaced
// within the last Config.IAMDelay come first, oldest first. The stored policy comes last.
func (e *Emulator) EnforcedPolicies(name string) []*iampb.Policy {
	e.mu.Lock()
	defer e.mu.Unlock()
	policies := e.enforcedPolicies(name)
	for i, policy := range policies {
		policies[i] = proto.CloneOf(policy)
	}
	return policies
}

// Put creates or replaces a service, like an update without a mask from another client. The rollout takes the configured time.
func (e *Emulator) Put(service *runpb.Service) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	call := &Call{Method: "UpdateService", Resource: service.GetName(), outsider: directAccount}
	_, err := e.updateService(call, &runpb.UpdateServiceRequest{Service: service, AllowMissing: true})
	return err
}

// PutJob is like Put, for a job. A new execution token starts an execution.
func (e *Emulator) PutJob(job *runpb.Job) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	call := &Call{Method: "UpdateJob", Resource: job.GetName(), outsider: directAccount}
	_, err := e.updateJob(call, &runpb.UpdateJobRequest{Job: job, AllowMissing: true})
	return err
}

// PutPool is like Put, for a worker pool.
func (e *Emulator) PutPool(pool *runpb.WorkerPool) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	call := &Call{Method: "UpdateWorkerPool", Resource: pool.GetName(), outsider: directAccount}
	_, err := e.updatePool(call, &runpb.UpdateWorkerPoolRequest{WorkerPool: pool, AllowMissing: true})
	return err
}

// kindOf returns the kind that a full resource name belongs to.
func kindOf(name string) *kind {
	switch parseAddress(name).collection {
	case jobs.collection:
		return jobs
	case pools.collection:
		return pools
	}
	return services
}

// PutPolicy replaces the IAM policy of a service, job, worker pool, subscription or topic, as another client would.
func (e *Emulator) PutPolicy(name string, policy *iampb.Policy) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	call := &Call{Resource: name, kind: kindOf(name), outsider: directAccount}
	set := e.setPolicy
	if isPubSubName(name) {
		set = e.setPubSubPolicy
	}
	_, err := set(call, &iampb.SetIamPolicyRequest{Resource: name, Policy: policy})
	return err
}

// Delete deletes a service, job or worker pool, as another client would. Use [Emulator.DeleteSchedule] for a schedule,
// because a schedule can have the same full name as a job.
func (e *Emulator) Delete(name string) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	_, err := e.delete(kindOf(name), &runpb.DeleteServiceRequest{Name: name})
	return err
}

// FinishRollouts immediately completes all rollouts and executions in progress.
func (e *Emulator) FinishRollouts() {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, r := range e.resources {
		if r.timer != nil {
			e.endRollout(r)
		}
	}
	for _, x := range e.runningExecutions() {
		x.complete()
		x.job.reconcile()
	}
}
