package emulator

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"
	apipb "google.golang.org/genproto/googleapis/api"
)

var (
	serviceIDForm = regexp.MustCompile(`^[a-z]([a-z0-9-]{0,47}[a-z0-9])?$`)
	secretForm    = regexp.MustCompile(`^(projects/[^/]+/secrets/)?[\w-]+$`)
	instanceForm  = regexp.MustCompile(`^([^:]+:)?[^:]+:[^:]+:[^:]+$`)
	connectorForm = regexp.MustCompile(`^projects/[^/]+/locations/[^/]+/connectors/[^/]+$`)
	keyForm       = regexp.MustCompile(`^projects/[^/]+/locations/[^/]+/keyRings/[^/]+/cryptoKeys/[^/]+$`)
)

// validate checks a service whose defaults are filled in. The stage is the one that was sent.
func validate(id string, stage apipb.LaunchStage, s *runpb.Service) error {
	var v violations
	stages := []apipb.LaunchStage{apipb.LaunchStage_LAUNCH_STAGE_UNSPECIFIED, apipb.LaunchStage_ALPHA, apipb.LaunchStage_BETA, apipb.LaunchStage_GA}
	v.refuse(!slices.Contains(stages, stage), "launch_stage", "only ALPHA, BETA, GA, or unspecified are supported.")
	v.refuse(len([]rune(s.GetDescription())) > 512, "description", "must be at most 512 characters.")
	v.keys("labels", s.GetLabels())
	v.keys("annotations", s.GetAnnotations())
	scaling := s.GetScaling()
	v.instances("scaling", scaling.GetMinInstanceCount(), scaling.GetMaxInstanceCount())
	v.refuse(scaling.GetManualInstanceCount() != 0 && scaling.GetScalingMode() != runpb.ServiceScaling_MANUAL,
		"scaling.manual_instance_count", "scaling mode must be set to MANUAL.")
	v.refuse(scaling.GetManualInstanceCount() < 0, "scaling.manual_instance_count", "instance counts must not be negative.")
	v.traffic(id, s.GetTraffic())
	v.template(id, s.GetTemplate())
	return v.err()
}

func (v *violations) keys(field string, entries map[string]string) {
	reserved := []string{"run.googleapis.com", "cloud.googleapis.com", "serving.knative.dev", "autoscaling.knative.dev"}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		namespace, _, _ := strings.Cut(key, "/")
		v.refuse(slices.Contains(reserved, namespace), field, "system annotations are not supported in Cloud Run API v2: %s.", key)
	}
}

func (v *violations) instances(field string, least, most int32) {
	v.refuse(least < 0 || most < 0, field, "instance counts must not be negative.")
	v.refuse(most > 0 && least > most, field+".max_instance_count", "must be greater or equal than min_instance_count.")
}

func (v *violations) utilization(s *runpb.RevisionScaling) {
	const field, outside = "template.scaling", "must be 0, or between 0.1 and %g."
	cpu, concurrency := s.GetCpuUtilization(), s.GetConcurrencyUtilization()
	v.refuse(cpu != 0 && (cpu < 0.1 || cpu > 0.9), field+".cpu_utilization", outside, 0.9)
	v.refuse(concurrency != 0 && (concurrency < 0.1 || concurrency > 0.95), field+".concurrency_utilization", outside, 0.95)
	bothSet := s != nil && s.CpuUtilization != nil && s.ConcurrencyUtilization != nil
	v.refuse(bothSet && cpu == 0 && concurrency == 0, field, "cpu_utilization and concurrency_utilization cannot both be 0.")
}

