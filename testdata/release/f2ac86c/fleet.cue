package shop

import "encoding/base64"

project: "acme-prod"
region:  "europe-west1"
fleet:   "shop"

// With no tag, this is the fleet as the release left it.
_change: *"" | string        @tag(change)
_image:  *"web:bad" | string @tag(image)

services: [Key=string]: template: {
	serviceAccount: "\(Key)@acme-prod.iam.gserviceaccount.com"
	containers: app: {if Key != "web" {image: *"\(Key):1" | string}}
}

services: api: {
	allowCallers: true
	invokers: ["group:ops@example.com", if _change != "invoker" {"user:ann@example.com"}]
}

services: cron: template: containers: app: env: {
	if _change != "caller" {API: services.api.#url}
}

services: docs: {
	if _change != "label" {labels: team: "writers"}
	traffic: [{percent: 100}, if _change != "tag" {tag: "next"}]
}

// web:1 was deployed, then web:bad, and then web was rolled back.
services: web: template: containers: app: {
	image: _image
	env: LEVEL: [if _change == "env" {"debug"}, "info"][0]
}

_source: [if _change == "source" {"print(2)"}, "print(1)"][0]
services: hook: template: containers: app: {
	image:        "scratch"
	baseImageUri: "python313"
	sourceCode: inlinedSource: sources: [{filename: "main.py", content: base64.Encode(null, _source)}]
}

if _change != "prune" {
	services: ledger: preventDelete: true
	services: promo: {}
}
