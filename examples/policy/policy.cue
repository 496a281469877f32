// The platform team owns this file. It is plain CUE, so it holds for every
// service, and skipRules cannot switch it off.
package billing

services: [string]: {
	// Every service names the team that owns it.
	labels: team!: "invoicing" | "payments"

	// No service grows past 20 instances, at either level.
	scaling: maxInstanceCount: *5 | int & >0 & <=20
	template: scaling?: maxInstanceCount?: <=20

	// Images come from the approved registry.
	template: containers: [string]: image: =~"^europe-docker\\.pkg\\.dev/acme-approved/"

	// Everything stays in Europe, whether the region is inherited or set.
	#resolved: region: =~"^europe-"
}
