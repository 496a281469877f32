package emulator

import (
	"cmp"
	"slices"
	"time"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/proto"
)

// nonceLabel is the template label that gcloud changes to get a new revision.
const nonceLabel = "client.knative.dev/nonce"

// A service is all that is stored about one service.
type service struct {
	resource
	spec      *runpb.Service // the writable fields, with defaults; replaced, never changed
	status    *runpb.Service // the fields that the server sets
	view      *runpb.Service // both, as a client sees them; replaced, never changed
	revisions []*revision    // oldest first
	policy    *iampb.Policy

	waiting []*operation // the operations that end with the rollout in progress
	timer   *time.Timer  // ends that rollout
	failure *failure     // of the last rollout that ended
}

// render gives a service as a client sees it.
func (e *Emulator) render(spec, status *runpb.Service) *runpb.Service {
	view := proto.CloneOf(spec)
	proto.Merge(view, status)
	if view.GetObservedGeneration() == 0 {
		// Ingress reports what has been observed, and nothing has.
		view.Ingress = runpb.IngressTraffic_INGRESS_TRAFFIC_UNSPECIFIED
	}
	if e.config.has(HiddenNonce) {
		delete(view.GetTemplate().GetLabels(), nonceLabel)
	}
	return view
}

func (s *service) stopTimer() {
	if s.timer != nil {
		s.timer.Stop()
		s.timer = nil
	}
}

func (s *service) findRevision(id string) *revision {
	i := slices.IndexFunc(s.revisions, func(r *revision) bool { return r.id == id })
	if i < 0 {
		return nil
	}
	return s.revisions[i]
}

// find gives the service that a resource name lies under.
func (e *Emulator) find(name string) (*service, error) {
	r := parseResource(name)
	s := e.services[r.serviceName()]
	if s == nil {
		return nil, errNotFound("SERVICE", r.service, r)
	}
	return s, nil
}

func (e *Emulator) getService(_ *Call, request *runpb.GetServiceRequest) (*runpb.Service, error) {
	s, err := e.find(request.GetName())
	if err != nil {
		return nil, err
	}
	return s.view, nil
}

func (e *Emulator) listServices(call *Call, request *runpb.ListServicesRequest) (*runpb.ListServicesResponse, error) {
	parent := parseResource(request.GetParent())
	everywhere := parent.region == "-" && !e.config.has(NoWildcardLocation)
	if !everywhere && !regionForm.MatchString(parent.region) {
		return nil, errUnsupportedRegion(parent.region)
	}
	listed := func(r resource) bool {
		if everywhere {
			return r.project == parent.project && !e.broken(UnreachableRegion, r.region) && !e.broken(RegionOutage, r.region)
		}
		return r.project == parent.project && r.region == parent.region
	}
	var all []*runpb.Service
	for _, s := range e.services {
		if listed(s.resource) {
			all = append(all, s.view)
		}
	}
	if request.GetShowDeleted() {
		for _, view := range e.deleted {
			if listed(parseResource(view.GetName())) {
				all = append(all, view)
			}
		}
	}
	page, token, err := pageOf(&e.config, call, request, all, func(s *runpb.Service) string { return s.GetName() + " " + s.GetUid() })
	response := &runpb.ListServicesResponse{Services: page, NextPageToken: token}
	if everywhere {
		response.Unreachable = e.unreachable(parent.project)
	}
	return response, err
}

// unreachable names the regions that a list of all locations leaves out.
func (e *Emulator) unreachable(project string) []string {
	var names []string
	for p := range e.problems {
		if p.problem != UnreachableRegion && p.problem != RegionOutage {
			continue
		}
		name := cmp.Or(p.target, "-")
		if e.config.has(UnreachableFullNames) {
			name = resource{project: project, region: name}.location()
		}
		names = append(names, name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
