package engine_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/emulator"
)

// A workerGenerator generates random CUE for valid jobs and worker pools.
type workerGenerator struct{ *rand.Rand }

func (g workerGenerator) oneOf(choices ...string) string { return choices[g.IntN(len(choices))] }

// some returns a random subset of the fields, one on each line.
func (g workerGenerator) some(fields ...string) string {
	var b strings.Builder
	for _, field := range fields {
		if g.IntN(2) == 0 {
			b.WriteString(field + "\n")
		}
	}
	return b.String()
}

func (g workerGenerator) probe(actions ...string) string {
	port := g.oneOf("", "", "port: 8080", "port: 5432", "port: 9090")
	return fmt.Sprintf("{%s: {%s}\n%s}", g.oneOf(actions...), port, g.some("periodSeconds: 10", "timeoutSeconds: 2", "failureThreshold: 3"))
}

func (g workerGenerator) container(name string, isPool bool) string {
	text := fmt.Sprintf("image: \"gcr.io/acme-prod/%s:1\"\n", name) + g.some(
		"ports: [{"+g.oneOf("", "containerPort: 8080", "containerPort: 5432")+"\n"+g.oneOf("", `name: "http1"`, `name: "h2c"`)+"}]",
		"resources: limits: "+g.oneOf(`{cpu: "1"}`, `{memory: "1Gi"}`, `{cpu: "2000m", memory: "2048Mi"}`),
		`env: {EMPTY: "", LOGIN: secret: "login"}`,
		`args: ["--once"]`,
	)
	if isPool {
		text += g.some("livenessProbe: " + g.probe("httpGet", "grpc"))
	}
	return text
}

func (g workerGenerator) workload(isPool bool) string {
	names := []string{"app", "proxy", "agent"}[:1+g.IntN(3)]
	g.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	var b strings.Builder
	for _, name := range names {
		fmt.Fprintf(&b, "containers: %s: {%s}\n", name, g.container(name, isPool))
		if g.IntN(2) == 0 {
			fmt.Fprintf(&b, "containers: %s: startupProbe: %s\n", name, g.probe("httpGet", "grpc", "tcpSocket"))
			if name == "proxy" {
				b.WriteString(g.some(`containers: app: dependsOn: ["proxy"]`))
			}
		}
	}
	mounted := func(volume, source string) string {
		return fmt.Sprintf("volumes: %s: %s\ncontainers: %s: volumeMounts: %[1]s: mountPath: \"/%[1]s\"", volume, source, g.oneOf(names...))
	}
	const database = `cloudSqlInstance: instances: ["acme-prod:europe-west1:db"]`
	return b.String() + g.some(
		mounted("scratch", `emptyDir: sizeLimit: "16Mi"`),
		mounted("keys", `secret: {secret: "keys", items: [{path: "key"}]}`),
		g.oneOf(mounted("cloudsql", database), "volumes: cloudsql: "+database),
		`serviceAccount: "worker-run"`,
		"vpcAccess: "+g.oneOf(`networkInterfaces: [{network: "default"}]`, `networkInterfaces: [{subnetwork: "inner"}]`, `connector: "main"`),
	)
}

func (g workerGenerator) fleet(size int) string {
	var b strings.Builder
	for i := range size {
		fmt.Fprintf(&b, "jobs: job%d: {runOn: \"change\", template: template: {%s}}\n", i, g.workload(false))
		fmt.Fprintf(&b, "workerPools: pool%d: template: {%s}\n", i, g.workload(true))
	}
	return b.String()
}

// TestJobsAndPoolsConverge applies a random fleet, and then another over it. Each time every job runs once, and the next plan is empty.
func TestJobsAndPoolsConverge(t *testing.T) {
	const size = 15
	const defaults = emulator.SidecarFullMemory | emulator.CloudSQLOnAllContainers | emulator.FillSecretVersion | emulator.FillMedium |
		emulator.FillDefaultMode | emulator.FillNetwork | emulator.OmitEgress | emulator.WorkerPortProbed
	for seed := range uint64(4) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := simulate(t, emulator.Config{Switches: []emulator.Switches{0, defaults}[seed%2]})
				g := workerGenerator{rand.New(rand.NewPCG(seed, 0))}
				for round := 1; round <= 2; round++ {
					s.configure("unused:1", strings.ReplaceAll(g.fleet(size), `:1"`, fmt.Sprintf(`:%d"`, round)))
					s.apply()
					s.wantConverged(round)
				}
			})
		})
	}
}

func (s *simulation) wantConverged(runs int) {
	s.Helper()
	for _, step := range s.plan().Plan.Steps {
		for _, c := range step.Changes {
			before, after := c.Values(true)
			s.Errorf("%s: %s would change from %s to %s", step.Key, c.Path, before, after)
		}
		if step.Action != plan.None {
			s.Errorf("%s: the action is %s", step.Key, step.Action)
		}
	}
	for _, name := range s.JobNames() {
		if got := int(s.Job(name).GetExecutionCount()); got != runs {
			s.Errorf("%s has run %d times, want %d", name, got, runs)
		}
	}
}
