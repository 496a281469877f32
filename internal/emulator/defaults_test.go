package emulator_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/runcue/runcue/internal/emulator"
)

// with returns the JSON of a service with extra fields in its template and its container.
func with(template, container string) string {
	return fmt.Sprintf(`{"template": {%s "containers": [{%s "image": "web:1"}]}}`, template, container)
}

func TestDefaults(t *testing.T) {
	const (
		sql     = `{"name": "cloudsql", "cloudSqlInstance": {"instances": ["p:r:i"]}}`
		sidecar = `{"template": {"volumes": [` + sql + `],
			"containers": [{"image": "web:1", "ports": [{"containerPort": 8080}]}, {"image": "proxy"}]}}`
		twoCPUs  = `"resources": {"limits": {"cpu": "2"}},`
		network  = `"vpcAccess": {"networkInterfaces": [{"network": "shop"}]},`
		volumes  = `"volumes": [{"name": "a", "emptyDir": {}}, {"name": "b", "secret": {"secret": "s"}}],`
		proxyEnd = `"image":"proxy","resources":{"limits":{"cpu":"1000m","memory":"256Mi"},"cpuIdle":true}`
	)
	for _, test := range []struct{ switches, sent, want string }{
		{"", `{"launchStage": "BETA", "template": {"containers": [{"image": "web:1"}]}}`, `"launchStage":"GA"`},
		{"", with("", `"resources": {"limits": {"memory": "1Gi"}},`), `"resources":{"limits":{"cpu":"1000m","memory":"1Gi"}}`},
		{"", with("", `"resources": {"cpuIdle": true, "limits": {"cpu": "0.5"}},`), `"maxInstanceRequestConcurrency":1}`},
		{"", with("", `"ports": [{"containerPort": 3000}],`), `"failureThreshold":1,"tcpSocket":{"port":3000}`},
		{"", with("", `"livenessProbe": {"httpGet": {}},`),
			`{"timeoutSeconds":1,"periodSeconds":10,"failureThreshold":3,"httpGet":{"path":"/","port":8080}}`},
		{"", with("", `"env": [{"name": "A"}],`), `{"name":"A","value":""}`},
		{"", with(`"serviceAccount": "web",`, ""), `"web@acme.iam.gserviceaccount.com"`},
		{"", with(`"volumes": [`+sql+`, {"name": "a", "emptyDir": {}}],`, ""), `"volumes":[{"name":"a","emptyDir":{}},{"name":"cloudsql"`},
		{"", with(`"volumes": [`+sql+`],`, `"volumeMounts": [{"name": "cloudsql", "mountPath": "/db"}],`),
			`"volumeMounts":[{"name":"cloudsql","mountPath":"/cloudsql"}]`},
		{"", sidecar, `"containerPort":8080}],"volumeMounts":[{"name":"cloudsql"`},
		{"", sidecar, proxyEnd + `}`},
		{"cloudsql-on-all-containers", sidecar, proxyEnd + `,"volumeMounts"`},
		{"sidecar-full-memory", sidecar, strings.Replace(proxyEnd, "256", "512", 1)},
		{"", minimal, `],"scaling":{"maxInstanceCount":20}`},
		{"max-on-template", minimal, `"template":{"scaling":{"maxInstanceCount":100}`},
		{"", with("", twoCPUs), `"maxInstanceRequestConcurrency":80`},
		{"concurrency-per-cpu", with("", twoCPUs), `"maxInstanceRequestConcurrency":160`},
		{"", with(network, ""), `{"egress":"PRIVATE_RANGES_ONLY","networkInterfaces":[{"network":"shop"}]}`},
		{"omit-egress,fill-network", with(network, ""), `{"networkInterfaces":[{"network":"shop","subnetwork":"shop"}]}`},
		{"fill-medium,fill-default-mode", with(volumes, ""), `{"medium":"MEMORY"}},{"name":"b","secret":{"secret":"s","defaultMode":292}`},
		{"fill-secret-version", with("", `"env": [{"name": "A", "valueSource": {"secretKeyRef": {"secret": "s"}}}],`), `"version":"latest"`},
		{"early-urls", minimal, `"urls":["https://web-123456789012.europe-west1.run.app"]`},
	} {
		var config emulator.Config
		if test.switches != "" {
			equal(t, "error", config.Switches.Set(test.switches), nil)
		}
		var got bytes.Buffer
		accepted := must(must(connect(t, config).startCreate("web", test.sent)).Metadata())
		equal(t, "error", json.Compact(&got, must(protojson.Marshal(accepted))), nil)
		if !strings.Contains(got.String(), test.want) {
			t.Errorf("with switches %q, %s\nbecame %s\nwant it to hold %s", test.switches, test.sent, &got, test.want)
		}
	}
}

func TestOmittedMaximum(t *testing.T) {
	for switches, want := range map[emulator.Switches]int32{0: 3, emulator.OmittedMaxKept: 7} {
		c := connect(t, emulator.Config{MaxInstances: 3, Switches: switches})
		must(c.create("web", `{"scaling": {"maxInstanceCount": 7}, "template": {"containers": [{"image": "web:1"}]}}`))
		equal(t, "maximum", must(c.update(named(web, minimal))).GetScaling().GetMaxInstanceCount(), want)
	}
}

