//go:build unix

package main

import (
	"fmt"
	"strings"
)

// tofuFiles returns the OpenTofu configuration for the fleet, tuned for the emulator at address.
func (f fleet) tofuFiles(address string) map[string]string {
	var text strings.Builder
	fmt.Fprintf(&text, `terraform {
  required_providers {
    google = { source = "registry.terraform.io/hashicorp/google" }
  }
}

provider "google" {
  project                         = %q
  access_token                    = "dummy"
  poll_interval                   = "250ms"
  cloud_run_v2_custom_endpoint    = "http://%[2]s/v2/"
  cloud_scheduler_custom_endpoint = "http://%[2]s/v1/"
  pubsub_custom_endpoint          = "http://%[2]s/v1/"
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
