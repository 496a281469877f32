package emulator

import (
	"fmt"
	"path"
	"slices"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/proto"
)

// Restore puts back a service, its revisions and its policy as the API gave them earlier, with
// the same etags, generation and times. The service and all its revisions must have been ready.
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
	e.resources[view.GetName()] = r
	return nil
}

// restoredService takes a view apart into what the emulator stores.
func (e *Emulator) restoredService(view *runpb.Service) *resource {
	r := &resource{kind: services, address: parseAddress(view.GetName()), spec: proto.CloneOf(view), view: view}
	keepWritable(r.spec)
	r.metadata = resourceMetadata{
		uid: view.GetUid(), etag: view.GetEtag(),
		creator: view.GetCreator(), lastModifier: view.GetLastModifier(),
		generation: view.GetGeneration(), observedGeneration: view.GetObservedGeneration(),
		created: view.GetCreateTime(), updated: view.GetUpdateTime(),
		terminalCondition: view.GetTerminalCondition(),
	}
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
