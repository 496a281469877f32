package hello

project: "acme-dev"
region:  "europe-west1"

services: hello: template: containers: app: image: "us-docker.pkg.dev/google-samples/containers/gke/hello-app:1.0"
