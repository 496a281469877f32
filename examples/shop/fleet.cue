// A shop in two stages. Staging is the default, and `-t stage=prod` selects production.
package shop

_stage: *"staging" | "prod" @tag(stage)

_settings: {
	staging: {project: "acme-staging", number: "123456789012", maxInstances: 3, warmInstances: 0, logLevel: "debug"}
	prod:    {project: "acme-prod", number: "210987654321", maxInstances: 20, warmInstances: 1, logLevel: "info"}
}[_stage]

fleet:         "shop"
project:       _settings.project
projectNumber: _settings.number
region:        "europe-west1"

_registry: "europe-docker.pkg.dev/acme-images/shop"

// What every service gets. A service overrides a default (*) by naming another value.
services: [Key=string]: {
	labels: stage:             _stage
	scaling: maxInstanceCount: *_settings.maxInstances | int

	// Each service runs as its own account, and only those that refer to it may call it.
	allowCallers: true
	template: serviceAccount: "shop-\(Key)"

	template: containers: app: {
		ports: [{containerPort: 8080}]
		resources: limits: {cpu: *1 | number, memory: *"512Mi" | string}
		startupProbe: httpGet: path: "/healthz"
		env: LOG_LEVEL: *_settings.logLevel | string
	}
}

jobs: [Key=string]: template: template: serviceAccount: "shop-\(Key)"
workerPools: [Key=string]: template: serviceAccount: "shop-\(Key)"

// A template that has this reaches the shop's database through Cloud SQL.
_withDatabase: {
	let instance = "\(project):\(region):shop"
	volumes: cloudsql: cloudSqlInstance: instances: [instance]
	containers: app: {
		volumeMounts: cloudsql: mountPath: "/cloudsql"
		env: {
			DB_HOST:     "/cloudsql/\(instance)"
			DB_PASSWORD: {secret: "db-password", version: "3"}
		}
	}
}
