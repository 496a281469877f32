package emulator

import (
	"fmt"
	"slices"

	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// A write is a request to create or update a resource of any kind.
type write struct {
	call *Call
	sent message  // part of the request, so it must not be modified
	mask []string // empty if sent replaces the whole resource

	forceNewRevision, allowMissing, validateOnly bool
	// endsEmpty is set if the operation should finish with neither a response nor an error.
	endsEmpty bool

	// The lifecycle derives these from the fields above.
	spec message // the spec to store
	etag string  // the etag to check, if any
}

// create handles a request to create a resource.
func (e *Emulator) create(k *kind, id string, w write) (*longrunningpb.Operation, error) {
	if w.sent.GetName() != "" {
		return nil, errInvalid(k.field+".name", fmt.Sprintf("%s.name must be empty on Create%sRequest.", k.field, k.noun))
	}
	return e.storeNew(k, id, w)
}

// update handles a request to update a resource.
func (e *Emulator) update(k *kind, w write) (*longrunningpb.Operation, error) {
	r, err := e.findWritable(k, w.call.Resource)
	switch {
	case err != nil && !w.allowMissing:
		return nil, err
	case err != nil && e.denied(w.call, k.permission("create")):
		return nil, errDenied(k.permission("create"), w.call.Resource)
	case err != nil:
		return e.storeNew(k, parseAddress(w.call.Resource).id, w)
	}
	if e.checksEtag(w.mask) {
		w.etag = w.sent.GetEtag()
	}
	w.spec, err = applyMask(r.spec, w.sent, w.mask)
	if err != nil {
		return nil, err
	}
	return e.store(r, w)
}

// applyMask returns a copy of stored with the masked fields taken from sent. If the mask is empty, it returns a copy of sent.
func applyMask[M proto.Message](stored, sent M, mask []string) (M, error) {
	if len(mask) == 0 {
		return proto.CloneOf(sent), nil
	}
	spec := proto.CloneOf(stored)
	err := copyMasked(spec, proto.Clone(sent), mask)
	return spec, err
}

// checksEtag reports whether an update with the mask is rejected if its etag is stale. On the real API, this has been
// observed only with the mask "traffic,etag".
func (e *Emulator) checksEtag(mask []string) bool {
	switch {
	case len(mask) == 0:
		return !e.config.has(UnmaskedEtagIgnored)
	case !slices.Contains(mask, "etag"):
		return false
	}
	return !e.config.has(MaskedEtagIgnored) || len(mask) == 2 && slices.Contains(mask, "traffic")
}

// storeNew creates a resource. It ignores the write's mask.
func (e *Emulator) storeNew(k *kind, id string, w write) (*longrunningpb.Operation, error) {
	a := parseAddress(w.call.Resource)
	if err := k.checkRegion(a.region); err != nil {
		return nil, err
	}
	switch {
	case e.resources[w.call.Resource] != nil:
		return nil, errExists(id)
	case !k.idForm.MatchString(id) && k.regional:
		return nil, errInvalid("Violation in Create"+k.noun+"Request."+k.field+"_id", k.idRule)
	case !k.idForm.MatchString(id):
		return nil, errInvalid(k.field+"_id", k.idRule)
	}
	w.spec = proto.CloneOf(w.sent)
	return e.store(e.newResource(k, a), w)
}

// store checks a write, stores it and starts its rollout.
func (e *Emulator) store(r *resource, w write) (*longrunningpb.Operation, error) {
	if !hasField(w.spec, "template") {
		return nil, errInvalid("Violation in "+w.call.Method+"Request."+r.kind.field+".template", "required field not present.")
	}
	keepWritable(w.spec)
	e.dropPinnedTags(w.spec)
	if err := r.controller.prepare(w); err != nil {
		return nil, err
	}
	if !w.forceNewRevision && proto.Equal(w.spec, r.spec) {
		return e.answerUnchanged(r, w)
	}
	if err := r.checkEtag(w.etag); err != nil {
		return nil, err
	}
	if err := r.controller.checkConflicts(w); err != nil {
		return nil, err
	}

	accepted := e.nextGeneration(r, w.call.account())
	op := e.newOperation(r.render(w.spec, accepted))
	op.endsEmpty = w.endsEmpty
	// Build the response first, so that it shows an unfinished operation even if the rollout takes no time.
	answer, err := op.message()
	if err != nil || w.validateOnly {
		return answer, err
	}
	r.controller.accept(w, accepted.updated)
	r.spec, r.metadata = w.spec, accepted
	r.refresh()
	e.resources[r.address.name()] = r
	e.operations[op.name] = op
	e.startRollout(r, op)
	return answer, nil
}

// answerUnchanged handles a write that equals the stored spec. Its operation finishes with the result of the latest rollout.
func (e *Emulator) answerUnchanged(r *resource, w write) (*longrunningpb.Operation, error) {
	op := e.newOperation(r.view)
	op.endsEmpty = w.endsEmpty
	answer, err := op.message()
	if err != nil || w.validateOnly {
		return answer, err
	}
	e.operations[op.name] = op
	if r.metadata.reconciling {
		r.waiting = append(r.waiting, op)
	} else {
		op.finish(r.view, r.failure.status())
	}
	return answer, nil
}

// nextGeneration returns the metadata that a resource has from a write until the end of its rollout.
func (e *Emulator) nextGeneration(r *resource, account string) resourceMetadata {
	now := timestamppb.New(e.tick())
	next := r.metadata
	if r.spec == nil {
		next.uid = uuid(fmt.Sprint(r.address.name(), len(e.deleted)))
		next.created, next.creator = now, account
	}
	next.generation++
	next.updated, next.lastModifier = now, account
	next.etag = etagOf(r.address.name(), now)
	next.reconciling = true
	next.terminalCondition = &runpb.Condition{
		Type:               r.metadata.terminalCondition.GetType(),
		State:              runpb.Condition_CONDITION_PENDING,
		LastTransitionTime: r.metadata.terminalCondition.GetLastTransitionTime(),
	}
	return next
}
