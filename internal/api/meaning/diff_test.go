package meaning

import (
	"fmt"
	"strings"
	"testing"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/encoding/protojson"
)

var here = Scope{Project: "p", Number: "42", Region: "r"}

// service reads a service's JSON, in which C{...} abbreviates a template with that one container.
func service(t *testing.T, text string) *runpb.Service {
	t.Helper()
	if rest, short := strings.CutPrefix(text, "C"); short {
		text = `{"template": {"containers": [` + rest + `]}}`
	}
	var svc runpb.Service
	if err := protojson.Unmarshal([]byte(text), &svc); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return &svc
}

func TestDiff(t *testing.T) {
	secret := func(name string) string {
		return `C{"env": [{"name": "A", "valueSource": {"secretKeyRef": {"secret": "` + name + `"}}}]}`
	}
	const host, url, other = `{"name": "HOST", "value": "h"}`, `{"name": "URL", "value": "//$(HOST)"}`, `{"name": "Z"}`
	const escaped, early = `{"name": "URL", "value": "$$(HOST) $(PORT) $(URL)"}`, `{"name": "API", "value": "$(HOST)"}`
	env := func(vars ...string) string { return `C{"env": [` + strings.Join(vars, ",") + `]}` }
	for _, c := range []struct{ name, live, want, diff string }{
		{"quantities", `C{"resources": {"limits": {"cpu": "1000m", "memory": "1024Mi"}}}`,
			`C{"resources": {"limits": {"cpu": "1", "memory": "1Gi"}}}`, ""},
		{"decimal and binary units", `C{"resources": {"limits": {"memory": "1G"}}}`, `C{"resources": {"limits": {"memory": "1Gi"}}}`,
			`template.containers.0.resources.limits.memory "1G" "1Gi"`},
		{"a limit that the server chose to fit", `C{"resources": {"limits": {"cpu": "4", "memory": "2Gi"}}}`,
			`C{"resources": {"limits": {"cpu": "4"}}}`, ""},
		{"empty resources switch cpuIdle off", `C{}`, `C{"resources": {}}`, `template.containers.0.resources.cpuIdle true `},
		{"a secret by project", secret("projects/p/secrets/s"), secret("s"), ""},
		{"a secret by number", secret("projects/42/secrets/s"), secret("s"), ""},
		{"another project's secret", secret("projects/q/secrets/s"), secret("s"),
			`template.containers.0.env.A {"secretKeyRef":{"secret":"projects/q/secrets/s","version":"latest"}} ` +
				`{"secretKeyRef":{"secret":"s","version":"latest"}}`},
		{"a connector", `{"template": {"vpcAccess": {"connector": "c"}}}`,
			`{"template": {"vpcAccess": {"connector": "projects/p/locations/r/connectors/c"}}}`, ""},
		{"the default account", `{"template": {"serviceAccount": "42-compute@developer.gserviceaccount.com"}}`, `{"template": {}}`, ""},
		{"another project's default account", `{"template": {"serviceAccount": "7-compute@developer.gserviceaccount.com"}}`, `{"template": {}}`,
			`template.serviceAccount "7-compute@developer.gserviceaccount.com" `},
		{"env order and empty values", `C{"env": [{"name": "A", "value": ""}, {"name": "B"}]}`,
			`C{"env": [{"name": "B", "value": ""}, {"name": "A"}]}`, ""},
		{"a reference stops expanding", env(host, other, url), env(url, host, other),
			`template.containers.0.env ["HOST","URL"] ["URL","HOST"]`},
		{"a reference starts to expand", env(url, host), env(host, url), `template.containers.0.env ["URL","HOST"] ["HOST","URL"]`},
		{"a reference still expands", env(host, url, other), env(other, host, url), ""},
		{"references that never expand", env(host, escaped), env(escaped, host), ""},
		{"a new reference in the order of names", env(host), env(host, url), `template.containers.0.env.URL  "//$(HOST)"`},
		{"a new reference in another order", env(host), env(host, early),
			`template.containers.0.env  ["HOST","API"]` + "\n" + `template.containers.0.env.API  "$(HOST)"`},
		{"a false that reads back", `{"sshEnabled": false}`, `{}`, ""},
		{"a new sidecar keeps the CPU", `C{"ports": [{}]}, {"name": "a"}`,
			`C{"ports": [{}]}, {"name": "a"}, {"name": "b", "image": "b", "resources": {}}`,
			`template.containers.b.image  "b"` + "\n" + `template.containers.b.resources.cpuIdle  false`},
		{"an empty variable is still one", `C{}`, `C{"env": [{"name": "A"}]}`, `template.containers.0.env.A  ""`},
		{"the order of args", `C{"args": ["a", "b"]}`, `C{"args": ["b", "a"]}`, `template.containers.0.args ["a","b"] ["b","a"]`},
		{"a volume mounted twice", `C{"volumeMounts": [{"name": "v", "mountPath": "/a"}, {"name": "v", "mountPath": "/b"}]}`,
			`C{"volumeMounts": [{"name": "v", "mountPath": "/a"}]}`, `template.containers.0.volumeMounts.v[2].mountPath "/b" `},
		{"an empty member of a oneof", `{"template": {"volumes": [{"name": "v"}]}}`, `{"template": {"volumes": [{"name": "v", "gcs": {}}]}}`,
			"template.volumes.v {} \ntemplate.volumes.v.gcs  {}"},
		{"the serving container's name", `C{"name": "old", "image": "i"}`, `C{"name": "app", "image": "i"}`, ""},
		{"a name given to an unnamed sidecar", `C{"ports": [{}]}, {"name": "proxy-1", "image": "proxy"}`,
			`C{"ports": [{}]}, {"image": "proxy"}`, ""},
		{"the order of unnamed sidecars", `C{"ports": [{}]}, {"image": "a"}, {"image": "b"}`,
			`C{"ports": [{}]}, {"image": "b"}, {"image": "a"}`, ""},
		{"a sidecar is added", `C{"ports": [{}]}, {"name": "a"}`, `C{"ports": [{}]}, {"name": "a"}, {"name": "b", "image": "b"}`,
			`template.containers.b.image  "b"`},
		{"a sidecar is removed", `C{"ports": [{}]}, {"name": "a"}, {"name": "b", "image": "b", "resources": {"cpuIdle": true}}`,
			`C{"ports": [{}]}, {"name": "a"}`,
			`template.containers.b.image "b" `},
		{"a stage that is not needed", `{"launchStage": "GA"}`, `{"launchStage": "BETA"}`, ""},
		{"a stage that is needed", `{"launchStage": "BETA"}`, `{"launchStage": "GA"}`, `launchStage "BETA" "GA"`},
		{"a zero that counts", `{}`, `{"scaling": {"manualInstanceCount": 0}}`, `scaling.manualInstanceCount  0`},
		{"other clients' metadata", `{"client": "gcloud", "template": {"revision": "r", "labels": {"client.knative.dev/nonce": "x"}}}`,
			`{"template": {}}`, ""},
		{"traffic in another grouping", `{"traffic": [{"percent": 100, "tag": "t"}]}`,
			`{"traffic": [{"tag": "t"}, {"percent": 60}, {"percent": 40}]}`, ""},
	} {
		var lines []string
		for _, d := range Diff(service(t, c.live), service(t, c.want), here) {
			lines = append(lines, fmt.Sprintf("%s %s %s", d.Path, d.Before.JSON, d.After.JSON))
		}
		if got := strings.Join(lines, "\n"); got != c.diff {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.diff)
		}
	}
}

