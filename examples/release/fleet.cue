package shop

fleet:   "shop"
project: "acme-prod"
region:  "europe-west1"

_version: *"1.4" | string @tag(version)
_image:   "europe-docker.pkg.dev/acme-prod/shop/api:\(_version)"

jobs: migrate: {
	runOn: "change" // once for each new image
	template: template: containers: app: {image: _image, args: ["migrate"]}
}

services: api: {
	dependsOn: ["migrate"]
	template:  {serviceAccount: "api-runtime", containers: app: image: _image}
	schedules: sweep: {cron: "*/15 * * * *", path: "/sweep"}
	canary: {check: path: "/ready", steps: [10, 50], maxErrorPercent: 1}
	canary: hold: *"5m" | string @tag(hold)
}
