package shop

project:       "acme-prod"
projectNumber: "123456789012"
region:        "europe-west1"
fleet:         "shop"

// The recording ends at step 2. Step 3 has a fix for each service.
_step: *2 | int @tag(step,type=int)

_migration: *"app:\([1, 2, 2][_step-1])" | string @tag(migration)
_recovered: *"recovered:\([1, 2, 2][_step-1])" | string @tag(recovered)

// Its image was rolled back.
services: web: template: containers: app: image: "web:\(_step)"

// A setting of it was rolled back.
services: setting: template: containers: app: {image: "setting:1", env: MODE: "mode-\(_step)"}

// Its canary is paused at 10%.
services: paused: {
	template: containers: app: image: "paused:\([1, 2, 2][_step-1])"
	canary: {steps: [10, 50], hold: "100ms", maxErrorPercent: 1}
}

// Its canary has failed.
services: failed: {
	template: containers: app: image: ["failed:1", "failed:flaky", "failed:3"][_step-1]
	canary: {steps: [50], hold: "2s", maxErrorPercent: 1}
}

// Its canary failed, and the release after that serves.
services: recovered: {
	template: containers: app: image: _recovered
	canary: {steps: [50], hold: "2s", maxErrorPercent: 1}
}

// It has run twice.
jobs: migrate: {
	runOn: "change"
	template: template: containers: app: image: _migration
}

services: [string]: skipRules: ["canary-hold"]
