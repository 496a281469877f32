// Package schema describes Cloud Run services, jobs and worker pools as runcue accepts them.
//
// This file adds runcue's own fields to the API's, and the few limits that
// cannot change. Limits that Google may relax are rules of `runcue vet`, which
// skipRules can switch off.
package schema

import "time"

// What every kind has.
_resource: {
	// The project's ID. The default is the fleet's.
	project?: string
	// The project's number, which is part of every URL.
	projectNumber?: int & >=0 | =~"^[0-9]+$"
	// The region. The default is the fleet's.
	region?: string & !="global" & !="-"

	// Keys of services, jobs or worker pools that must be ready first, where no URL shows it.
	dependsOn?: #Set
	// Paths of fields that another tool owns, such as "template.containers.app.image".
	unmanaged?: #Set
	// Never let runcue delete it, even after it has left the configuration.
	preventDelete?: bool
	// Resolve each image's tag to its digest before a deploy. The default is the fleet's.
	pinImages?: bool
	// IAM members that get a role other than the invoker's on it, by role, such as "roles/run.viewer".
	iam?: [string]: #Set
	// IDs of vet rules to switch off for it.
	skipRules?: #Set

	// The name, project and region after defaults, and the full resource name. Read-only.
	#resolved: {name: string, project: string, region: string, resource: string}
}

#Service: _resource & {
	// IAM members that may call the service, such as "allUsers".
	invokers?: #Set
	// Let the service account of each resource that refers to this one call it.
	allowCallers?: bool
	// Remove every other member that has roles/run.invoker without a condition.
	exclusiveInvokers?: bool
	// Cloud Scheduler jobs that call the service, by name.
	schedules?: [string]: #ServiceSchedule
	// Pub/Sub subscriptions that push to the service, by name.
	subscriptions?: [string]: #Subscription
	// Give each new revision its traffic in steps, and take that back if it does badly.
	canary?: #Canary

	// The service's URL, known before it is deployed. Read-only.
	#url: string

	// The host of that URL. Read-only.
	#host: string

	// The URL of each tag in `traffic`. Read-only.
	#tagUrl: [string]: string
}

#Canary: {
	// The percentages before 100, ascending. The default is none.
	steps?: [...int32]
	// How long each step is watched. The default is "5m".
	hold?: time.Duration
	// A GET of the new revision's tag URL, before it gets traffic. 2xx passes. The default path is "/".
	check?: path?: string & !=""
	// The highest share of 5xx answers, in percent. The default is 1, and 100 turns the limit off.
	maxErrorPercent?: number
	// The highest 99th percentile of latency, such as "800ms".
	maxLatency?: time.Duration
	// How many requests each step needs to pass. The default is 1, or 0 if there is a check.
	minRequests?: int32
	// The traffic tag of the new revision. The default is "canary".
	tag?: string
}

#Job: _resource & {
	// IAM members that may run the job.
	invokers?: #Set
	// Remove every other member that has roles/run.invoker without a condition.
	exclusiveInvokers?: bool
	// Run the job before what depends on it: once for each change of its template, or until it has succeeded once.
	runOn?: "change" | "create"
	// Cloud Scheduler jobs that run the job, by name.
	schedules?: [string]: #JobSchedule
}

#WorkerPool: _resource

// One item of the top-level list waves, which orders a release across regions.
#Wave: {
	// The regions that are released together.
	regions!: [...string]
	// How long the next wave waits after this one is done, such as "30m". The default is not to wait.
	wait?: time.Duration
}

