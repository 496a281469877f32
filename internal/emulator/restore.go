package emulator

import (
	"fmt"
	"path"
	"slices"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// Restore puts back a service, its revisions and its policy as the API gave them earlier, with
// the same etags, generation and times. The service and all its revisions must have been ready.
func (e *Emulator) Restore(view *runpb.Service, revisions []*runpb.Revision, policy *iampb.Policy) error {
	if !succeeded(view.GetTerminalCondition()) || len(revisions) == 0 {
		return fmt.Errorf("cannot restore %s: it is not ready, or has no revision", view.GetName())
	}
	s := &service{resource: parseResource(view.GetName()), view: proto.CloneOf(view), policy: proto.CloneOf(policy)}
	s.spec, s.status = splitView(view)
	for _, recorded := range revisions {
		r, err := restoredRevision(recorded)
		if err != nil {
			return err
		}
		s.revisions = append(s.revisions, r)
	}
	slices.SortFunc(s.revisions, func(a, b *revision) int { return a.created.AsTime().Compare(b.created.AsTime()) })

	e.mu.Lock()
	defer e.mu.Unlock()
	if e.services[view.GetName()] != nil {
		return fmt.Errorf("cannot restore %s: it exists", view.GetName())
	}
	e.services[view.GetName()] = s
	return nil
}

// splitView parts the writable fields of a service from those that the server sets.
func splitView(view *runpb.Service) (spec, status *runpb.Service) {
	spec, status = proto.CloneOf(view), proto.CloneOf(view)
	clearOutputOnly(spec.ProtoReflect())
	spec.Name, spec.Etag = "", ""
	spec.ProtoReflect().Range(func(field protoreflect.FieldDescriptor, _ protoreflect.Value) bool {
		status.ProtoReflect().Clear(field)
		return true
	})
	return spec, status
}

func restoredRevision(view *runpb.Revision) (*revision, error) {
	if len(view.GetConditions()) == 0 || !succeeded(view.GetConditions()[0]) {
		return nil, fmt.Errorf("cannot restore %s: it is not ready", view.GetName())
	}
	ready := view.GetConditions()[0]
	r := &revision{
		id:       path.Base(view.GetName()),
		template: &runpb.RevisionTemplate{},
		creator:  view.GetCreator(),
		created:  view.GetCreateTime(),
		settled:  ready.GetLastTransitionTime(),
		retired:  ready.GetRevisionReason() == runpb.Condition_RETIRED,
	}
	copyByName(r.template, view)
	return r, nil
}

func succeeded(c *runpb.Condition) bool { return c.GetState() == runpb.Condition_CONDITION_SUCCEEDED }
