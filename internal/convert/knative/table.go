// Package knative converts services, jobs and worker pools between the v2 API and the Knative form of the v1 API, which
// gcloud reads and prints. One table of rows covers all kinds and both directions. A value that the other form cannot
// represent is always reported. The package does no I/O.
package knative

import (
	"time"

	"github.com/runcue/runcue/internal/api/fieldpath"
)

const (
	run         = "run.googleapis.com/"
	autoscaling = "autoscaling.knative.dev/"
	regionLabel = "cloud.googleapis.com/location"

	scalingMode   = run + "scalingMode"
	instanceCount = run + "manualInstanceCount"
	environment   = run + "execution-environment"
)

// A row maps a field in the Knative form to a field in the v2 form.
type row struct {
	v1, v2 fieldpath.Path // if v2 is nil, the field is server metadata and is ignored
	form   form           // converts the value; nil if it is the same in both forms
	inner  []row          // for a mapping, or each item of a list
	driver string         // if set, the row applies only to a CSI volume with this driver
	// readOnly marks an obsolete name or an output field, which Encode never writes.
	readOnly bool
}

func field(v1, v2 string) row { return row{v1: fieldpath.Of(v1), v2: fieldpath.Of(v2)} }
func same(name string) row    { return field(name, name) }
func ignore(v1 string) row    { return row{v1: fieldpath.Of(v1)} }

func (r row) as(f form) row        { r.form = f; return r }
func (r row) of(inner ...row) row  { r.inner = inner; return r }
func (r row) by(driver string) row { r.driver = driver; return r }
func (r row) onlyRead() row        { r.readOnly = true; return r }
func (r row) key(name string) row  { r.v1 = r.v1.Child(name); return r }

func annotation(key, v2 string, f form) row { return field("metadata.annotations", v2).key(key).as(f) }
func ignoreAnnotation(key string) row       { return ignore("metadata.annotations").key(key) }
func ignoreLabel(key string) row            { return ignore("metadata.labels").key(key) }