func TestValidation(t *testing.T) {
	top := func(fields string) string { return "{" + fields + "," + minimal[1:] }
	pair := func(first, second string) string {
		return fmt.Sprintf(`{"template": {"containers": [{"image": "a", %s}, {"image": "b", %s}]}}`, first, second)
	}
	c, lenient := connect(t, emulator.Config{}), connect(t, emulator.Config{SkipValidation: true})
	for _, test := range []struct{ sent, want string }{
		{top(`"launchStage": "DEPRECATED"`), "only ALPHA, BETA, GA"},
		{top(`"annotations": {"run.googleapis.com/ingress": "all"}`), "system annotations are not supported"},
		{top(`"scaling": {"minInstanceCount": 3, "maxInstanceCount": 2}`), "greater or equal than min_instance_count"},
		{top(`"scaling": {"manualInstanceCount": 2}`), "must be set to MANUAL"},
		{top(`"traffic": [{"percent": 90}]`), "traffic[].percent: traffic percentage adds to 90, should be 100"},
		{top(`"traffic": [{"percent": 100, "revision": "web-a"}]`), "if and only if traffic type is"},
		{top(`"traffic": [{"percent": 100, "type": 2, "revision": "a"}]`), "Expected a revision prefixed with 'web-'."},
		{top(`"traffic": [{"percent": 100, "tag": "a"}, {"tag": "a"}]`), "may not contain a duplicate tag."},

		{`{"template": {}}`, "must contain at least one container"},
		{image(""), "must provide an image name to deploy"},
		{image("web 1"), "must be a container image path"},

		{pair(`"name": "a"`, `"name": "b"`), "exactly one container with an exposed port"},
		{pair(`"name": "a"`, `"name": "a"`), "duplicate container names"},
		{pair(`"name": "a"`, `"dependsOn": ["c"]`), "'c', which does not exist"},
		{pair(`"name": "a", "dependsOn": ["a"]`, `"name": "b"`), "dependency cycle detected"},

		{with(`"timeout": "3601s",`, ""), "maximum allowed time is one hour."},
		{with(`"maxInstanceRequestConcurrency": 1001,`, ""), "between 0 and 1000."},
		{with(`"vpcAccess": {"egress": "ALL_TRAFFIC"},`, ""), "one and only one of connector and network_interfaces"},
		{with(`"vpcAccess": {"connector": "short"},`, ""), "must be in the format projects/"},
		{with(`"encryptionKeyRevocationAction": "SHUTDOWN",`, ""), "encryption_key must be set"},
		{with(`"volumes": [{"name": "db", "cloudSqlInstance": {}}],`, ""), "must be named 'cloudsql'"},
		{with(`"volumes": [{"name": "a", "gcs": {}}],`, ""), "Bucket name must be specified"},
		{with(`"volumes": [{"name": "a", "secret": {"secret": "a.b"}}],`, ""), "only alphanumeric characters"},
		{with("", `"env": [{"name": "PORT", "value": "1"}],`), "reserved env names were provided: PORT."},
		{with("", `"ports": [{"name": "h2c"}],`), "container_port: must be 0"},
		{with(`"volumes": [{"name": "a", "secret": {"secret": "s", "items": [{"path": "p"}]}}],`, ""), "items[0].version: should have only"},
		{with("", `"ports": [{"name": "web", "containerPort": 80}],`), "'http1' or 'h2c'"},
		{with("", `"volumeMounts": [{"name": "a", "mountPath": "/a"}],`), "not found in volumes list"},
		{with("", `"volumeMounts": [{"name": "a", "mountPath": "/dev/a"}],`), "disallowed mount points"},
		{with("", `"livenessProbe": {},`), "Exactly one probe action must be set"},
		{with("", `"resources": {"limits": {"memory": "1GB"}},`), "Could not parse Quantity"},
		{with("", `"resources": {"limits": {"cpu": "500m"}},`), "Total cpu < 1 is not supported with cpu always allocated"},
		{with("", `"resources": {"limits": {"memory": "256Mi"}},`), "Total memory < 512 Mi is not supported"},
		{with("", `"resources": {"limits": {"cpu": "4"}},`), "For 4.0 CPU, memory must be between 2Gi and 16Gi inclusive."},
	} {
		_, err := c.startCreate("web", test.sent)
		wantError(t, err, "INVALID_ARGUMENT", test.want)
		equal(t, "error without validation", lenient.emulator.Put(named(web, test.sent)), nil)
	}
	equal(t, "services", c.emulator.Names(), nil)
}

func TestSwitchesAreNamedAndDocumented(t *testing.T) {
	docs := string(must(os.ReadFile("../../docs/contributing/emulator-model.md")))
	var all emulator.Switches
	for name := range strings.SplitSeq(emulator.AllSwitches.String(), ",") {
		equal(t, "error", all.Set(name), nil)
		equal(t, name+" is documented", strings.Contains(docs, "| `"+name+"` |"), true)
	}
	equal(t, "all named switches", all, emulator.AllSwitches)
	equal(t, "error", all.Set("all=false,early-urls"), nil)
	equal(t, "switches", all, emulator.EarlyURLs)
}
