package emulator

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// A revision is one template that was deployed.
type revision struct {
	id       string
	template workload
	pulled   []string // each container's image, resolved to a digest
	creator  string
	created  *timestamppb.Timestamp
	settled  *timestamppb.Timestamp // nil while it is starting
	failure  *failure
	// retired is set if no traffic target has ever referred to the revision. It still counts as ready unless it has failed.
	retired bool

	// The requests that the revision has served. Only a service's revisions have any.
	flows    []flow
	requests []request
}

// generatedRevisionID returns the ID of the nth revision: web-00001-abc, web-00002-bcd and so on. The real suffix is
// random. A predictable suffix lets tests compare whole outputs.
func generatedRevisionID(owner string, n int) string {
	letter := func(i int) rune { return rune('a' + (n-1+i)%26) }
	return fmt.Sprintf("%s-%05d-%c%c%c", owner, n, letter(0), letter(1), letter(2))
}

// checkTarget returns the reason why a revision cannot receive traffic or instances, or nil. The caller passes a nil
// rev if no revision has the ID.
func checkTarget(rev *revision, id string) *failure {
	if rev == nil {
		return &failure{code: codes.FailedPrecondition, message: fmt.Sprintf(
			"Revision '%s' does not exist or is deleted. Update all traffic to route to currently available revisions.", id)}
	}
	return rev.failure
}

func (r *resource) latestRevision() *revision { return r.revisions[len(r.revisions)-1] }

func (r *resource) findRevision(id string) *revision {
	i := slices.IndexFunc(r.revisions, func(rev *revision) bool { return rev.id == id })
	if i < 0 {
		return nil
	}
	return r.revisions[i]
}

func (r *resource) revisionName(rev *revision) string {
	return r.address.name() + "/revisions/" + rev.id
}

// renderRevision returns a revision as a client sees it.
func (r *resource) renderRevision(rev *revision) *runpb.Revision {
	name := r.revisionName(rev)
	query := url.Values{
		"project":        {r.address.project},
		"resource":       {"cloud_run_revision/service_name/" + r.address.id + "/revision_name/" + rev.id},
		"advancedFilter": {`resource.labels.revision_name="` + rev.id + `"`},
	}
	view := &runpb.Revision{
		Name: name, Uid: uuid(r.metadata.uid + name), Generation: 1, Service: r.address.id,
		Creator: rev.creator, LaunchStage: r.spec.GetLaunchStage(),
		CreateTime: rev.created, UpdateTime: rev.created, Etag: etagOf(name, rev.created),
		LogUri:      "https://console.cloud.google.com/logs/viewer?" + query.Encode(),
		Reconciling: true,
		Conditions:  []*runpb.Condition{{Type: "Ready", State: runpb.Condition_CONDITION_RECONCILING}},
	}
	if rev.settled != nil {
		view.Reconciling = false
		view.ObservedGeneration = 1
		view.Conditions = []*runpb.Condition{rev.failure.condition("Ready", rev.settled)}
	}
	if rev.retired && rev.failure == nil {
		view.Conditions[0].Reasons = &runpb.Condition_RevisionReason_{RevisionReason: runpb.Condition_RETIRED}
	}
	// A revision has the fields of its template under the same names.
	copyByName(view, rev.template)
	for i, c := range view.GetContainers() {
		c.Name = cmp.Or(c.GetName(), fmt.Sprintf("%s-%d", path.Base(repositoryOf(c.GetImage())), i+1))
		if rev.failure == nil {
			c.Image = rev.pulled[i]
		}
	}
	return view
}

func (e *Emulator) getRevision(call *Call, _ *runpb.GetRevisionRequest) (*runpb.Revision, error) {
	a := parseAddress(call.Resource)
	if r := e.resources[a.name()]; r != nil {
		if rev := r.findRevision(a.child); rev != nil {
			return r.renderRevision(rev), nil
		}
	}
	return nil, errNotFound("REVISION", a.child, a)
}

func (e *Emulator) listRevisions(call *Call, request *runpb.ListRevisionsRequest) (*runpb.ListRevisionsResponse, error) {
	r, err := e.find(call.kind, call.Resource)
	if err != nil {
		return nil, err
	}
	page, token, err := pageOf(&e.config, call, request, r.revisions, func(rev *revision) string { return newestFirst(rev.created) })
	if err != nil {
		return nil, err
	}
	response := &runpb.ListRevisionsResponse{NextPageToken: token}
	for _, rev := range page {
		response.Revisions = append(response.Revisions, r.renderRevision(rev))
	}
	return response, nil
}
