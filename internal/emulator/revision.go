package emulator

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"math"
	"net/url"
	"path"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// A revision is one template that was deployed.
type revision struct {
	id       string
	template *runpb.RevisionTemplate
	creator  string
	created  *timestamppb.Timestamp
	settled  *timestamppb.Timestamp // nil while it is starting
	failure  *failure
	// retired is set while it counts as ready although nothing has ever routed to it.
	retired bool
}

// addRevision makes a revision of the template just stored.
func (s *service) addRevision(creator string) {
	template := s.spec.GetTemplate()
	s.revisions = append(s.revisions, &revision{
		id:       cmp.Or(template.GetRevision(), s.nthRevision(len(s.revisions)+1)),
		template: template,
		creator:  creator,
		created:  s.status.GetUpdateTime(),
	})
}

func (s *service) revisionName(r *revision) string { return s.serviceName() + "/revisions/" + r.id }

// startRevision gives the reason why the revision cannot start now, if there is
// one. A retired revision is checked, but its containers may not be run.
func (e *Emulator) startRevision(s *service, r *revision) *failure {
	unreadable := func(field, secret, version string) *failure {
		if secret == "" || !e.broken(UnreadableSecret, path.Base(secret)) {
			return nil
		}
		return &failure{codes.FailedPrecondition, runpb.Condition_SECRETS_ACCESS_CHECK_FAILED, fmt.Sprintf(
			"spec.template.spec.%s: Permission denied on secret: projects/%s/secrets/%s/versions/%s for Revision service account %s. "+
				"The service account used must be granted the 'Secret Manager Secret Accessor' role (roles/secretmanager.secretAccessor) at the secret, project or higher level.",
			field, e.config.projectNumber(s.project), path.Base(secret), cmp.Or(version, "latest"), r.template.GetServiceAccount())}
	}
	var missing, denied, crashed *failure
	for i, c := range r.template.GetContainers() {
		if e.brokenImage(MissingImage, c.GetImage()) {
			missing = &failure{codes.NotFound, runpb.Condition_REVISION_FAILED, fmt.Sprintf("Image '%s' not found.", c.GetImage())}
		}
		if e.brokenImage(CrashingImage, c.GetImage()) && (!r.retired || e.config.has(IdleRevisionStarts)) {
			crashed = &failure{codes.FailedPrecondition, runpb.Condition_REVISION_FAILED, fmt.Sprintf(
				"Revision '%s' is not ready and cannot serve traffic. The user-provided container failed to start and listen on the port "+
					"defined provided by the PORT=%d environment variable within the allocated timeout.", r.id, portOf(c))}
		}
		for j, env := range c.GetEnv() {
			if ref := env.GetValueSource().GetSecretKeyRef(); ref != nil {
				denied = cmp.Or(denied, unreadable(fmt.Sprintf("containers[%d].env[%d].value_from.secret_key_ref.name", i, j), ref.GetSecret(), ref.GetVersion()))
			}
		}
	}
	for i, volume := range r.template.GetVolumes() {
		denied = cmp.Or(denied, unreadable(fmt.Sprintf("volumes[%d].secret", i), volume.GetSecret().GetSecret(), ""))
	}
	return cmp.Or(missing, denied, crashed)
}

// renderRevision gives a revision as a client sees it.
func (s *service) renderRevision(r *revision) *runpb.Revision {
	name := s.revisionName(r)
	query := url.Values{
		"project":        {s.project},
		"resource":       {"cloud_run_revision/service_name/" + s.service + "/revision_name/" + r.id},
		"advancedFilter": {`resource.labels.revision_name="` + r.id + `"`},
	}
	view := &runpb.Revision{
		Name: name, Uid: uuid(name), Generation: 1, Service: s.service, Creator: r.creator, LaunchStage: s.spec.GetLaunchStage(),
		CreateTime: r.created, UpdateTime: r.created, Etag: etagOf(name, r.created),
		LogUri:      "https://console.cloud.google.com/logs/viewer?" + query.Encode(),
		Reconciling: true,
		Conditions:  []*runpb.Condition{{Type: "Ready", State: runpb.Condition_CONDITION_RECONCILING}},
	}
	if r.settled != nil {
		view.Reconciling, view.ObservedGeneration = false, 1
		view.Conditions = []*runpb.Condition{r.failure.condition("Ready", r.settled)}
	}
	if r.retired && r.failure == nil {
		view.Conditions[0].Reasons = &runpb.Condition_RevisionReason_{RevisionReason: runpb.Condition_RETIRED}
	}
	// A revision has the fields of its template under the same names.
	copyByName(view, r.template)
	for i, c := range view.GetContainers() {
		repository, _, pinned := strings.Cut(c.GetImage(), "@")
		base, _, _ := strings.Cut(path.Base(repository), ":")
		c.Name = cmp.Or(c.GetName(), fmt.Sprintf("%s-%d", base, i+1))
		if !pinned && r.failure == nil {
			c.Image = fmt.Sprintf("%s@sha256:%x", path.Join(path.Dir(repository), base), sha256.Sum256([]byte(c.GetImage())))
		}
	}
	return view
}

func (e *Emulator) getRevision(call *Call, _ *runpb.GetRevisionRequest) (*runpb.Revision, error) {
	name := parseResource(call.Resource)
	if s := e.services[name.serviceName()]; s != nil {
		if r := s.findRevision(name.revision); r != nil {
			return s.renderRevision(r), nil
		}
	}
	return nil, errNotFound("REVISION", name.revision, name)
}

func (e *Emulator) listRevisions(call *Call, request *runpb.ListRevisionsRequest) (*runpb.ListRevisionsResponse, error) {
	s, err := e.find(call.Resource)
	if err != nil {
		return nil, err
	}
	newestFirst := func(r *revision) string { return fmt.Sprintf("%019d", math.MaxInt64-r.created.AsTime().UnixMicro()) }
	page, token, err := pageOf(&e.config, call, request, s.revisions, newestFirst)
	response := &runpb.ListRevisionsResponse{NextPageToken: token}
	for _, r := range page {
		response.Revisions = append(response.Revisions, s.renderRevision(r))
	}
	return response, err
}
