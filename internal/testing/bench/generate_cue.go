//go:build unix

package main

import (
	"fmt"
	"strings"

	"github.com/runcue/runcue/internal/emulator"
)

const servicesPerFile = 50

// A style is one way to write a fleet in CUE. The zero style is the reference.
type style struct {
	// projects is the number of projects to spread the services over. If it is set, no project number is declared.
	projects int
	// schema makes each service name schema.#Service, or a definition that extends it.
	schema schemaUse
	// definitions shares fields as examples/shop does: by stage, with defaults, and through definitions.
	definitions bool
	// canaries adds a canary to every service.
	canaries bool
	// waves declares the waves of waveRegions.
	waves bool
	// gateway, if set, is the key of an extra service. Three in five services then refer to the key "gateway", so any
	// other value leaves those references broken.
	gateway string
	// mixed makes the top layer, which nothing calls, half jobs and half worker pools. Half of the jobs have runOn.
	mixed bool
	// pinned sets pinImages.
	pinned bool
	// secrets gives each service a secret and an account, which it shares with the services that have its image.
	secrets bool
}

type schemaUse int

const (
	schemaUnused schemaUse = iota
	schemaNamed
	schemaExtended
)

// cueFiles returns the files of a CUE package for the fleet. Fields that all services share are written once.
func (f fleet) cueFiles(st style) map[string]string {
	head := fmt.Sprintf("package bench\n\nfleet: \"bench\"\nproject: %q\nregion: %q\n", project, region)
	if st.projects == 0 {
		head += fmt.Sprintf("projectNumber: %q\n", emulator.DefaultProjectNumber)
	}
	if st.pinned {
		head += "pinImages: true\n"
	}
	if st.waves {
		head += declareWaves()
	}
	shared := sharedValues
	if st.definitions {
		shared = sharedDefinitions
	}
	if st.secrets {
		shared = strings.Replace(shared, sharedAccount, "", 1)
	}
	if st.canaries {
		shared += sharedCanary
	}
	files := map[string]string{"fleet.cue": head + shared}
	if st.gateway != "" {
		files["gateway.cue"] = fmt.Sprintf("package bench\n\nservices: %q: template: containers: app: image: %q\n", st.gateway, f[0].image())
	}
	if st.mixed {
		files["workers.cue"] = "package bench\n" + sharedByWorkers
	}
	if st.schema == schemaExtended {
		files["web.cue"] = "package bench\n" + importSchema + "\n#Web: schema.#Service & {description: *\"web\" | string}\n"
	}
	for start := 0; start < len(f); start += servicesPerFile {
		var text strings.Builder
		text.WriteString("package bench\n")
		if st.schema == schemaNamed {
			text.WriteString(importSchema)
		}
		for i := start; i < min(start+servicesPerFile, len(f)); i++ {
			if st.mixed && i*layers/len(f) == layers-1 {
				writeWorker(&text, f[i], i)
			} else {
				st.writeService(&text, f[i], i)
			}
		}
		files[f[start].name+".cue"] = text.String()
	}
	return files
}

// writeService declares the ith service of a fleet.
func (st style) writeService(text *strings.Builder, s service, i int) {
	fmt.Fprintf(text, "\nservices: %s: %s{\n", s.name, st.base(i))
	if st.projects > 0 {
		fmt.Fprintf(text, "\tproject: \"%s-%d\"\n", project, i%st.projects)
	}
	if s.region != "" {
		fmt.Fprintf(text, "\tregion: %q\n", s.region)
	}
	if st.secrets {
		fmt.Fprintf(text, "\ttemplate: serviceAccount: \"%s@%s.iam.gserviceaccount.com\"\n", s.build, project)
		fmt.Fprintf(text, "\ttemplate: containers: app: env: PASSWORD: {secret: %q, version: \"1\"}\n", s.build)
	}
	fmt.Fprintf(text, "\ttemplate: containers: app: {\n\t\timage: %q\n", s.image())
	for n, callee := range s.calls {
		fmt.Fprintf(text, "\t\tenv: URL_%d: services.%s.#url\n", n, callee)
	}
	if st.gateway != "" && i%5 < 3 {
		text.WriteString("\t\tenv: GATEWAY: services.gateway.#url\n")
	}
	if st.definitions && i%4 == 0 {
		text.WriteString("\t\tresources: limits: memory: \"1Gi\"\n")
	}
	text.WriteString("\t}\n}\n")
}

