package conformance

_prefix:  string        @tag(prefix)
_release: string        @tag(release)
_account: string        @tag(account)
_check:   *false | bool @tag(check,type=bool)

fleet:   _prefix
project: string @tag(project)
region:  string @tag(region)

jobs: migrate: {
	name:  "\(_prefix)-migrate"
	runOn: "change"
	template: template: containers: app: image: "us-docker.pkg.dev/cloudrun/container/job:latest"
}

services: api: {
	name: "\(_prefix)-api"
	dependsOn: ["migrate"]
	template: containers: app: {
		image: "us-docker.pkg.dev/cloudrun/container/hello:latest"
		env: RELEASE: _release
	}
	schedules: yearly: {cron: "0 0 1 1 *", serviceAccount: _account}

	// The service has no users, so a longer hold would show no more.
	canary: {steps: [50], hold: "1s", maxErrorPercent: 1}
	if _check {
		canary: check: path: "/"
	}
}