func TestContentsIncludesEverySentValue(t *testing.T) {
	for text, want := range map[string]string{
		`C{"image": "i", "resources": {}}`:                    `template.containers.0.image "i", template.containers.0.resources.cpuIdle false`,
		`C{"resources": {"cpuIdle": true}}`:                   `template.containers.0.resources.cpuIdle true`,
		`{"template": {"gpuZonalRedundancyDisabled": false}}`: `template.gpuZonalRedundancyDisabled false`,
		`{"template": {"scaling": {"cpuUtilization": 0}}}`:    `template.scaling.cpuUtilization 0`,
		`{"binaryAuthorization": {"useDefault": false}}`:      `binaryAuthorization.useDefault false`,
		`C{"env": [{"name": "B"}, {"name": "A", "value": "$(B)"}]}`: `template.containers.0.env ["B","A"], ` +
			`template.containers.0.env.A "$(B)", template.containers.0.env.B ""`,
	} {
		var values []string
		for _, d := range Contents(service(t, text)) {
			values = append(values, fmt.Sprintf("%s %s", d.Path, d.After.JSON))
		}
		if got := strings.Join(values, ", "); got != want {
			t.Errorf("%s:\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestMilli(t *testing.T) {
	for text, want := range map[string]int64{
		"1": 1000, "1.0": 1000, ".5": 500, "80m": 80, "1e3": 1e6, "1Ki": 1024000, "1.5Gi": 1500 << 30, "0.0001": 1, "010": 10000,
		"": -1, "-1": -1, "1 Gi": -1, "1GB": -1, "1gi": -1, "1/2": -1, "0x10": -1, "99999999999Pi": -1,
	} {
		if got, ok := Milli(text); ok != (want >= 0) || ok && got != want {
			t.Errorf("Milli(%q) = %d, %v; want %d", text, got, ok, want)
		}
	}
}