// rootRows returns the rows for all kinds, except for the annotations that spreads handle.
// Each kind uses the rows whose v2 field it has.
// A row consumes its value, so the rows for individual keys must come before the row for their map.
func rootRows(template []row) []row {
	return []row{
		field("metadata.labels", "multiRegionSettings.multiRegionId").key(run + "multi-region-id"),
		ignoreLabel(run + "satisfiesPzs"),
		ignoreLabel(run + "lastUpdatedTime"),
		field("metadata.labels", "labels"),

		annotation(run+"description", "description", text{}),
		annotation(run+"ingress", "ingress", enum{
			{"all", "INGRESS_TRAFFIC_ALL"},
			{"internal", "INGRESS_TRAFFIC_INTERNAL_ONLY"},
			{"internal-and-cloud-load-balancing", "INGRESS_TRAFFIC_INTERNAL_LOAD_BALANCER"}}),
		annotation(run+"launch-stage", "launchStage", enum{{"ALPHA", "ALPHA"}, {"BETA", "BETA"}, {"GA", "GA"}}),
		annotation(run+"client-name", "client", text{}),
		annotation(run+"client-version", "clientVersion", text{}),
		annotation(run+"binary-authorization-breakglass", "binaryAuthorization.breakglassJustification", text{}),
		annotation(run+"binary-authorization", "binaryAuthorization", policy{}),
		annotation(run+"custom-audiences", "customAudiences", embedded{}),
		annotation(run+"default-url-disabled", "defaultUriDisabled", text{}),
		annotation(run+"invoker-iam-disabled", "invokerIamDisabled", text{}),
		annotation(run+"iap-enabled", "iapEnabled", text{}),
		annotation(run+"ssh-enabled", "sshEnabled", text{}),
		annotation(run+"minScale", "scaling.minInstanceCount", text{}),
		annotation(run+"maxScale", "scaling.maxInstanceCount", text{}),
		annotation(scalingMode, "scaling.scalingMode", enum{{"automatic", "AUTOMATIC"}, {"manual", "MANUAL"}}),
		annotation(instanceCount, "scaling.manualInstanceCount", text{}),
		annotation(run+"regions", "multiRegionSettings.regions", commas{}),
		annotation("apphub.cloud.google.com/functional-type", "functionalType", enum{
			{"agent", "FUNCTIONAL_TYPE_AGENT"}, {"mcp-server", "FUNCTIONAL_TYPE_MCP_SERVER"}}),

		annotation(run+"source-location", "buildConfig.sourceLocation", text{}).onlyRead(),
		annotation(run+"function-target", "buildConfig.functionTarget", functionTarget{}).onlyRead(),
		annotation(run+"image-uri", "buildConfig.imageUri", text{}).onlyRead(),
		annotation(run+"enable-automatic-updates", "buildConfig.enableAutomaticUpdates", text{}).onlyRead(),
		annotation(run+"build-source-location", "buildConfig.sourceLocation", text{}),
		annotation(run+"build-function-target", "buildConfig.functionTarget", functionTarget{}),
		annotation(run+"build-image-uri", "buildConfig.imageUri", text{}),
		annotation(run+"build-enable-automatic-updates", "buildConfig.enableAutomaticUpdates", text{}),
		annotation(run+"build-base-image", "buildConfig.baseImage", text{}),
		annotation(run+"build-worker-pool", "buildConfig.workerPool", text{}),
		annotation(run+"build-service-account", "buildConfig.serviceAccount", text{}),
		annotation(run+"build-environment-variables", "buildConfig.environmentVariables", embedded{}),
		annotation(run+"build-name", "buildConfig.name", text{}).onlyRead(),

		annotation(run+"urls", "urls", embedded{}).onlyRead(),
		ignoreAnnotation(run + "build-id"),
		ignoreAnnotation(run + "ingress-status"),
		ignoreAnnotation(run + "operation-id"),
		ignoreAnnotation(run + "threat-detection"),
		ignoreAnnotation(run + "creator"),
		ignoreAnnotation(run + "lastModifier"),
		ignoreAnnotation("serving.knative.dev/creator"),
		ignoreAnnotation("serving.knative.dev/lastModifier"),
		field("metadata.annotations", "annotations"),

		field("metadata.uid", "uid").onlyRead(),
		ignore("metadata.creationTimestamp"),
		ignore("metadata.generation"),
		ignore("metadata.resourceVersion"),
		ignore("metadata.selfLink"),
		field("status.url", "uri").onlyRead(),
		ignore("status"),

		field("spec.template", "template").of(template...),
		field("spec.traffic", "traffic").of(splitRows("TRAFFIC_TARGET_ALLOCATION_TYPE_")...),
		field("spec.instanceSplits", "instanceSplits").of(splitRows("INSTANCE_SPLIT_ALLOCATION_TYPE_")...),
		field("spec.startExecutionToken", "startExecutionToken").onlyRead(),
		field("spec.runExecutionToken", "runExecutionToken").onlyRead(),
	}
}

func splitRows(enumPrefix string) []row {
	return []row{
		field("latestRevision", "type").as(allocation{enumPrefix}),
		field("revisionName", "revision"),
		same("percent"),
		same("tag"),
		ignore("url"),
	}
}

