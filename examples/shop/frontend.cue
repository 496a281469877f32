package shop

services: web: {
	invokers: ["allUsers"]
	scaling: minInstanceCount: _settings.warmInstances
	template: containers: app: {
		image: "\(_registry)/web:2.0.3"
		env: {
			API_URL:    "\(services.api.#url)/v1"
			PUBLIC_URL: services.web.#url // its own URL, known before the first deploy
		}
	}
}

services: api: {
	scaling: minInstanceCount: _settings.warmInstances
	template: containers: {
		app: {
			image:     "\(_registry)/api:1.4.0"
			dependsOn: ["collector"]
			env: {
				AUTH_URL:                    services.auth.#url
				CATALOG_URL:                 services.catalog.#url
				ORDERS_URL:                  services.orders.#url
				OTEL_EXPORTER_OTLP_ENDPOINT: "http://localhost:4317"
			}
		}
		// A sidecar that forwards traces.
		collector: {
			image: "\(_registry)/otel-collector:0.112.0"
			resources: limits: {cpu: 1, memory: "256Mi"}
			startupProbe: tcpSocket: port: 4317
		}
	}
}
