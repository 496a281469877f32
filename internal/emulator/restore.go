package emulator

import (
	"fmt"
	"path"
	"slices"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// Restore loads a service, its revisions and its policy from recorded API responses. It keeps their etags, generation
// and timestamps. The service and all its revisions must have been ready.
func (e *Emulator) Restore(view *runpb.Service, revisions []*runpb.Revision, policy *iampb.Policy) error {
	if !succeeded(view.GetTerminalCondition()) || len(revisions) == 0 {
		return fmt.Errorf("cannot restore %s: it is not ready, or has no revision", view.GetName())
	}
	r := e.restoredService(proto.CloneOf(view))
	r.policy = proto.CloneOf(policy)
	for _, recorded := range revisions {
		rev, err := restoredRevision(recorded)
		if err != nil {
			return err
		}
		r.revisions = append(r.revisions, rev)
	}
	slices.SortFunc(r.revisions, func(a, b *revision) int { return a.created.AsTime().Compare(b.created.AsTime()) })

	e.mu.Lock()
	defer e.mu.Unlock()
	if e.resources[view.GetName()] != nil {
		return fmt.Errorf("cannot restore %s: it exists", view.GetName())
	}
	s := r.controller.(*service)
	if f := s.checkRoutes(); f != nil {
		return fmt.Errorf("cannot restore %s: %s", view.GetName(), f.message)
	}
	s.moveRoutes()
	s.indexURLs()
	e.resources[view.GetName()] = r
	return nil
}

// RestoreJob is Restore for a job. The job must have been ready, and its latest execution, if it has one, must have succeeded.
func (e *Emulator) RestoreJob(view *runpb.Job, policy *iampb.Policy) error {
	latest := view.GetLatestCreatedExecution()
	hasRun := latest.GetName() != ""
	if !succeeded(view.GetTerminalCondition()) || hasRun && latest.GetCompletionStatus() != runpb.ExecutionReference_EXECUTION_SUCCEEDED {
		return fmt.Errorf("cannot restore %s: it is not ready, or its latest execution has not succeeded", view.GetName())
	}
	r := restoredResource(jobs, proto.CloneOf(view))
	j := &job{emulator: e, resource: r}
	r.controller, r.policy = j, proto.CloneOf(policy)
	if hasRun {
		j.executions = []*execution{{
			job: j, id: latest.GetName(), creator: view.GetLastModifier(), template: j.stored().GetTemplate(), state: latest.GetCompletionStatus(),
			created: latest.GetCreateTime(), started: latest.GetCreateTime(), finished: latest.GetCompletionTime(),
		}}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.resources[view.GetName()] != nil {
		return fmt.Errorf("cannot restore %s: it exists", view.GetName())
	}
	for _, x := range j.executions {
		x.pulled = e.pull(x.template.GetTemplate())
	}
	e.resources[view.GetName()] = r
	return nil
}

// A recordedView is a recorded API response for a resource of any kind.
type recordedView interface {
	message
	GetUid() string
	GetEtag() string
	GetCreator() string
	GetLastModifier() string
	GetGeneration() int64
	GetObservedGeneration() int64
	GetCreateTime() *timestamppb.Timestamp
	GetUpdateTime() *timestamppb.Timestamp
	GetTerminalCondition() *runpb.Condition
}

// restoredResource splits a view into the spec and the metadata that the emulator stores. The caller must set the controller.
func restoredResource(k *kind, view recordedView) *resource {
	r := &resource{kind: k, address: parseAddress(view.GetName()), spec: proto.CloneOf(view), view: view}
	keepWritable(r.spec)
	r.metadata = resourceMetadata{
		uid: view.GetUid(), etag: view.GetEtag(),
		creator: view.GetCreator(), lastModifier: view.GetLastModifier(),
		generation: view.GetGeneration(), observedGeneration: view.GetObservedGeneration(),
		created: view.GetCreateTime(), updated: view.GetUpdateTime(),
		terminalCondition: view.GetTerminalCondition(),
	}
	return r
}

func (e *Emulator) restoredService(view *runpb.Service) *resource {
	r := restoredResource(services, view)
	r.controller = &service{revisioned: revisioned{e, r}, status: &runpb.Service{
		Conditions:            view.GetConditions(),
		LatestCreatedRevision: view.GetLatestCreatedRevision(),
		LatestReadyRevision:   view.GetLatestReadyRevision(),
		TrafficStatuses:       view.GetTrafficStatuses(),
		Uri:                   view.GetUri(),
		Urls:                  view.GetUrls(),
	}}
	return r
}

func restoredRevision(view *runpb.Revision) (*revision, error) {
	if len(view.GetConditions()) == 0 || !succeeded(view.GetConditions()[0]) {
		return nil, fmt.Errorf("cannot restore %s: it is not ready", view.GetName())
	}
	ready := view.GetConditions()[0]
	rev := &revision{
		id:       path.Base(view.GetName()),
		template: &runpb.RevisionTemplate{},
		creator:  view.GetCreator(),
		created:  view.GetCreateTime(),
		settled:  ready.GetLastTransitionTime(),
		retired:  ready.GetRevisionReason() == runpb.Condition_RETIRED,
	}
	copyByName(rev.template, view)
	for _, c := range view.GetContainers() {
		rev.pulled = append(rev.pulled, c.GetImage())
	}
	return rev, nil
}

func succeeded(c *runpb.Condition) bool { return c.GetState() == runpb.Condition_CONDITION_SUCCEEDED }
