package emulator

import (
	"slices"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/proto"
)

// directAccount is who the methods that write act as.
const directAccount = "someone@example.com"

// Names gives the full resource names of all services, sorted.
func (e *Emulator) Names() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	var names []string
	for name, r := range e.resources {
		if r.kind == services {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Service gives a copy of the service with that full resource name, or nil.
func (e *Emulator) Service(name string) *runpb.Service {
	e.mu.Lock()
	defer e.mu.Unlock()
	r, err := e.find(services, name)
	if err != nil {
		return nil
	}
	return proto.CloneOf(r.view.(*runpb.Service))
}

// Revisions gives copies of the revisions of a service, oldest first.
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

// Policy gives a copy of the IAM policy of a service.
func (e *Emulator) Policy(name string) *iampb.Policy {
	e.mu.Lock()
	defer e.mu.Unlock()
	return proto.CloneOf(e.policyOf(name))
}

// Put creates or replaces the service of that name, as an outsider's update
// without a mask would. The rollout takes its usual time.
func (e *Emulator) Put(service *runpb.Service) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	call := &Call{Method: "UpdateService", Resource: service.GetName(), outsider: directAccount}
	_, err := e.updateService(call, &runpb.UpdateServiceRequest{Service: service, AllowMissing: true})
	return err
}

// PutPolicy replaces the IAM policy of a service, as an outsider would.
func (e *Emulator) PutPolicy(name string, policy *iampb.Policy) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	call := &Call{Resource: name, kind: services, outsider: directAccount}
	_, err := e.setPolicy(call, &iampb.SetIamPolicyRequest{Resource: name, Policy: policy})
	return err
}

// Delete deletes a service, as an outsider would.
func (e *Emulator) Delete(name string) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	_, err := e.delete(services, &runpb.DeleteServiceRequest{Name: name})
	return err
}

// FinishRollouts ends every rollout in progress now.
func (e *Emulator) FinishRollouts() {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, r := range e.resources {
		if r.timer != nil {
			e.endRollout(r)
		}
	}
}
