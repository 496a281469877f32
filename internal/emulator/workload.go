package emulator

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

// A workload is the template of a service, job or worker pool that holds the containers and their runtime settings.
type workload interface {
	proto.Message
	GetContainers() []*runpb.Container
	GetVolumes() []*runpb.Volume
	GetServiceAccount() string
	GetVpcAccess() *runpb.VpcAccess
	GetEncryptionKey() string
	GetNodeSelector() *runpb.NodeSelector
}

// checkActAs rejects a caller who may not deploy as the workload's account.
func (e *Emulator) checkActAs(call *Call, w workload) error {
	if e.deniedOnAccount(call, "iam.serviceAccounts.actAs", w.GetServiceAccount()) {
		return status.Errorf(codes.PermissionDenied,
			"Permission 'iam.serviceaccounts.actAs' denied on service account %s (or it may not exist).", w.GetServiceAccount())
	}
	return nil
}

// checkWorkload returns the image, connector or secret failure that a rollout detects before it starts any container, or nil. If
// several images are missing, the failure names the last.
func (e *Emulator) checkWorkload(project string, w workload) *failure {
	for _, c := range slices.Backward(w.GetContainers()) {
		if e.imageHasProblem(MissingImage, c.GetImage()) {
			return &failure{codes.NotFound, runpb.Condition_REVISION_FAILED, fmt.Sprintf("Image '%s' not found.", c.GetImage())}
		}
		if e.imageHasProblem(ArmOnlyImage, c.GetImage()) {
			return &failure{codes.FailedPrecondition, runpb.Condition_REVISION_FAILED, fmt.Sprintf("Cloud Run does not support image '%s': "+
				"Container manifest type 'application/vnd.oci.image.index.v1+json' must support amd64/linux.", c.GetImage())}
		}
	}
	if connector := w.GetVpcAccess().GetConnector(); connector != "" && e.isAbsent(MissingConnector, path.Base(connector)) {
		return &failure{codes.FailedPrecondition, runpb.Condition_REVISION_FAILED, fmt.Sprintf(
			"VPC connector %s does not exist, or Cloud Run does not have permission to use it.", connector)}
	}
	return e.checkSecrets(project, w)
}

func (e *Emulator) checkSecrets(project string, w workload) *failure {
	for _, use := range secretsOf(w) {
		version := fmt.Sprintf("projects/%s/secrets/%s/versions/%s",
			e.config.projectNumber(project), path.Base(use.secret), cmp.Or(use.version, "latest"))
		if use.secret != "" && e.isAbsent(MissingSecret, path.Base(use.secret)) {
			return &failure{codes.FailedPrecondition, runpb.Condition_SECRETS_ACCESS_CHECK_FAILED, fmt.Sprintf(
				"spec.template.spec.%s: Secret %s was not found", use.field, version)}
		}
		if use.secret != "" && e.hasProblem(DisabledSecret, path.Base(use.secret)) {
			return &failure{codes.FailedPrecondition, runpb.Condition_SECRETS_ACCESS_CHECK_FAILED, fmt.Sprintf(
				"spec.template.spec.%s: Secret Version [%s] is in DISABLED state.", use.field, version)}
		}
		if use.secret != "" && e.hasProblem(UnreadableSecret, path.Base(use.secret)) {
			return &failure{codes.FailedPrecondition, runpb.Condition_SECRETS_ACCESS_CHECK_FAILED, fmt.Sprintf(
				"spec.template.spec.%s: Permission denied on secret: %s for Revision service account %s. "+
					"The service account used must be granted the 'Secret Manager Secret Accessor' role (roles/secretmanager.secretAccessor) "+
					"at the secret, project or higher level.",
				use.field, version, w.GetServiceAccount())}
		}
	}
	return nil
}

// A secretUse is one place where a workload reads a secret. The field is named as in the v1 API.
type secretUse struct{ field, secret, version string }

func secretsOf(w workload) []secretUse {
	var uses []secretUse
	for i, c := range w.GetContainers() {
		for j, env := range c.GetEnv() {
			if ref := env.GetValueSource().GetSecretKeyRef(); ref != nil {
				field := fmt.Sprintf("containers[%d].env[%d].value_from.secret_key_ref.name", i, j)
				uses = append(uses, secretUse{field, ref.GetSecret(), ref.GetVersion()})
			}
		}
	}
	for i, volume := range w.GetVolumes() {
		if source := volume.GetSecret(); source != nil {
			uses = append(uses, secretUse{field: fmt.Sprintf("volumes[%d].secret", i), secret: source.GetSecret()})
		}
	}
	return uses
}
