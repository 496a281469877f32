package shop

fleet:   "shop"
project: "acme-prod"
region:  "us-central1"

_version: *"1.4" | string @tag(version)
_wait:    *"30m" | string @tag(wait)
_image:   "europe-docker.pkg.dev/acme-prod/shop/api:\(_version)"

// The smaller region gets each release first. us-central1 is not listed, so it is the last wave.
waves: [{regions: ["europe-west4"], wait: _wait}]

// The first wave depends on the migration, so the migration runs in that wave.
jobs: migrate: {
	runOn: "change"
	template: template: containers: app: {image: _image, args: ["migrate"]}
}

for r in ["europe-west4", "us-central1"] {
	services: "api-\(r)": {
		name:      "api"
		region:    r
		dependsOn: ["migrate"]
		invokers:  ["allUsers"]
		template:  {serviceAccount: "api-runtime", containers: app: image: _image}
	}
}

// One subscription delivers each message once, so the worker runs in one region.
services: worker: {
	dependsOn:         ["migrate"]
	ingress:           "INGRESS_TRAFFIC_INTERNAL_ONLY"
	exclusiveInvokers: true
	iam: "roles/run.viewer": ["group:support@example.com"]
	subscriptions: orders:   {topic: "orders", path: "/events", serviceAccount: "orders-push"}
	template: {
		serviceAccount: "worker-runtime"
		timeout:        "2m"
		containers: app: {image: _image, args: ["work"]}
	}
}
