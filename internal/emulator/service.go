package emulator

import (
	"regexp"
	"slices"

	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

// nonceLabel is the template label that gcloud changes to get a new revision.
const nonceLabel = "client.knative.dev/nonce"

var services = &kind{
	noun:       "Service",
	collection: "services",
	field:      "service",
	idForm:     regexp.MustCompile(`^[a-z]([a-z0-9-]{0,47}[a-z0-9])?$`),
	idRule:     "only lowercase, digits, and hyphens; must begin with letter, and cannot end with hyphen; must be less than 50 characters.",
	newController: func(e *Emulator, r *resource) controller {
		return &service{revisioned: revisioned{e, r}, status: &runpb.Service{}}
	},
}

func serviceMethods() []*method {
	lifecycle := services.lifecycleMethods(handlers{
		get:    locked(getResource[*runpb.GetServiceRequest]),
		list:   locked((*Emulator).listServices),
		create: locked((*Emulator).createService),
		update: locked((*Emulator).updateService),
		delete: locked(deleteResource[*runpb.DeleteServiceRequest]),
	})
	return slices.Concat(lifecycle, services.policyMethods(), services.revisionMethods())
}

func (e *Emulator) listServices(call *Call, request *runpb.ListServicesRequest) (*runpb.ListServicesResponse, error) {
	page, token, err := list[*runpb.Service](e, services, call, request)
	if err != nil {
		return nil, err
	}
	unreachable := e.unreachable(parseAddress(request.GetParent()))
	return &runpb.ListServicesResponse{Services: page, NextPageToken: token, Unreachable: unreachable}, nil
}

func (e *Emulator) createService(call *Call, request *runpb.CreateServiceRequest) (*longrunningpb.Operation, error) {
	return e.create(services, request.GetServiceId(), write{call: call, sent: request.GetService(), validateOnly: request.GetValidateOnly()})
}

func (e *Emulator) updateService(call *Call, request *runpb.UpdateServiceRequest) (*longrunningpb.Operation, error) {
	return e.update(services, write{
		call:             call,
		sent:             request.GetService(),
		mask:             request.GetUpdateMask().GetPaths(),
		forceNewRevision: request.GetForceNewRevision(),
		allowMissing:     request.GetAllowMissing(),
		validateOnly:     request.GetValidateOnly(),
	})
}

// A service is the controller of one service.
type service struct {
	revisioned
	status *runpb.Service // conditions, latest revisions, traffic and URLs, as of the last rollout
	routes []route
	// lateTags holds the tags that have moved and have not been requested since. It is used only with the LateTagURL switch.
	lateTags map[string]bool
}

// stored returns the spec, which is nil until the first write is stored.
func (s *service) stored() *runpb.Service {
	spec, _ := s.resource.spec.(*runpb.Service)
	return spec
}

func (s *service) prepare(w write) error {
	config, spec := &s.emulator.config, w.spec.(*runpb.Service)
	storedMax := s.stored().GetScaling().GetMaxInstanceCount()
	if config.has(OmittedMaxKept) && len(w.mask) == 0 && spec.GetScaling() == nil && storedMax != 0 {
		spec.Scaling = &runpb.ServiceScaling{MaxInstanceCount: storedMax}
	}
	if err := s.fillAndValidate(spec); err != nil {
		return err
	}
	s.addForceNonce(w, &spec.Template.Labels)
	changesIAMCheck := spec.GetInvokerIamDisabled() != s.stored().GetInvokerIamDisabled()
	if changesIAMCheck && s.emulator.denied(w.call, s.resource.kind.permission("setIamPolicy")) {
		return status.Error(codes.PermissionDenied, "Changes to invoker_iam_disabled require run.services.setIamPolicy permissions.")
	}
	return s.emulator.checkActAs(w.call, spec.GetTemplate())
}

// fillAndValidate fills in the defaults and validates the service. Some checks run before the defaults are
// filled in, and the rest after.
func (s *service) fillAndValidate(spec *runpb.Service) error {
	config, sentStage := &s.emulator.config, spec.GetLaunchStage()
	if !config.SkipValidation {
		if err := validateSentService(config, spec); err != nil {
			return err
		}
	}
	defaults{config: config, address: s.resource.address, creating: s.stored() == nil}.service(spec)
	if config.SkipValidation {
		return nil
	}
	return validateService(s.resource.address.id, sentStage, spec)
}

func (s *service) render(m message) {
	config, view := &s.emulator.config, m.(*runpb.Service)
	proto.Merge(view, s.status)
	if view.GetObservedGeneration() == 0 {
		// The ingress field reports the observed value, and no generation has been observed yet.
		view.Ingress = runpb.IngressTraffic_INGRESS_TRAFFIC_UNSPECIFIED
		if config.has(EarlyURLs) && !view.GetDefaultUriDisabled() {
			view.Urls = []string{s.url()}
		}
	}
	if config.has(HiddenNonce) {
		delete(view.GetTemplate().GetLabels(), nonceLabel)
	}
}
