package rules

import (
	"slices"

	"github.com/runcue/runcue/internal/api/kind"
)

// all returns every rule.
func all() []rule { return append(fleetRules(), resourceRules()...) }

// resourceRules run once for each resource.
func resourceRules() []rule {
	return slices.Concat(addressRules(), createRules(), ownRules(), referenceRules(), settingRules(),
		containerRules(), sizeRules(), trafficRules(), volumeRules(), workerRules(), scheduleRules(), subscriptionRules(), canaryRules(),
		[]rule{skipRule()})
}

// fleetRules run once.
func fleetRules() []rule {
	return append([]rule{
		{"fleet-name", levelRequired, anyKind(fleetName), "`fleet` is a label value: up to 63 lower-case letters, digits, `_` and `-`."},
		{"service-duplicate", levelRequired, anyKind(serviceDuplicate), "No two keys of one kind deploy to the same name, project and region."},
		{"depends-on-cycle", levelRequired, anyKind(dependsOnCycle), "`dependsOn` alone forms no cycle. URL references may."},
		{"schedule-duplicate", levelRequired, anyKind(scheduleDuplicate), "No two schedules have the same ID, project and region."},
		{"subscription-duplicate", levelRequired, anyKind(subscriptionDuplicate),
			"No two subscriptions have the same ID and project, even in different regions."},
	}, waveRules()...)
}

// addressRules run for external services too.
func addressRules() []rule {
	return []rule{
		{"service-name", levelRequired, anyKind(serviceName),
			"A name has up to 63 lower-case letters, digits and hyphens, starts with a letter and does not end with a hyphen."},
		{"project", levelRequired, anyKind(project), "`project` is a project ID or number."},
		{"region", levelRequired, anyKind(region), "`region` has the form of a region's name."},
		{"region-unknown", levelWarning, anyKind(regionUnknown), "`region` is one that this release knows."},
	}
}

// createRules warn in Check and fail in CheckCreate.
func createRules() []rule {
	return []rule{
		{"service-name-length", levelWarning, only(nameLength, kind.Service, kind.WorkerPool),
			"The name of a service or a worker pool has at most 49 characters. An error when the plan creates it."},
		{"image-unmanaged", levelWarning, anyKind(imageUnmanaged),
			"An `unmanaged` image has a value to start from. An error when the plan creates the resource."},
	}
}

// skipRule runs for the fleet and for each resource.
func skipRule() rule {
	return rule{"skip-rules", levelRequired, anyKind(skipRules), "`skipRules` names rules that exist and can be skipped."}
}

func ownRules() []rule {
	return []rule{
		{"depends-on-unknown", levelRequired, anyKind(dependsOnUnknown),
			"`dependsOn` names keys of `services`, `jobs`, `workerPools` or `external`."},
		{"unmanaged-path", levelRequired, anyKind(unmanagedPath), "Each `unmanaged` path can match a field."},
		{"unmanaged-container", levelWarning, anyKind(unmanagedContainer),
			"A container that is `unmanaged` as a whole is declared. Skip this for a sidecar that another tool adds."},
		{"own-mark", levelRequired, anyKind(ownershipMetadata),
			"No label or annotation is `runcue-fleet`, `runcue-owned` or under `client.knative.dev/`."},
		{"invoker-member", levelError, anyKind(invokerMember),
			"Each item of `invokers` and `iam` is an IAM member, such as `allUsers` or `serviceAccount:EMAIL`."},
		{"iam-role", levelRequired, anyKind(iamRole), "Each key of `iam` is a predefined or a custom role, other than `roles/run.invoker`."},
		{"iam-public", levelWarning, anyKind(iamPublic), "`iam` gives no role to `allUsers` or `allAuthenticatedUsers`."},
		{"exclusive-unmanaged", levelRequired, anyKind(exclusiveUnmanaged),
			"A resource with `exclusiveInvokers` does not leave all its `invokers` `unmanaged`."},
	}
}

