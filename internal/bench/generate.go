//go:build unix

package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/runcue/runcue/internal/emulator"
)

const servicesPerFile = 50

// cueFiles writes the fleet as a CUE package, with what the services share stated once.
func (f fleet) cueFiles() map[string]string {
	files := map[string]string{"fleet.cue": fmt.Sprintf(`package bench

fleet:         "bench"
project:       %[1]q
projectNumber: %[2]q
region:        %[3]q

services: [Name=string]: {
	labels: team: "bench"
	ingress: "INGRESS_TRAFFIC_ALL"
	template: {
		serviceAccount: "runtime@%[1]s.iam.gserviceaccount.com"
		scaling: maxInstanceCount: 10
		containers: app: {
			ports: [{containerPort: 8080}]
			resources: {cpuIdle: true, limits: {cpu: "1", memory: "512Mi"}}
			startupProbe: httpGet: path: "/ready"
			env: {LOG_LEVEL: "info", SERVICE: Name}
		}
	}
}
`, project, emulator.DefaultProjectNumber, region)}
	for chunk := range slices.Chunk(f, servicesPerFile) {
		var text strings.Builder
		text.WriteString("package bench\n")
		for _, s := range chunk {
			fmt.Fprintf(&text, "\nservices: %s: template: containers: app: {\n\timage: %q\n", s.name, s.image())
			for i, callee := range s.calls {
				fmt.Fprintf(&text, "\tenv: URL_%d: services.%s.#url\n", i, callee)
			}
			text.WriteString("}\n")
		}
		files[chunk[0].name+".cue"] = text.String()
	}
	return files
}

// tofuFiles writes the same fleet for OpenTofu, tuned for an API at the address.
func (f fleet) tofuFiles(address string) map[string]string {
	var text strings.Builder
	fmt.Fprintf(&text, `terraform {
  required_providers {
    google = { source = "registry.terraform.io/hashicorp/google" }
  }
}

provider "google" {
  project                      = %q
  access_token                 = "dummy"
  poll_interval                = "250ms"
  cloud_run_v2_custom_endpoint = "http://%s/v2/"
}
`, project, address)
	for _, s := range f {
		var env strings.Builder
		const entry = "      env {\n        name  = %q\n        value = %s\n      }\n"
		fmt.Fprintf(&env, entry+entry, "LOG_LEVEL", `"info"`, "SERVICE", `"`+s.name+`"`)
		for i, callee := range s.calls {
			fmt.Fprintf(&env, entry, fmt.Sprint("URL_", i), "google_cloud_run_v2_service."+callee+".uri")
		}
		fmt.Fprintf(&text, tofuService, s.name, region, project, s.image(), &env)
	}
	return map[string]string{"main.tf": text.String()}
}

const tofuService = `
resource "google_cloud_run_v2_service" %[1]q {
  name                = %[1]q
  location            = %[2]q
  deletion_protection = false
  labels              = { team = "bench" }
  ingress             = "INGRESS_TRAFFIC_ALL"
  template {
    service_account = "runtime@%[3]s.iam.gserviceaccount.com"
    scaling {
      max_instance_count = 10
    }
    containers {
      name  = "app"
      image = %[4]q
      ports {
        container_port = 8080
      }
      resources {
        cpu_idle = true
        limits   = { cpu = "1", memory = "512Mi" }
      }
      startup_probe {
        http_get {
          path = "/ready"
        }
      }
%[5]s    }
  }
}
`