func (v *violations) traffic(id string, targets []*runpb.TrafficTarget) {
	sum, tags := int32(0), map[string]bool{}
	for i, target := range targets {
		field, tag, revision := fmt.Sprintf("traffic[%d]", i), target.GetTag(), target.GetRevision()
		v.refuse(target.GetPercent() < 0 || target.GetPercent() > 100, field+".percent", "Must be a number between 0 and 100.")
		v.refuse((revision != "") != (target.GetType() == toRevision), field+".revision", "must be specified if and only if traffic type is %s.", toRevision)
		v.revisionName(field+".revision", id, revision)
		v.refuse(tag != "" && tags[tag], field+".tag", "may not contain a duplicate tag.")
		v.refuse(tag != "" && len(tag)+len(id) > 46, field+".tag", "Combined traffic tag and service name cannot exceed 46 characters.")
		sum, tags[tag] = sum+target.GetPercent(), true
	}
	v.refuse(sum != 100, "traffic[].percent", "traffic percentage adds to %d, should be 100", sum)
}

func (v *violations) revisionName(field, id, revision string) {
	v.refuse(revision != "" && !strings.HasPrefix(revision, id+"-"), field, "Expected a revision prefixed with '%s-'.", id)
}

func (v *violations) template(id string, t *runpb.RevisionTemplate) {
	v.revisionName("template.revision", id, t.GetRevision())
	v.keys("template.labels", t.GetLabels())
	v.keys("template.annotations", t.GetAnnotations())
	v.instances("template.scaling", t.GetScaling().GetMinInstanceCount(), t.GetScaling().GetMaxInstanceCount())
	v.utilization(t.GetScaling())
	v.refuse(t.GetTimeout().AsDuration() > time.Hour, "template.timeout", "maximum allowed time is one hour.")
	concurrency := t.GetMaxInstanceRequestConcurrency()
	v.refuse(concurrency < 0 || concurrency > 1000, "template.max_instance_request_concurrency", "Must be a number between 0 and 1000.")
	key := t.GetEncryptionKey()
	v.refuse(key != "" && !keyForm.MatchString(key), "template.encryption_key", "must be the full name of a key.")
	v.refuse(key == "" && (t.GetEncryptionKeyRevocationAction() != 0 || t.GetEncryptionKeyShutdownDuration() != nil),
		"template.encryption_key_revocation_action", "encryption_key must be set if this field is set.")
	v.vpcAccess(t.GetVpcAccess())
	v.containers(t, v.volumes(t.GetVolumes()))
}

func (v *violations) vpcAccess(vpc *runpb.VpcAccess) {
	const field = "template.vpc_access"
	connector, nics := vpc.GetConnector(), vpc.GetNetworkInterfaces()
	v.refuse(vpc != nil && (connector != "") == (len(nics) > 0), field, "one and only one of connector and network_interfaces must be set.")
	v.refuse(connector != "" && !connectorForm.MatchString(connector), field+".connector", "must be in the format projects/{project}/locations/{location}/connectors/{connector}.")
	v.refuse(len(nics) > 1, field+".network_interfaces", "only 1 network interface is allowed.")
	for _, nic := range nics {
		v.refuse(nic.GetNetwork() == "" && nic.GetSubnetwork() == "", field+".network_interfaces", "at least one of network or subnetwork should not be empty.")
	}
}

// volumes also gives the set of their names.
func (v *violations) volumes(volumes []*runpb.Volume) map[string]bool {
	names := map[string]bool{}
	for i, volume := range volumes {
		field, name := fmt.Sprintf("template.volumes[%d]", i), volume.GetName()
		v.refuse(names[name], field+".name", "Duplicate volume name '%s'.", name)
		names[name] = true
		v.refuse((volume.GetCloudSqlInstance() != nil) != (name == cloudSQLVolume), field+".name", "Cloud SQL volume must be named 'cloudsql', and no other may be.")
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
	return names
}

func (v *violations) secret(field, name string) {
	v.refuse(!secretForm.MatchString(name), field, "should have only alphanumeric characters, hyphens and underscores.")
}

func (v *violations) mode(field string, mode int32) {
	v.refuse(mode < 0 || mode > 0o777, field, "must be a supported unix chmod bitmask.")
}
