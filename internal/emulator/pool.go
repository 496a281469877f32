package emulator

import (
	"cmp"
	"slices"

	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"
)

var pools = &kind{
	noun:       "WorkerPool",
	collection: "workerPools",
	field:      "worker_pool",
	idForm:     services.idForm,
	idRule:     services.idRule,
	regional:   true,
	newController: func(e *Emulator, r *resource) controller {
		return &pool{revisioned: revisioned{e, r}, status: &runpb.WorkerPool{}}
	},
}

func poolMethods() []*method {
	lifecycle := pools.lifecycleMethods(handlers{
		get:    locked(getResource[*runpb.GetWorkerPoolRequest]),
		list:   locked((*Emulator).listPools),
		create: locked((*Emulator).createPool),
		update: locked((*Emulator).updatePool),
		delete: locked(deleteResource[*runpb.DeleteWorkerPoolRequest]),
	})
	return slices.Concat(lifecycle, pools.policyMethods(), pools.revisionMethods())
}

func (e *Emulator) listPools(call *Call, request *runpb.ListWorkerPoolsRequest) (*runpb.ListWorkerPoolsResponse, error) {
	page, token, err := list[*runpb.WorkerPool](e, pools, call, request)
	if err != nil {
		return nil, err
	}
	return &runpb.ListWorkerPoolsResponse{WorkerPools: page, NextPageToken: token}, nil
}

func (e *Emulator) createPool(call *Call, request *runpb.CreateWorkerPoolRequest) (*longrunningpb.Operation, error) {
	w := write{call: call, sent: request.GetWorkerPool(), validateOnly: request.GetValidateOnly()}
	return e.create(pools, request.GetWorkerPoolId(), w)
}

func (e *Emulator) updatePool(call *Call, request *runpb.UpdateWorkerPoolRequest) (*longrunningpb.Operation, error) {
	return e.update(pools, write{
		call:             call,
		sent:             request.GetWorkerPool(),
		mask:             request.GetUpdateMask().GetPaths(),
		forceNewRevision: request.GetForceNewRevision(),
		allowMissing:     request.GetAllowMissing(),
		validateOnly:     request.GetValidateOnly(),
	})
}

// A pool is the controller of one worker pool.
type pool struct {
	revisioned
	status *runpb.WorkerPool // the latest revisions and splits, as of the last rollout
}

// stored returns the spec, which is nil until the first write is stored.
func (p *pool) stored() *runpb.WorkerPool {
	spec, _ := p.resource.spec.(*runpb.WorkerPool)
	return spec
}

func (p *pool) prepare(w write) error {
	e, spec, sentStage := p.emulator, w.spec.(*runpb.WorkerPool), w.spec.GetLaunchStage()
	if e.config.has(OmittedCountKept) && len(w.mask) == 0 {
		fill(&spec.Scaling, proto.CloneOf(p.stored().GetScaling()))
	}
	var v violations
	v.sentWorkload(&e.config, "template", spec.GetTemplate())
	defaults{config: &e.config, address: p.resource.address}.pool(spec)
	v.pool(p.resource.address.id, sentStage, spec)
	if err := v.err(); err != nil && !e.config.SkipValidation {
		return err
	}
	p.addForceNonce(w, &spec.Template.Labels)
	return e.checkActAs(w.call, spec.GetTemplate())
}

// settle checks the new revisions, and moves the instances if it can. A pool
// has no health check, so a container that crashes does not fail its rollout.
func (p *pool) settle(now *timestamppb.Timestamp) *failure {
	r := p.resource
	latest := r.latestRevision()
	latestIsNew := latest.settled == nil
	for _, rev := range r.revisions {
		if rev.settled == nil {
			p.start(rev, now)
		}
		if rev.failure == nil {
			p.status.LatestReadyRevision = r.revisionName(rev)
		}
	}
	p.status.LatestCreatedRevision = r.revisionName(latest)
	if latestIsNew && latest.failure != nil {
		return latest.failure
	}
	splitFailure := p.moveInstances()
	if p.emulator.config.has(TrafficClearsFailure) {
		return splitFailure
	}
	return cmp.Or(splitFailure, latest.failure)
}

func (p *pool) start(rev *revision, now *timestamppb.Timestamp) {
	rev.settled = now
	rev.failure = p.emulator.checkWorkload(p.resource.address.project, rev.template)
	if rev.failure == nil && slices.ContainsFunc(rev.template.GetContainers(), p.emulator.crashes) {
		p.emulator.logCrash(p.resource, rev.id)
	}
}

// moveInstances updates the split statuses to match the spec. It returns a failure if a split's revision
// is missing or has failed.
func (p *pool) moveInstances() *failure {
	var statuses []*runpb.InstanceSplitStatus
	for _, split := range p.stored().GetInstanceSplits() {
		rev := p.resource.latestRevision()
		if split.GetType() == splitToRevision {
			rev = p.resource.findRevision(split.GetRevision())
		}
		if f := checkTarget(rev, split.GetRevision()); f != nil {
			return f
		}
		statuses = append(statuses, &runpb.InstanceSplitStatus{Type: split.GetType(), Revision: rev.id, Percent: split.GetPercent()})
	}
	p.status.InstanceSplitStatuses = statuses
	return nil
}

func (p *pool) render(m message) {
	view := m.(*runpb.WorkerPool)
	proto.Merge(view, p.status)
	for _, status := range view.GetInstanceSplitStatuses() {
		if status.GetType() == splitToLatest {
			status.Revision = ""
		}
	}
	if p.emulator.config.has(HiddenNonce) {
		delete(view.GetTemplate().GetLabels(), nonceLabel)
	}
}