// templateRows returns the rows for a single-level template, as in a service. nestTask adapts them to a job's two levels.
func templateRows() []row {
	return []row{
		field("metadata.name", "revision").onlyRead(),
		ignore("metadata.creationTimestamp"),
		ignoreLabel(run + "startupProbeType"),
		field("metadata.labels", "labels"),

		annotation(autoscaling+"minScale", "scaling.minInstanceCount", text{}),
		annotation(autoscaling+"maxScale", "scaling.maxInstanceCount", text{}),
		annotation(autoscaling+"min-scale", "scaling.minInstanceCount", text{}).onlyRead(),
		annotation(autoscaling+"max-scale", "scaling.maxInstanceCount", text{}).onlyRead(),
		annotation(run+"scaling-cpu-target", "scaling.cpuUtilization", text{}),
		annotation(run+"scaling-concurrency-target", "scaling.concurrencyUtilization", text{}),
		annotation(environment, "executionEnvironment", enum{
			{"gen1", "EXECUTION_ENVIRONMENT_GEN1"}, {"gen2", "EXECUTION_ENVIRONMENT_GEN2"}}),
		annotation(run+"sessionAffinity", "sessionAffinity", text{}),
		annotation(run+"health-check-disabled", "healthCheckDisabled", text{}),
		annotation(run+"vpc-access-connector", "vpcAccess.connector", text{}),
		annotation(run+"vpc-access-egress", "vpcAccess.egress", enum{
			{"all-traffic", "ALL_TRAFFIC"}, {"all", "ALL_TRAFFIC"}, {"private-ranges-only", "PRIVATE_RANGES_ONLY"}}),
		annotation(run+"network-interfaces", "vpcAccess.networkInterfaces", interfaces{}),
		annotation(run+"encryption-key", "encryptionKey", text{}),
		annotation(run+"post-key-revocation-action-type", "encryptionKeyRevocationAction", enum{
			{"prevent-new", "PREVENT_NEW"}, {"shut-down", "SHUTDOWN"}}),
		annotation(run+"encryption-key-shutdown-hours", "encryptionKeyShutdownDuration", duration{unit: time.Hour, quoted: true}),
		annotation(run+"gpu-zonal-redundancy-disabled", "gpuZonalRedundancyDisabled", text{}),
		annotation(run+"mesh", "serviceMesh.mesh", text{}),
		annotation(run+"ambient-networking", "ambientNetworking.enabled", text{}),
		annotation(run+"ambient-scope", "ambientNetworking.ambientScope", enum{
			{"regional", "AMBIENT_SCOPE_REGIONAL"}, {"global", "AMBIENT_SCOPE_GLOBAL"}}),
		annotation(run+"identity", "workloadIdentityConfig.identity", text{}),
		annotation(run+"identity-type", "workloadIdentityConfig.identityType", enum{
			{"service-account", "IDENTITY_TYPE_SERVICE_ACCOUNT"}, {"agent-identity", "IDENTITY_TYPE_AGENT_IDENTITY"}}),
		annotation(run+"identity-certificate-enabled", "workloadIdentityConfig.identityCertificateEnabled", text{}),
		annotation(run+"client-name", "client", text{}),
		annotation(run+"client-version", "clientVersion", text{}),
		ignoreAnnotation(run + "operation-id"),
		field("metadata.annotations", "annotations"),

		field("spec.taskCount", "taskCount"),
		field("spec.parallelism", "parallelism"),
		field("spec.delayExecution", "delayExecution"),
		field("spec.maxRetries", "maxRetries"),
		field("spec.serviceAccountName", "serviceAccount"),
		field("spec.containerConcurrency", "maxInstanceRequestConcurrency"),
		field("spec.timeoutSeconds", "timeout").as(duration{unit: time.Second}),
		field("spec.nodeSelector", "nodeSelector.accelerator").key(run + "accelerator"),
		field("spec.containers", "containers").of(append(processRows(),
			same("ports"),
			same("resources.limits"),
			same("startupProbe"),
			same("livenessProbe"),
			same("readinessProbe"),
			same("sandboxLauncher"),
		)...),
		field("spec.sandboxes.templates", "sandboxes.templates").of(processRows()...),
		field("spec.volumes", "volumes").of(volumeRows()...),
	}
}

// processRows maps what a container and a sandbox have in common.
func processRows() []row {
	return []row{
		same("name"),
		same("image"),
		same("command"),
		same("args"),
		same("workingDir"),
		same("env").of(
			same("name"),
			same("value"),
			field("valueFrom.secretKeyRef.name", "valueSource.secretKeyRef.secret"),
			field("valueFrom.secretKeyRef.key", "valueSource.secretKeyRef.version"),
		),
		same("volumeMounts"),
	}
}

func volumeRows() []row {
	return []row{
		same("name"),
		same("secret").of(
			field("secretName", "secret"),
			same("defaultMode"),
			same("items").of(field("key", "version"), same("path"), same("mode")),
		),
		same("emptyDir").of(same("medium").as(enum{{"Memory", "MEMORY"}, {"Disk", "DISK"}}), same("sizeLimit")),
		same("nfs"),
		field("csi", "gcs").by("gcsfuse.run.googleapis.com").of(
			same("readOnly"),
			field("volumeAttributes.bucketName", "bucket"),
			field("volumeAttributes.mountOptions", "mountOptions").as(commas{}),
		),
		field("csi", "cloudSqlInstance").by("cloudsql.run.googleapis.com").of(
			field("volumeAttributes.instances", "instances").as(commas{}),
		),
	}
}