func referenceRules() []rule {
	return []rule{
		{"url-disabled", levelError, anyKind(urlDisabled), "Nothing refers to the URL of a service with `defaultUriDisabled`."},
		{"url-length", levelError, anyKind(urlLength), "The first label of a URL that is referred to, tag included, has at most 63 characters."},
		{"url-tag", levelWarning, anyKind(urlTag), "A tag in a literal URL is in that service's `traffic`, unless its traffic is `unmanaged`."},
		{"url-internal", levelWarning, anyKind(urlInternal), "A resource that refers to an internal-only service has `vpcAccess`."},
		{"caller-not-invoker", levelWarning, anyKind(callerNotInvoker),
			"A service that declares `invokers` allows the account of each resource that refers to it."},
		{"caller-default-account", levelWarning, anyKind(callerDefaultAccount),
			"`allowCallers` does not allow a project's default service account."},
		{"iap-invoker", levelWarning, services(iapInvoker), "A service with `iapEnabled` allows IAP's service agent."},
	}
}

func settingRules() []rule {
	return []rule{
		{"description-length", levelError, anyKind(descriptionLength), "`description` has at most 512 characters."},
		{"reserved-namespace", levelError, anyKind(reservedNamespace),
			"No label or annotation is under `run.googleapis.com`, `cloud.googleapis.com`, `serving.knative.dev` or `autoscaling.knative.dev`."},
		{"label", levelError, anyKind(label),
			"There are at most 64 labels. Keys and values have up to 63 lower-case letters, digits, `_` and `-`, and keys start with a letter. " +
				"A warning for a template's labels."},
		{"launch-stage", levelError, anyKind(launchStage), "`launchStage` is `ALPHA`, `BETA` or `GA`."},
		{"launch-stage-preview", levelWarning, anyKind(launchStagePreview),
			"A resource that declares `GA` has no `serviceMesh`, which is in preview."},
		{"timeout", levelError, services(timeout), "A service's `timeout` is 0 to 3600 seconds."},
		{"concurrency", levelError, services(concurrency), "`maxInstanceRequestConcurrency` is 0 to 1000."},
		{"scaling-range", levelError, services(scalingRange),
			"Instance counts are not negative, and a minimum is at most the maximum beside it."},
		{"scaling-manual", levelError, services(scalingManual), "`manualInstanceCount` comes with `scalingMode: \"MANUAL\"`."},
		{"scaling-manual-bounds", levelWarning, services(scalingManualBounds),
			"A service with manual scaling has no minimum or maximum in its own `scaling`."},
		{"scaling-utilization", levelWarning, services(scalingUtilization),
			"`cpuUtilization` is 0.1 to 0.9 and `concurrencyUtilization` 0.1 to 0.95. One of them may be 0."},
		{"service-account", levelWarning, anyKind(serviceAccount),
			"`serviceAccount` is the ID or the email address of a service account, in lower case."},
		{"service-account-email", levelRequired, anyKind(accountNeedsEmail),
			"If `project` is a number, the `serviceAccount` of a template, a schedule or a subscription is an email address."},
		{"vpc-access", levelError, anyKind(vpcAccess),
			"`vpcAccess` has a connector or one network interface, and an interface has a network or a subnetwork."},
		{"vpc-connector", levelWarning, anyKind(vpcConnector),
			"A connector is a name in the service's region, or `projects/P/locations/L/connectors/C`, in lower case."},
		{"vpc-region", levelError, anyKind(vpcRegion), "A connector or a subnetwork is in the resource's region."},
		{"vpc-network", levelWarning, anyKind(vpcNetwork),
			"A network or subnetwork is a name or a full resource name, in lower case. A network tag is a name."},
		{"encryption-key", levelError, anyKind(encryptionKey), "`encryptionKey` is a full key name, and is set if its revocation settings are."},
	}
}

