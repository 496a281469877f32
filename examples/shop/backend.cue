package shop

services: auth: template: containers: app: {
	image: "\(_registry)/auth:3.1.2"
	env: SIGNING_KEY: secret: "auth-signing-key"
}

services: catalog: {
	dependsOn: ["migrate"]
	template:  _withDatabase
	template: containers: app: {
		image: "\(_registry)/catalog:1.9.0"
		resources: limits: memory: "1Gi"
	}
}

// Orders and payments refer to each other, so they deploy together.
services: orders: {
	dependsOn: ["migrate"]
	template:  _withDatabase
	template: containers: app: {
		image: "\(_registry)/orders:2.2.1"
		env: {
			MAILER_URL:   services.mailer.#url
			PAYMENTS_URL: services.payments.#url
		}
	}
}

services: payments: {
	preventDelete: true
	template: containers: app: {
		image: "\(_registry)/payments:1.0.7"
		env: {
			CALLBACK_URL: "\(services.orders.#url)/paid"
			PROVIDER_KEY: {secret: "payment-provider-key", version: "2"}
		}
	}
}

services: mailer: template: containers: app: {
	image: "\(_registry)/mailer:0.8.0"
	env: DRY_RUN: _stage != "prod"
}

// A schedule calls this one each morning.
services: reports: {
	dependsOn: ["migrate"]
	schedules: daily:          {cron: "0 6 * * *", timeZone: "Europe/Brussels", path: "/daily", attemptDeadline: "15m"}
	scaling: maxInstanceCount: 1
	template: _withDatabase & {
		timeout: "15m"
		containers: app: {
			image: "\(_registry)/reports:1.1.0"
			resources: limits: {cpu: 2, memory: "2Gi"}
		}
	}
}
