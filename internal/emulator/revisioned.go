package emulator

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// revisioned holds the logic shared by the service and worker pool controllers, which create a revision
// when the template changes.
type revisioned struct {
	emulator *Emulator
	resource *resource
}

// templateOf returns the template of a service or a worker pool, or nil if spec is nil.
func templateOf(spec message) revisionTemplate {
	switch spec := spec.(type) {
	case *runpb.Service:
		return spec.GetTemplate()
	case *runpb.WorkerPool:
		return spec.GetTemplate()
	}
	return nil
}

func (c revisioned) makesRevision(w write) bool {
	return w.forceNewRevision || !proto.Equal(templateOf(w.spec), templateOf(c.resource.spec))
}

// addForceNonce implements the ForceLeavesMark switch: a write with forceNewRevision adds a nonce to the template's labels.
func (c revisioned) addForceNonce(w write, labels *map[string]string) {
	if !w.forceNewRevision || !c.emulator.config.has(ForceLeavesMark) {
		return
	}
	if *labels == nil {
		*labels = map[string]string{}
	}
	(*labels)[nonceLabel] = fmt.Sprintf("forced%04d", len(c.resource.revisions))
}

// checkConflicts rejects a revision name that is taken.
func (c revisioned) checkConflicts(w write) error {
	name := templateOf(w.spec).GetRevision()
	if c.resource.findRevision(name) == nil {
		return nil
	}
	inTemplate := func(path string) bool { return strings.HasPrefix(path, "template") }
	masksOutTemplate := len(w.mask) > 0 && !slices.ContainsFunc(w.mask, inTemplate)
	if c.makesRevision(w) || masksOutTemplate && w.call.outsider == "" && c.emulator.config.has(MaskedRevisionConflict) {
		return errRevisionExists(name)
	}
	return nil
}

// accept creates a revision if the write requires it. It generates a name unless the template has one.
func (c revisioned) accept(w write, now *timestamppb.Timestamp) {
	if !c.makesRevision(w) {
		return
	}
	r, template := c.resource, templateOf(w.spec)
	id := cmp.Or(template.GetRevision(), generatedRevisionID(r.address.id, len(r.revisions)+1))
	made := &revision{id: id, template: template, pulled: c.emulator.pull(template), creator: w.call.account(), created: now}
	r.revisions = append(r.revisions, made)
}

func (revisioned) busy() bool { return false }

func (revisioned) discard() {}