func containerRules() []rule {
	return []rule{
		{"container-count", levelError, anyKind(containerCount), "A resource has 1 to 10 containers."},
		{"container-name", levelError, anyKind(containerName),
			"A container's name has up to 63 lower-case letters, digits, hyphens and dots, with a letter or digit at each end."},
		{"container-duplicate", levelRequired, anyKind(containerDuplicate), "Container names are unique."},
		{"container-depends-on", levelError, anyKind(containerDependsOn), "A container's `dependsOn` names other containers and forms no cycle."},
		{"container-depends-probe", levelError, anyKind(containerDependsProbe),
			"A container that another depends on has a `startupProbe`. The one with the port gets a default probe."},
		{"image", levelError, anyKind(imageReference), "A container has a well-formed image, or `sourceCode`."},
		{"image-tag", levelWarning, anyKind(imageTag),
			"An image that runcue manages has a digest, or a tag other than `latest`, unless `pinImages` is set."},
		{"image-registry", levelWarning, anyKind(imageRegistry),
			"An image is in Artifact Registry, `gcr.io`, Docker Hub or `ghcr.io`. Any other registry needs a remote repository."},
		{"image-repository", levelWarning, anyKind(imageRepository),
			"An image's path is `PROJECT/REPOSITORY/IMAGE` in Artifact Registry, and `PROJECT/IMAGE` in `gcr.io`."},
		{"port-count", levelError, services(portCount), "A container has at most one port. With sidecars, exactly one container has one."},
		{"port", levelError, services(port), "A port is 1 to 65535, and its name is `http1` or `h2c`."},
		{"args-count", levelError, anyKind(argsCount), "All containers together have at most 1000 arguments."},
		{"working-dir", levelWarning, anyKind(workingDir), "`workingDir` is absolute."},
		{"env-reserved", levelError, anyKind(envReserved),
			"No env var is `K_SERVICE`, `K_REVISION` or `K_CONFIGURATION`, or `PORT` in a container that has a port."},
		{"env-size", levelError, anyKind(envSize),
			"An env value has at most 32768 bytes, and all containers together have at most 1000 env vars."},
		{"env-name", levelWarning, anyKind(envName),
			"An env name is not empty, contains no `=`, space or control character, and does not start with `X_GOOGLE_`."},
		{"env-duplicate", levelWarning, anyKind(envDuplicate), "Env names are unique in a container."},
		{"env-credential", levelWarning, anyKind(envCredential), "No literal env value looks like a credential."},
		{"secret", levelError, anyKind(secretReference),
			"A secret is `NAME` or `projects/P/secrets/NAME`, and its version is a number or an alias."},
		{"probe-action", levelError, anyKind(probeAction),
			"A probe has one of `httpGet`, `tcpSocket` and `grpc`, and its port is at most 65535."},
		{"probe-tcp", levelWarning, anyKind(probeTCP), "Only a startup probe uses `tcpSocket`."},
		{"probe-timing", levelWarning, anyKind(probeTiming),
			"Delay, period and timeout are at most 240 seconds for a startup probe and 3600 for a liveness probe. " +
				"A readiness probe has no delay and a timeout of at most 300."},
		{"probe-timeout", levelWarning, anyKind(probeTimeout), "A probe's timeout is at most its period."},
		{"probe-startup", levelWarning, anyKind(probeStartup),
			"A startup probe's threshold times its period is at most 600 seconds, or 1800 with a GPU."},
	}
}

func sizeRules() []rule {
	return []rule{
		{"limits", levelError, anyKind(limits),
			"`limits` has only `cpu`, `memory` and `nvidia.com/gpu`. They and a volume's `sizeLimit` are quantities."},
		{"cpu", levelError, anyKind(cpu), "`cpu` is 0.08 to 1, 2, 4, 6 or 8. A warning with a GPU."},
		{"cpu-memory", levelError, anyKind(cpuMemory),
			"`memory` suits `cpu`: 128Mi to 512Mi below 0.5, to 1Gi below 1, to 4Gi at 1, to 8Gi at 2; 2Gi to 16Gi at 4; 4Gi to 24Gi at 6; " +
				"4Gi to 32Gi at 8. A warning with a GPU."},
		{"cpu-total", levelWarning, anyKind(cpuTotal), "All containers together have at most 8 CPUs, without a GPU."},
		{"cpu-fraction", levelError, services(cpuFraction), "Less than 1 CPU in all needs concurrency 1, `cpuIdle` and the first generation."},
		{"memory-small", levelError, services(memorySmall), "Less than 512Mi in all needs `cpuIdle` and the first generation."},
		{"gpu", levelWarning, anyKind(gpu),
			"One container has one GPU, with an accelerator, the second generation and no `cpuIdle`. `gpuZonalRedundancyDisabled` needs a GPU."},
		{"gpu-size", levelWarning, anyKind(gpuSize),
			"`nvidia-l4` has at least 4 CPUs and 16Gi, and `nvidia-rtx-pro-6000` 20 to 30 CPUs and at least 80Gi."},
	}
}

