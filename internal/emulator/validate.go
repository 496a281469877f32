package emulator

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"
	apipb "google.golang.org/genproto/googleapis/api"
	"google.golang.org/protobuf/types/known/durationpb"
)

var (
	secretForm    = regexp.MustCompile(`^(projects/[^/]+/secrets/)?[\w-]+$`)
	instanceForm  = regexp.MustCompile(`^([^:]+:)?[^:]+:[^:]+:[^:]+$`)
	connectorForm = regexp.MustCompile(`^projects/[^/]+/locations/[^/]+/connectors/[^/]+$`)
	keyForm       = regexp.MustCompile(`^projects/[^/]+/locations/[^/]+/keyRings/[^/]+/cryptoKeys/[^/]+$`)

	labelKeyForm   = regexp.MustCompile(`^[\p{Ll}\p{Lo}][\p{Ll}\p{Lo}\p{N}_-]*$`)
	labelValueForm = regexp.MustCompile(`^[\p{Ll}\p{Lo}\p{N}_-]*$`)
)

func (v *violations) launchStage(stage apipb.LaunchStage) {
	supported := []apipb.LaunchStage{
		apipb.LaunchStage_LAUNCH_STAGE_UNSPECIFIED, apipb.LaunchStage_ALPHA, apipb.LaunchStage_BETA, apipb.LaunchStage_GA,
	}
	v.refuse(!slices.Contains(supported, stage), "launch_stage", "only ALPHA, BETA, GA, or unspecified are supported.")
}

type labelled interface {
	GetLabels() map[string]string
	GetAnnotations() map[string]string
}

// labelled validates the labels and annotations of a resource or a template. The prefix is its field path,
// with a trailing dot.
func (v *violations) labelled(prefix string, m labelled) {
	v.keys(prefix+"labels", m.GetLabels())
	v.keys(prefix+"annotations", m.GetAnnotations())
	if prefix == "" { // Template labels are exempt, because gcloud's own nonce label violates the format.
		v.labelFormat(m.GetLabels())
	}
}

func (v *violations) labelFormat(labels map[string]string) {
	const characters = "can only contain lowercase letters, numeric characters, underscores, and dashes, and be at most 63 characters long."
	v.refuse(len(labels) > 64, "labels", "must have at most 64 entries.")
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		v.refuse(!labelKeyForm.MatchString(key) || len([]rune(key)) > 63, "labels",
			"The key '%s' must start with a lowercase letter, %s", key, characters)
		v.refuse(!labelValueForm.MatchString(labels[key]) || len([]rune(labels[key])) > 63, "labels",
			"The value of '%s' %s", key, characters)
	}
}

func (v *violations) description(text string, most int) {
	v.refuse(len([]rune(text)) > most, "description", "must be at most %d characters.", most)
}

// A revisionTemplate is the template of a service or a worker pool.
type revisionTemplate interface {
	workload
	labelled
	GetRevision() string
	GetEncryptionKeyRevocationAction() runpb.EncryptionKeyRevocationAction
	GetEncryptionKeyShutdownDuration() *durationpb.Duration
}

// revisionTemplate validates the template fields that services and worker pools have in common.
func (v *violations) revisionTemplate(id string, t revisionTemplate) {
	v.revisionName("template.revision", id, t.GetRevision())
	v.labelled("template.", t)
	v.refuse(t.GetEncryptionKey() == "" && (t.GetEncryptionKeyRevocationAction() != 0 || t.GetEncryptionKeyShutdownDuration() != nil),
		"template.encryption_key_revocation_action", "encryption_key must be set if this field is set.")
	v.workload("template", t)
}

func (v *violations) revisionName(field, id, revision string) {
	v.refuse(revision != "" && !strings.HasPrefix(revision, id+"-"), field, "Expected a revision prefixed with '%s-'.", id)
}

func (v *violations) keys(field string, entries map[string]string) {
	reserved := []string{"run.googleapis.com", "cloud.googleapis.com", "serving.knative.dev", "autoscaling.knative.dev"}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		namespace, _, _ := strings.Cut(key, "/")
		v.refuse(slices.Contains(reserved, namespace), field, "system annotations are not supported in Cloud Run API v2: %s.", key)
	}
}

// workload validates the template fields that all kinds have in common. The field argument is the path to the template.
func (v *violations) workload(field string, w workload) {
	key := w.GetEncryptionKey()
	v.refuse(key != "" && !keyForm.MatchString(key), field+".encryption_key", "must be the full name of a key.")
	v.vpcAccess(field+".vpc_access", w.GetVpcAccess())
	v.volumes(field+".volumes", w.GetVolumes())
	v.containers(field+".containers", w)
}

func (v *violations) vpcAccess(field string, vpc *runpb.VpcAccess) {
	connector, nics := vpc.GetConnector(), vpc.GetNetworkInterfaces()
	v.refuse(vpc != nil && (connector != "") == (len(nics) > 0), field, "one and only one of connector and network_interfaces must be set.")
	v.refuse(connector != "" && !connectorForm.MatchString(connector), field+".connector",
		"must be in the format projects/{project}/locations/{location}/connectors/{connector}.")
	v.refuse(len(nics) > 1, field+".network_interfaces", "only 1 network interface is allowed.")
	for _, nic := range nics {
		v.refuse(nic.GetNetwork() == "" && nic.GetSubnetwork() == "", field+".network_interfaces",
			"at least one of network or subnetwork should not be empty.")
	}
}

func (v *violations) volumes(list string, volumes []*runpb.Volume) {
	names := map[string]bool{}
	for i, volume := range volumes {
		field, name := fmt.Sprintf("%s[%d]", list, i), volume.GetName()
		v.refuse(names[name], field+".name", "Duplicate volume name '%s'.", name)
		names[name] = true
		v.refuse((volume.GetCloudSqlInstance() != nil) != (name == cloudSQLVolume), field+".name",
			"Cloud SQL volume must be named 'cloudsql', and no other may be.")
		for _, instance := range volume.GetCloudSqlInstance().GetInstances() {
			v.refuse(!instanceForm.MatchString(instance), field+".cloud_sql_instance.instances", "must be in the format project:location:instance.")
		}
		v.refuse(volume.GetGcs() != nil && volume.GetGcs().GetBucket() == "", field+".gcs.bucket", "Bucket name must be specified.")
		if secret := volume.GetSecret(); secret != nil {
			v.secret(field+".secret.secret", secret.GetSecret())
			v.mode(field+".secret.default_mode", secret.GetDefaultMode())
			for _, item := range secret.GetItems() {
				v.mode(field+".secret.items.mode", item.GetMode())
			}
		}
	}
}

// badCharacters is the server's error message for an invalid secret name or version.
const badCharacters = "should have only alphanumeric characters, hyphens and underscores."

func (v *violations) secret(field, name string) {
	v.refuse(!secretForm.MatchString(name), field, badCharacters)
}

func (v *violations) mode(field string, mode int32) {
	v.refuse(mode < 0 || mode > 0o777, field, "must be a supported unix chmod bitmask.")
}
