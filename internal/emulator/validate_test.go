package emulator_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/runcue/runcue/internal/emulator"
)

// withSidecar returns a service whose container "app" has the port. The fields of each container end in a comma.
func withSidecar(app, sidecar string) string {
	return `{"template": {"containers": [{` + app + `"name": "app", "image": "a:1", "ports": [{"containerPort": 80}]}, {` +
		sidecar + `"name": "cache", "image": "b:1"}]}}`
}

func limits(entries string) string { return `"resources": {"limits": {` + entries + `}},` }

const (
	l4     = `"nodeSelector": {"accelerator": "nvidia-l4"},`
	oneGPU = `"nvidia.com/gpu": "1", "cpu": "8", "memory": "32Gi"`
)

func TestRefusesWhatCloudRunRefuses(t *testing.T) {
	c := connect(t, emulator.Config{})
	const secretVolume = `"volumes": [{"name": "a", "secret": {"secret": "a"}}],`
	for _, test := range []struct{ sent, want string }{
		{withSidecar(`"dependsOn": ["cache"],`, ""), "Dependent container 'cache' must have startup probe specified"},
		{withSidecar(limits(`"cpu": "8", "memory": "16Gi"`), limits(`"cpu": "1"`)), "Total millicpu may not exceed 8000"},
		{withSidecar(limits(`"cpu": "8", "memory": "16Gi"`), ""), "Total millicpu may not exceed 8000"},
		{with("", limits(`"cpu": "3"`)), "Must be equal to one of [.08-1]"},
		{with("", `"resources": {"cpuIdle": true, "limits": {"cpu": "0.5", "memory": "2Gi"}},`), "between 128Mi and 1Gi"},
		{with(l4, limits(`"nvidia.com/gpu": "2", "cpu": "4", "memory": "16Gi"`)), "GPU can only be set to 1"},
		{with(l4, limits(`"nvidia.com/gpu": "1", "cpu": "2", "memory": "8Gi"`)), "CPU must be at least 4; memory must be at least 16Gi"},
		{with(l4+`"executionEnvironment": 1,`, limits(oneGPU)), "not supported with gen1"},
		{with(l4, `"resources": {"cpuIdle": true, "limits": {`+oneGPU+`}},`), "only supported with cpu always allocated"},
		{with("", `"startupProbe": {"periodSeconds": 241, "grpc": {}},`), "period_seconds: Must be a number between 0 and 240"},
		{with("", `"readinessProbe": {"initialDelaySeconds": 1, "grpc": {}},`), "readiness_probe.initial_delay_seconds"},
		{with("", `"livenessProbe": {"tcpSocket": {}},`), "only supported in a startup probe"},
		{with(secretVolume, `"volumeMounts": [{"name": "a", "mountPath": "/a", "subPath": "b"}],`), "not supported for a secret volume"},
		{with(`"scaling": {"cpuUtilization": 0.95},`, ""), "between 0.1 and 0.9."},
		{with(`"scaling": {"cpuUtilization": 0, "concurrencyUtilization": 0},`, ""), "cannot both be 0"},
		{with("", `"name": "`+strings.Repeat("a", 64)+`",`), "must conform to RFC 1123"},
		{`{"scaling": {"scalingMode": "MANUAL", "manualInstanceCount": -1},` + minimal[1:], "must not be negative"},
		{image("gcr.io/PROJECT_ID/web:1"), "must be a container image path"},
		{image("https://gcr.io/acme/web"), "must be a container image path"},
		{`{"labels": {"release": "v2.7.0"},` + minimal[1:], "The value of 'release' can only contain lowercase letters"},
		{`{"labels": {"Team": "a"},` + minimal[1:], "The key 'Team' must start with a lowercase letter"},
		{image("web:"), "must be a container image path"},
	} {
		t.Run(test.want, func(t *testing.T) {
			_, err := c.startCreate("web", test.sent)
			wantError(t, err, "INVALID_ARGUMENT", test.want)
		})
	}
}

func TestAcceptsValuesAtTheLimits(t *testing.T) {
	c := connect(t, emulator.Config{})
	for id, sent := range map[string]string{
		"labels":        `{"labels": {"équipe_1": "", "名前": "a-b"},` + minimal[1:],
		"default-probe": withSidecar("", `"dependsOn": ["app"],`),
		"own-probe":     withSidecar(`"dependsOn": ["cache"],`, `"startupProbe": {"tcpSocket": {"port": 81}},`),
		"eight-cpus":    withSidecar(limits(`"cpu": "6", "memory": "16Gi"`), limits(`"cpu": "2"`)),
		"nine-with-gpu": withSidecar(limits(oneGPU), limits(`"cpu": "1"`)),
		"utilization":   with(`"scaling": {"cpuUtilization": 0.9, "concurrencyUtilization": 0},`, ""),
		"image":         image("localhost:5000/a__b/c:V1.2@sha256:" + strings.Repeat("0", 64)),
	} {
		_, err := c.startCreate(id, sent)
		equal(t, id, err, nil)
	}
}

func TestAcceptsRecordedValidRequests(t *testing.T) {
	data := os.Getenv("RUNCUE_TEST_DATA")
	if data == "" {
		t.Skip("RUNCUE_TEST_DATA is not set")
	}
	files := must(filepath.Glob(filepath.Join(data, "accepted", "services", "*.json")))
	if len(files) == 0 {
		t.Fatalf("no accepted services in %s", data)
	}
	c := connect(t, emulator.Config{})
	for _, file := range files {
		sent := &runpb.Service{}
		// Some of them have a field that is newer than the client library.
		equal(t, file, protojson.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(must(os.ReadFile(file)), sent), nil)
		sent.Name = ""
		request := &runpb.CreateServiceRequest{Parent: parent, ServiceId: "example", Service: sent, ValidateOnly: true}
		if _, err := c.CreateService(t.Context(), request); err != nil {
			t.Errorf("%s: %v", filepath.Base(file), err)
		}
	}
}