// writeWorker declares the ith member of a fleet as a job or a worker pool.
func writeWorker(text *strings.Builder, s service, i int) {
	start := []string{`jobs: %s: {runOn: "change", template: template:`, "jobs: %s: {template: template:", "workerPools: %s: {template:"}
	fmt.Fprintf(text, "\n"+start[min(i%4, 2)]+" containers: app: {\n\timage: %q\n", s.name, s.image())
	for n, callee := range s.calls {
		fmt.Fprintf(text, "\tenv: URL_%d: services.%s.#url\n", n, callee)
	}
	text.WriteString("}}\n")
}

// base returns what the ith service's own fields are unified with.
func (st style) base(i int) string {
	switch {
	case st.schema == schemaNamed:
		return "schema.#Service & "
	case st.schema == schemaExtended:
		return "#Web & "
	case st.definitions && i%3 == 0:
		return "#Web & _withDatabase & "
	case st.definitions:
		return "#Web & "
	}
	return ""
}

const importSchema = "\nimport \"runcue.dev/schema\"\n"

const sharedAccount = `serviceAccount: "runtime@` + project + `.iam.gserviceaccount.com"`

const sharedValues = `
services: [Name=string]: {
	labels: team: "bench"
	ingress: "INGRESS_TRAFFIC_ALL"
	template: {
		` + sharedAccount + `
		scaling: maxInstanceCount: 10
		containers: app: {
			ports: [{containerPort: 8080}]
			resources: {cpuIdle: true, limits: {cpu: "1", memory: "512Mi"}}
			startupProbe: httpGet: path: "/ready"
			env: {LOG_LEVEL: "info", SERVICE: Name}
		}
	}
}
`

const sharedByWorkers = `
_workload: {
	serviceAccount: "runtime@` + project + `.iam.gserviceaccount.com"
	containers: app: {
		resources: limits: {cpu: "1", memory: "512Mi"}
		startupProbe: httpGet: path: "/ready"
		env: LOG_LEVEL: "info"
	}
}
jobs: [Name=string]: {labels: team: "bench", template: template: _workload & {containers: app: env: SERVICE: Name}}
workerPools: [Name=string]: {labels: team: "bench", template: _workload & {containers: app: env: SERVICE: Name}}
`

const sharedDefinitions = `
_stage: *"staging" | "prod" @tag(stage)
_settings: {
	staging: {maxInstances: 3, logLevel: "debug"}
	prod: {maxInstances: 20, logLevel: "info"}
}[_stage]

services: [Key=string]: {
	labels: stage: _stage
	allowCallers: true
	template: serviceAccount: "bench-\(Key)@\(project).iam.gserviceaccount.com"
}

#Web: {
	scaling: maxInstanceCount: *_settings.maxInstances | int
	template: {
		containers: app: {
			ports: [{containerPort: 8080}]
			resources: limits: {cpu: *1 | number, memory: *"512Mi" | string}
			startupProbe: httpGet: path: "/ready"
			env: {LOG_LEVEL: *_settings.logLevel | string, ...}
			...
		}
		...
	}
	...
}

_withDatabase: template: {
	let instance = "\(project):\(region):bench"
	volumes: cloudsql: cloudSqlInstance: instances: [instance]
	containers: app: {
		volumeMounts: cloudsql: mountPath: "/cloudsql"
		env: {DB_HOST: "/cloudsql/\(instance)", DB_PASSWORD: {secret: "db-password", version: "3"}}
	}
}
`