#Subscription: {
	// The topic: an ID in the service's project, or "projects/P/topics/T". It must exist, and cannot be changed.
	topic!: string
	// The subscription's ID, which is unique in the project. The default is SERVICENAME-NAME.
	id?: string
	// The path to push to, with any query. The default is "/".
	path?: string
	// Who pushes. The default is the service's own account. It is granted roles/run.invoker.
	serviceAccount?: string
	// How long Pub/Sub waits for an answer, 10 to 600. The default is the service's timeout, up to 600.
	ackDeadlineSeconds?: int32
	// How long Pub/Sub waits before it pushes a failed message again. The default is from "10s" to "600s".
	retryPolicy?: {
		minimumBackoff?: time.Duration
		maximumBackoff?: time.Duration
	}
	// After how much idle time Pub/Sub deletes the subscription with its messages. The default is never.
	expirationPolicy?: ttl?: time.Duration
	// Where a message goes after too many failed pushes. runcue makes the grants that Pub/Sub needs for that.
	deadLetterPolicy?: {
		// A topic, written like the field topic. It needs a subscription of its own, or the messages are lost.
		deadLetterTopic!: string
		// 5 to 100. The default is 5.
		maxDeliveryAttempts?: int32
	}
	// Deliver only the messages whose attributes match. It cannot be changed.
	filter?: string
	// Deliver the messages of one ordering key in order. It cannot be changed.
	enableMessageOrdering?: bool
	// How long an undelivered message is kept, "10m" to "744h". Left out, a new subscription gets 7 days, and a live one keeps its value.
	messageRetentionDuration?: time.Duration
	// Push a message's data as the body, with no JSON around it. writeMetadata sends its attributes as headers.
	noWrapper?: writeMetadata?: bool
}

#JobSchedule: _schedule & {
	// Arguments that replace those of the job's main container, in the runs of this schedule.
	args?: [...string]
	// Environment variables that are added to the job's main container, in the runs of this schedule.
	env?: [string]: string | int | bool
}

_schedule: {
	// When to run, as five cron fields or in Scheduler's English.
	cron!: string
	// What the schedule is for. Left out, a description that someone else wrote is kept.
	description?: string
	// The time zone of cron, such as "Europe/Paris". The default is UTC.
	timeZone?: string
	// How long Scheduler waits for an answer. The default is "3m".
	attemptDeadline?: time.Duration
	// How Scheduler repeats a call that has failed. By default it does not.
	retryConfig?: {
		retryCount?:         int32
		maxRetryDuration?:   time.Duration
		minBackoffDuration?: time.Duration
		maxBackoffDuration?: time.Duration
		maxDoublings?:       int32
	}
	// Who calls. The default is the target's own account. It is granted the role that the call needs.
	serviceAccount?: string
	// Pause or resume the schedule. Left out, a pause by hand is kept.
	paused?: bool
	// The Scheduler job's ID. The default is TARGETNAME-NAME.
	id?: string
	// The Scheduler job's region. The default is the target's.
	region?: string
}

#ServiceSchedule: _schedule & {
	// The path to call, with any query. The default is "/".
	path?: string
	// The default is POST.
	method?: "POST" | "GET" | "HEAD" | "PUT" | "DELETE" | "PATCH" | "OPTIONS"
	// Headers of the request.
	headers?: [string]: string
	// The body of the request.
	body?: string
}

// A list, or a struct whose true fields are the items. Only the struct merges.
#Set: [...string] | {[string]: bool}

// An environment variable under its name: a literal, a secret, or null to leave it out.
#EnvValue: string | int | bool | null | #SecretKeySelector

// In a probe, 0 stands for the container's port.
#Port: int & >=0 & <=65535

#ContainerPort: containerPort?: #Port & >0
#HTTPGetAction: port?:          #Port
#TCPSocketAction: port?:        #Port
#GRPCAction: port?:             #Port

#TrafficTarget: percent?: >=0 & <=100
#InstanceSplit: percent?: >=0 & <=100

#RevisionTemplate: maxInstanceRequestConcurrency?: >=0
#RevisionScaling: {minInstanceCount?: >=0, maxInstanceCount?: >=0}
#ServiceScaling:  {minInstanceCount?: >=0, maxInstanceCount?: >=0, manualInstanceCount?: >=0}
#WorkerPoolScaling: manualInstanceCount?: >=0
#ExecutionTemplate: {taskCount?: >=0, parallelism?: >=0}
#TaskTemplate: maxRetries?: >=0
