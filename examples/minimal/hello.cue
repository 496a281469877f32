package hello

project: "acme-dev"
region:  "europe-west1"

services: hello: template: containers: app: image: "us-docker.pkg.dev/cloudrun/container/hello:1"