func trafficRules() []rule {
	return []rule{
		{"traffic-sum", levelError, anyKind(trafficSum), "Percentages are 0 to 100 and add up to 100."},
		{"traffic-revision", levelError, anyKind(trafficRevision),
			"A target has `revision` exactly if its type is REVISION, and the revision starts with the name of its service or pool."},
		{"tag-duplicate", levelRequired, services(tagDuplicate), "Traffic tags are unique."},
		{"tag-length", levelError, services(tagLength), "A tag and the service's name have at most 46 characters together."},
		{"tag-name", levelWarning, services(tagName),
			"A tag has 3 to 47 lower-case letters, digits and hyphens, starts with a letter and does not end with a hyphen."},
	}
}

func volumeRules() []rule {
	return []rule{
		{"volume-duplicate", levelRequired, anyKind(volumeDuplicate), "Volume names are unique."},
		{"volume-name", levelWarning, anyKind(volumeName),
			"A volume's name has up to 63 letters, digits, hyphens and underscores, with a letter or digit at each end."},
		{"volume-source", levelWarning, anyKind(volumeSource),
			"A volume has a source, a Cloud SQL volume an instance, and an NFS volume a server and an absolute path."},
		{"volume-bucket", levelError, anyKind(volumeBucket), "A Cloud Storage volume has a bucket."},
		{"volume-target", levelWarning, anyKind(volumeTarget), "A bucket is a bare name, and it and a Cloud SQL instance are in lower case."},
		{"volume-generation", levelWarning, anyKind(volumeGeneration),
			"Cloud Storage and NFS volumes have the second generation, and so at least 512Mi."},
		{"cloudsql", levelError, anyKind(cloudSQL),
			"A Cloud SQL volume, and no other, is named `cloudsql`. Its instances are `PROJECT:REGION:INSTANCE`."},
		{"cloudsql-mount", levelWarning, anyKind(cloudSQLMount), "A Cloud SQL volume is mounted at `/cloudsql`."},
		{"secret-mode", levelError, anyKind(secretMode), "A secret file's mode is 0 to 511 (`0o777`)."},
		{"secret-path", levelWarning, anyKind(secretPath),
			"A secret item's path is relative and has no `..`, and a secret's mount has no `subPath`."},
		{"mount-volume", levelError, anyKind(mountVolume), "A mount names a volume."},
		{"mount-path", levelError, anyKind(mountPath), "A mount path is absolute, has no `:`, and is not under `/dev`, `/proc` or `/sys`."},
		{"mount-duplicate", levelWarning, anyKind(mountDuplicate), "Mount paths are unique in a container."},
	}
}

func workerRules() []rule {
	return []rule{
		{"worker-cpu", levelError, only(workerCPU, kind.Job, kind.WorkerPool),
			"A job or a worker pool has at least 1 CPU in all, and no `cpuIdle`."},
		{"worker-memory", levelError, only(workerMemory, kind.Job, kind.WorkerPool), "A job or a worker pool has at least 512Mi in all."},
		{"worker-field", levelWarning, only(workerField, kind.Job, kind.WorkerPool),
			"A job or a worker pool has no `readinessProbe`, `baseImageUri` or `sourceCode`, which are for services."},
		{"pool-instances", levelError, only(poolInstances, kind.WorkerPool), "A worker pool's `manualInstanceCount` is not negative."},
		{"job-tasks", levelError, jobs(jobTasks), "`taskCount` is 0 to 10,000, `maxRetries` 0 to 10, and `parallelism` not negative."},
		{"job-parallelism", levelWarning, jobs(jobParallelism), "`parallelism` is at most `taskCount`."},
		{"job-timeout", levelError, jobs(jobTimeout),
			"A task's `timeout` is 0 to 168 hours, or at most 12 with a GPU. More than 1 hour with a GPU is a warning without `BETA`."},
		{"job-runtime", levelError, jobs(jobRuntime),
			"A job has the second generation and no `livenessProbe`, and with a GPU it has `gpuZonalRedundancyDisabled`."},
		{"job-env-reserved", levelError, jobs(jobEnvReserved), "No env var of a job is one of the `CLOUD_RUN_` names that Cloud Run sets."},
		{"migration-order", levelWarning, anyKind(migrationOrder),
			"A resource with the same image name as a migration depends on that job, directly or indirectly."},
		{"run-name-length", levelRequired, jobs(runNameLength),
			"The name of a job with `runOn` has at most 52 characters, to leave room for a token."},
	}
}

