package fleet

import "runcue.dev/schema"

project: "my-project"
region:  "europe-west1"

// The project's number is part of every URL. Put in your own, which
// `gcloud projects describe` shows, or delete the line and plan looks it up.
projectNumber: "123456789012"

// What every service gets, unless it names another value.
services: [string]: {
	scaling: maxInstanceCount: *10 | int
	template: containers: app: resources: limits: memory: *"512Mi" | string
}

// Naming schema.#Service is optional. It lets an editor complete the fields.
services: api: schema.#Service & {
	template: containers: app: image: "us-docker.pkg.dev/google-samples/containers/gke/hello-app:1.0"
}

// web refers to api, so it is deployed once api is ready.
services: web: schema.#Service & {
	template: containers: app: {
		image: "us-docker.pkg.dev/google-samples/containers/gke/hello-app:1.0"
		env: API_URL: services.api.#url
	}
}
