package emulator

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// A write is a create or an update, once its mask has been applied.
type write struct {
	call         *Call
	spec         *runpb.Service // what is to be stored; the write owns it
	etag         string         // to check, if any
	keepsName    bool           // the mask leaves the live template, and so its revision name
	force        bool
	validateOnly bool
}

func (e *Emulator) createService(call *Call, request *runpb.CreateServiceRequest) (*longrunningpb.Operation, error) {
	if request.GetService().GetName() != "" {
		return nil, errInvalid("service.name", "service.name must be empty on CreateServiceRequest.")
	}
	return e.create(request.GetServiceId(), write{call: call, spec: proto.CloneOf(request.GetService()), validateOnly: request.GetValidateOnly()})
}

func (e *Emulator) create(id string, w write) (*longrunningpb.Operation, error) {
	if e.services[w.call.Resource] != nil {
		return nil, status.Errorf(codes.AlreadyExists, "Resource '%s' already exists.", id)
	}
	r := parseResource(w.call.Resource)
	if !regionForm.MatchString(r.region) {
		return nil, errUnsupportedRegion(r.region)
	}
	if !serviceIDForm.MatchString(id) {
		return nil, errInvalid("service_id", "only lowercase, digits, and hyphens; must begin with letter, and cannot end with hyphen; must be less than 50 characters.")
	}
	return e.store(&service{resource: r, status: &runpb.Service{Name: r.serviceName()}}, w)
}

func (e *Emulator) updateService(call *Call, request *runpb.UpdateServiceRequest) (*longrunningpb.Operation, error) {
	sent, mask := proto.CloneOf(request.GetService()), request.GetUpdateMask().GetPaths()
	w := write{call: call, spec: sent, force: request.GetForceNewRevision(), validateOnly: request.GetValidateOnly()}
	s, err := e.findWritable(call.Resource)
	switch {
	case err != nil && !request.GetAllowMissing():
		return nil, err
	case err != nil && e.denied(call, "run.services.create"):
		return nil, errDenied("run.services.create", call.Resource)
	case err != nil:
		return e.create(parseResource(call.Resource).service, w)
	}
	if e.checksEtag(mask) {
		w.etag = sent.GetEtag()
	}
	if len(mask) > 0 {
		w.spec = proto.CloneOf(s.spec)
		w.keepsName = !slices.ContainsFunc(mask, func(path string) bool { return strings.HasPrefix(path, "template") })
		if err := copyMasked(w.spec, sent, mask); err != nil {
			return nil, err
		}
	} else if kept := s.spec.GetScaling().GetMaxInstanceCount(); sent.GetScaling() == nil && kept != 0 && e.config.has(OmittedMaxKept) {
		sent.Scaling = &runpb.ServiceScaling{MaxInstanceCount: kept}
	}
	return e.store(s, w)
}

// checksEtag reports whether an update with the mask is refused for a stale
// etag. Only the mask "traffic,etag" has been seen to be.
func (e *Emulator) checksEtag(mask []string) bool {
	switch {
	case len(mask) == 0:
		return !e.config.has(UnmaskedEtagIgnored)
	case !slices.Contains(mask, "etag"):
		return false
	}
	return !e.config.has(MaskedEtagIgnored) || len(mask) == 2 && slices.Contains(mask, "traffic")
}

// store checks a write to a service, which is new if it has no spec, and starts its rollout.
func (e *Emulator) store(s *service, w write) (*longrunningpb.Operation, error) {
	if err := e.prepare(s, w); err != nil {
		return nil, err
	}
	newRevision := w.force || !proto.Equal(w.spec.GetTemplate(), s.spec.GetTemplate())
	if !newRevision && proto.Equal(w.spec, s.spec) {
		return e.changeNothing(s, w)
	}
	if err := e.checkConflicts(s, w, newRevision); err != nil {
		return nil, err
	}
	accepted := e.acceptedStatus(s, w)
	view := e.render(w.spec, accepted)
	op := e.newOperation(view)
	if w.validateOnly {
		return op.message()
	}
	s.spec, s.status, s.view = w.spec, accepted, view
	e.services[s.serviceName()], e.operations[op.name] = s, op
	if newRevision {
		s.addRevision(w.call.account())
	}
	// The answer shows the write as accepted, even if the rollout takes no time.
	defer e.startRollout(s, op)
	return op.message()
}