func scheduleRules() []rule {
	return []rule{
		{"schedule-id", levelRequired, eachSchedule(scheduleID),
			"A schedule's name and `id` have only letters, digits, `_` and `-`, the ID at most 500. Its `region` has the form of a region's name."},
		{"schedule-cron", levelError, eachSchedule(scheduleCron),
			"`cron` is five valid fields or one of Scheduler's English forms, and names a date that exists."},
		{"schedule-time-zone", levelError, eachSchedule(scheduleTimeZone),
			"`timeZone` is a name in the tz database. An abbreviation such as `EST` is a warning."},
		{"schedule-account", levelRequired, eachSchedule(scheduleAccount), "A schedule or its target declares a well-formed `serviceAccount`."},
		{"schedule-account-project", levelError, eachSchedule(scheduleAccountProject),
			"The account that a schedule calls as is in its target's project."},
		{"schedule-limits", levelError, eachSchedule(scheduleLimits),
			"`attemptDeadline` is 15 seconds to 30 minutes, `retryCount` is 0 to 5, nothing else in `retryConfig` is negative, " +
				"and `description` has at most 500 characters."},
		{"schedule-overrides", levelRequired, eachSchedule(scheduleOverrides),
			"A job whose schedule has `args` or `env` has one main container, and no env name is empty or contains `=`."},
		{"schedule-credential", levelWarning, eachSchedule(scheduleCredential), "No value in a schedule's `env` looks like a credential."},
		{"schedule-request", levelRequired, eachSchedule(scheduleRequest),
			"`path` starts with `/` and is escaped as in a URL, only POST, PUT and PATCH have a `body`, and no header is one that Scheduler sets."},
		{"schedule-unreachable", levelError, eachSchedule(scheduleUnreachable),
			"Scheduler can call the service: no `defaultUriDisabled`, IAP or `INGRESS_TRAFFIC_NONE`, a first label of at most 63 characters " +
				"in its URL, and a `path` that `canary-check-path` would accept."},
		{"schedule-content-type", levelWarning, eachSchedule(scheduleContentType), "A JSON `body` comes with a `Content-Type` header."},
		{"schedule-deadline", levelWarning, eachSchedule(scheduleDeadline),
			"Neither a service's declared `timeout` nor a schedule's declared `attemptDeadline` is cut short by the other."},
	}
}

func canaryRules() []rule {
	return []rule{
		{"canary-values", levelRequired, ofCanary(canaryValues),
			"`steps` ascend within 1 to 99, `maxErrorPercent` is 0 to 100, `maxLatency` is above 0, and nothing is negative."},
		{"canary-traffic", levelRequired, ofCanary(canaryTraffic),
			"A service with a `canary` declares no split, and its traffic is not `unmanaged`."},
		{"canary-tag", levelRequired, ofCanary(canaryTag),
			"The canary's `tag` is a valid tag that `traffic` does not declare. With the service's name, it has at most 46 characters."},
		{"canary-check", levelRequired, ofCanary(canaryCheck),
			"`check.path` is a URL path, and the service can be reached from outside: open ingress, no IAP, no `defaultUriDisabled`."},
		{"canary-check-path", levelError, ofCanary(canaryCheckPath),
			"`check.path` is not `/healthz`, `/eventlog` or under `/_ah/`, which Google reserves. Any other that ends in `z` is a warning."},
		{"canary-instances", levelError, ofCanary(canaryInstances),
			"With manual scaling, steps have at least two instances. A step that leaves a revision less than a whole one is a warning."},
		{"canary-hold", levelWarning, ofCanary(canaryHold),
			"If a canary analyzes metrics, `hold` is at least four minutes, the delay of the metrics."},
		{"canary-unjudged", levelWarning, ofCanary(canaryLimitsWithoutSteps),
			"`maxErrorPercent`, `maxLatency` and `minRequests` come with `steps`."},
	}
}
