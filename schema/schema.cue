// Package schema describes a Cloud Run service as runcue accepts it.
//
// This file adds runcue's own fields to the API's, and the few limits that
// cannot change. Limits that Google may relax are rules of `runcue vet`, which
// skipRules can switch off.
package schema

#Service: {
	// The project's ID. The default is the fleet's.
	project?: string
	// The project's number, which is part of every URL.
	projectNumber?: int & >=0 | =~"^[0-9]+$"
	// The region. The default is the fleet's.
	region?: string & !="global" & !="-"

	// Keys of services that must be ready first, where no URL shows it.
	dependsOn?: #Set
	// Paths of fields that another tool owns, such as "template.containers.app.image".
	unmanaged?: #Set
	// IAM members that may call the service, such as "allUsers".
	invokers?: #Set
	// Let the service account of each service that refers to this one call it.
	allowCallers?: bool
	// Never let --prune delete the service, even after it has left the configuration.
	preventDelete?: bool
	// IDs of vet rules to switch off for this service.
	skipRules?: #Set

	// The service's URL, known before it is deployed. Read-only.
	#url: string

	// The host of that URL. Read-only.
	#host: string

	// The URL of each tag in `traffic`. Read-only.
	#tagUrl: [string]: string

	// The name, project and region after defaults. Read-only.
	#resolved: {name: string, project: string, region: string}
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

#RevisionTemplate: maxInstanceRequestConcurrency?: >=0
#RevisionScaling: {minInstanceCount?: >=0, maxInstanceCount?: >=0}
#ServiceScaling: {minInstanceCount?: >=0, maxInstanceCount?: >=0, manualInstanceCount?: >=0}
