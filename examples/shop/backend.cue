package shop

services: auth: template: containers: app: {
	image: "\(_registry)/auth:3.1.2"
	env: SIGNING_KEY: secret: "auth-signing-key"
}

services: catalog: _withDatabase & {
	template: containers: app: {
		image: "\(_registry)/catalog:1.9.0"
		resources: limits: memory: "1Gi"
	}
}

// Orders and payments refer to each other, so they deploy together.
services: orders: _withDatabase & {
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

// Cloud Scheduler calls this one. It reads tables that orders creates, which no URL shows.
services: reports: _withDatabase & {
	dependsOn: ["orders"]
	invokers: ["serviceAccount:scheduler@\(project).iam.gserviceaccount.com"]
	scaling: maxInstanceCount: 1
	template: {
		timeout: "15m"
		containers: app: {
			image: "\(_registry)/reports:1.1.0"
			resources: limits: {cpu: 2, memory: "2Gi"}
		}
	}
}