// prepare turns what was sent into what would be stored, if it is valid and allowed.
func (e *Emulator) prepare(s *service, w write) error {
	if w.spec.GetTemplate() == nil {
		return errInvalid("Violation in "+w.call.Method+"Request.service.template", "required field not present.")
	}
	clearOutputOnly(w.spec.ProtoReflect())
	w.spec.Name, w.spec.Etag = "", ""
	stage := w.spec.GetLaunchStage()
	if err := e.config.validateSent(w.spec); err != nil && !e.config.SkipValidation {
		return err
	}
	defaults{&e.config, s.resource, s.spec == nil}.apply(w.spec)
	if !e.config.SkipValidation {
		if err := validate(s.service, stage, w.spec); err != nil {
			return err
		}
	}
	template := w.spec.GetTemplate()
	if w.force && e.config.has(ForceLeavesMark) {
		if template.Labels == nil {
			template.Labels = map[string]string{}
		}
		template.Labels[nonceLabel] = fmt.Sprintf("forced%04d", len(s.revisions))
	}
	switch {
	case w.spec.GetInvokerIamDisabled() != s.spec.GetInvokerIamDisabled() && e.denied(w.call, setPolicyPermission):
		return status.Error(codes.PermissionDenied, "Changes to invoker_iam_disabled require run.services.setIamPolicy permissions.")
	case e.denied(w.call, "iam.serviceAccounts.actAs"):
		return status.Errorf(codes.PermissionDenied, "Permission 'iam.serviceaccounts.actAs' denied on service account %s (or it may not exist).", template.GetServiceAccount())
	}
	return nil
}

func (e *Emulator) checkConflicts(s *service, w write, newRevision bool) error {
	named := w.spec.GetTemplate().GetRevision()
	switch {
	case w.etag != "" && w.etag != s.status.GetEtag():
		return errStaleEtag(s.service, w.etag, s.status.GetEtag())
	case newRevision && s.findRevision(named) != nil,
		named != "" && w.keepsName && w.call.outsider == "" && e.config.has(MaskedRevisionConflict):
		return errRevisionExists(named)
	}
	return nil
}

// changeNothing answers a write that equals what is stored. It ends as the last rollout does.
func (e *Emulator) changeNothing(s *service, w write) (*longrunningpb.Operation, error) {
	op := e.newOperation(s.view)
	if w.validateOnly {
		return op.message()
	}
	e.operations[op.name] = op
	if s.status.GetReconciling() {
		s.waiting = append(s.waiting, op)
	} else {
		defer op.finish(s.view, s.failure.status())
	}
	return op.message()
}

// acceptedStatus is the status between a write and the end of its rollout: a
// new generation and etag, and otherwise what was last observed.
func (e *Emulator) acceptedStatus(s *service, w write) *runpb.Service {
	next, now := proto.CloneOf(s.status), timestamppb.New(e.tick())
	if s.spec == nil {
		next.Uid, next.CreateTime, next.Creator = uuid(fmt.Sprint(next.GetName(), len(e.deleted))), now, w.call.account()
		if e.config.has(EarlyURLs) && !w.spec.GetDefaultUriDisabled() {
			next.Urls = []string{s.url(e.config.projectNumber(s.project))}
		}
	}
	next.Generation++
	next.UpdateTime, next.LastModifier, next.Etag = now, w.call.account(), etagOf(next.GetName(), now)
	next.Reconciling = true
	next.TerminalCondition = &runpb.Condition{
		Type:               next.GetTerminalCondition().GetType(),
		State:              runpb.Condition_CONDITION_PENDING,
		LastTransitionTime: next.GetTerminalCondition().GetLastTransitionTime(),
	}
	return next
}

func (e *Emulator) deleteService(call *Call, request *runpb.DeleteServiceRequest) (*longrunningpb.Operation, error) {
	s, err := e.findWritable(call.Resource)
	if err != nil {
		return nil, err
	}
	if etag := request.GetEtag(); etag != "" && etag != s.status.GetEtag() {
		return nil, errStaleEtag(s.service, etag, s.status.GetEtag())
	}
	view, now := proto.CloneOf(s.view), e.tick()
	view.Generation++
	view.DeleteTime, view.ExpireTime = timestamppb.New(now), timestamppb.New(now.Add(30*24*time.Hour))
	op := e.newOperation(view)
	if request.GetValidateOnly() {
		return op.message()
	}
	s.stopTimer()
	s.finishWaiting(status.Convert(errNotFound("SERVICE", s.service, s.resource)))
	e.operations[op.name] = op
	remove := func() {
		delete(e.services, call.Resource)
		e.deleted = append(e.deleted, view)
		op.finish(view, nil)
	}
	if duration := e.config.rolloutTime(call.Resource); duration > 0 && e.config.has(SlowDelete) {
		s.view = view
		time.AfterFunc(duration, func() {
			e.mu.Lock()
			defer e.mu.Unlock()
			remove()
		})
	} else {
		defer remove()
	}
	return op.message()
}

// findWritable is find, for which a service that is being deleted is gone already.
func (e *Emulator) findWritable(name string) (*service, error) {
	s, err := e.find(name)
	if err == nil && s.view.GetDeleteTime() != nil {
		return nil, errNotFound("SERVICE", s.service, s.resource)
	}
	return s, err
}
