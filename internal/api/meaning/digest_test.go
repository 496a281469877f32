package meaning

import (
	"testing"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/encoding/protojson"
)

// Live jobs store this digest. If it changes, every migration runs again after an upgrade, so never update the expected value.
func TestRunDigestIsStable(t *testing.T) {
	const stored = "a1726f6fb36e4154"
	const text = `{"template": {"taskCount": 2, "template": {
		"serviceAccount": "migrate", "maxRetries": 0, "timeout": "900s",
		"vpcAccess": {"connector": "main", "egress": "ALL_TRAFFIC"},
		"volumes": [{"name": "cloudsql", "cloudSqlInstance": {"instances": ["acme-prod:europe-west1:db"]}}],
		"containers": [{
			"name": "app", "image": "europe-docker.pkg.dev/acme-prod/shop/api:1.9", "command": ["migrate"], "args": ["up", "--all"],
			"env": [
				{"name": "HOST", "value": "db"}, {"name": "URL", "value": "postgres://$(HOST)"},
				{"name": "PASSWORD", "valueSource": {"secretKeyRef": {"secret": "db", "version": "latest"}}}
			],
			"resources": {"limits": {"cpu": "2", "memory": "1Gi"}},
			"volumeMounts": [{"name": "cloudsql", "mountPath": "/cloudsql"}]
		}]
	}}}`
	var job runpb.Job
	if err := protojson.Unmarshal([]byte(text), &job); err != nil {
		t.Fatal(err)
	}
	scope := Scope{Project: "acme-prod", Region: "europe-west1"}
	if got := TemplateDigest(&job, scope); got != stored {
		t.Errorf("got %s, want %s, of %q", got, stored, Fingerprint(&job, scope))
	}
}
