package knative

import (
	"os"
	"strings"
	"testing"

	"cloud.google.com/go/run/apiv2/runpb"
	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/convert/document"
)

var api = addr.ID{Kind: kind.Service, Location: addr.Location{Project: "acme-prod", Region: "europe-west1"}, Name: "api"}

func parse(t *testing.T, text string) *document.Node {
	t.Helper()
	docs, diags := document.Read("f", strings.NewReader(text))
	if len(diags) > 0 {
		t.Fatal(diags)
	}
	return docs[0]
}

func apiOf(k *kind.Kind) addr.ID { return addr.ID{Kind: k, Location: api.Location, Name: api.Name} }

func payload(t *testing.T, text string) *runpb.Service {
	t.Helper()
	return kind.AsService(payloadOf(t, kind.Service, text))
}

func payloadOf(t *testing.T, k *kind.Kind, text string) kind.Root {
	t.Helper()
	var d document.Decoder
	root := k.New()
	d.Message(parse(t, text), root)
	if len(d.Diags) > 0 {
		t.Fatal(d.Diags)
	}
	return root
}

func fixture(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestEveryRowBothWays(t *testing.T) {
	v1, v2 := fixture(t, "every-row.knative.yaml"), payload(t, fixture(t, "every-row.v2.yaml"))

	id, svc, diags := Decode(kind.Service, parse(t, v1))
	if diff := cmp.Diff(v2, svc, protocmp.Transform()); diff != "" || id != api || len(diags) != 1 {
		t.Errorf("Decode gave %v, %v (want only the note on Cloud SQL), and:\n%s", id, diags, diff)
	}

	doc, losses, err := Encode(api, v2)
	if err != nil || len(losses) > 0 {
		t.Fatal(err, losses)
	}
	data, err := document.YAML(doc)
	if diff := cmp.Diff(v1, string(data)); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestJobsAndPoolsBothWays(t *testing.T) {
	for _, k := range []*kind.Kind{kind.Job, kind.WorkerPool} {
		want := payloadOf(t, k, fixture(t, k.Collection+".v2.yaml"))
		doc, losses, err := Encode(apiOf(k), want)
		if err != nil || len(losses) > 0 || KindOf(doc) != k {
			t.Fatal(k.Noun, err, losses)
		}
		id, got, diags := Decode(k, doc)
		if diff := cmp.Diff(want, got, protocmp.Transform()); diff != "" || id != apiOf(k) || len(diags) != 1 {
			t.Errorf("Decode gave %v, %v (want only the note on Cloud SQL), and:\n%s", id, diags, diff)
		}
	}
}

func TestDecodeTemplate(t *testing.T) {
	for name, c := range map[string]struct{ annotations, spec, want, diags string }{
		"no throttling annotation means idle": {
			spec: `containers: [{resources: {limits: {cpu: 1}}}, {name: bare}]`,
			want: `containers: [{resources: {limits: {cpu: 1}, cpuIdle: true}}, {name: bare}]`},
		"no throttling without resources": {
			annotations: `r/cpu-throttling: false`, spec: `containers: [{name: a}]`,
			want: `containers: [{name: a, resources: {}}]`},
		"boost alone leaves the CPU idle": {
			annotations: `r/startup-cpu-boost: True`, spec: `containers: [{name: a}]`,
			want: `containers: [{name: a, resources: {cpuIdle: true, startupCpuBoost: true}}]`},
		"quoted integers": {
			spec: `timeoutSeconds: "60", containerConcurrency: "8"`,
			want: `timeout: 60s, maxInstanceRequestConcurrency: 8`},
		"dependencies that are not JSON": {
			annotations: `r/container-dependencies: "{a:[b], b: c, x: [a]}"`, spec: `containers: [{name: a}, {name: b}]`,
			want:  `containers: [{name: a, dependsOn: [b]}, {name: b, dependsOn: [c]}]`,
			diags: `warning: "r/container-dependencies" has an entry for "x", which is left out because no container has that name`},
		"unquoted JSON": {
			annotations: `r/network-interfaces: [{"network": "n", "tags": "a, b"}]`,
			want:        `vpcAccess: {networkInterfaces: [{network: n, tags: [a, b]}]}`},
		"base image of an unnamed container": {
			annotations: `r/base-images: '{"": "go"}'`, spec: `containers: [{image: a}]`,
			want: `containers: [{image: a, baseImageUri: go}]`},
		"Cloud SQL with a mount of its own": {
			annotations: `r/cloudsql-instances: "p:r:a, p:r:b"`,
			spec:        `containers: [{volumeMounts: [{name: cloudsql, mountPath: /cloudsql}]}], volumes: [{name: cloudsql}]`,
			want: `containers: [{volumeMounts: [{name: cloudsql, mountPath: /cloudsql}]}], ` +
				`volumes: [{name: cloudsql, cloudSqlInstance: {instances: ["p:r:a", "p:r:b"]}}]`},
		"Cloud SQL as a CSI volume": {
			spec: `volumes: [{name: cloudsql, csi: {driver: cloudsql.run.googleapis.com, volumeAttributes: {instances: "p:r:a"}}}]`,
			want: `volumes: [{name: cloudsql, cloudSqlInstance: {instances: ["p:r:a"]}}]`},
		"Kubernetes-only fields": {
			spec: `containers: [{name: a, imagePullPolicy: Always, securityContext: {}, resources: {requests: {cpu: 1}}}]`,
			want: `containers: [{name: a}]`,
			diags: `warning: "imagePullPolicy" has no field in the Cloud Run v2 API and is left out
warning: "requests" has no field in the Cloud Run v2 API and is left out`},
		"invented and misplaced annotations": {
			annotations: `r/cpu-boost: true, r/ingress: internal, r/secrets: "a:projects/p/secrets/a"`,
			diags: `warning: "r/cpu-boost" has no field in the Cloud Run v2 API and is left out; did you mean "r/startup-cpu-boost"?
warning: "r/ingress" has no effect here and is left out; it belongs in metadata.annotations
warning: nothing uses the secret alias "a", so it is left out`},
		"values that cannot be represented": {
			annotations: `r/execution-environment: gen3, r/container-dependencies: "a"`,
			spec:        `timeoutSeconds: "%TIMEOUT%", containers: [{resources: small}]`,
			want:        `containers: [{}]`,
			diags: `error: r/execution-environment must be one of gen1, gen2, not "gen3"
error: timeoutSeconds must be a whole number, not the placeholder %TIMEOUT%; fill it in first
error: resources must be a mapping, not "small"
error: r/container-dependencies must be a mapping in JSON, keyed by container name, not "a"`},
	} {
		t.Run(name, func(t *testing.T) {
			annotations := strings.ReplaceAll(c.annotations, "r/", run)
			_, svc, diags := Decode(kind.Service, parse(t, "spec: {template: {metadata: {annotations: {"+annotations+"}}, spec: {"+c.spec+"}}}"))
			if diff := cmp.Diff(payload(t, "template: {"+c.want+"}"), svc, protocmp.Transform()); diff != "" {
				t.Error(diff)
			}
			var got []string
			for _, d := range diags {
				got = append(got, string(d.Severity)+": "+strings.ReplaceAll(d.Message, run, "r/"))
				if d.Line != 1 {
					t.Errorf("no position: %s", d)
				}
			}
			if diff := cmp.Diff(c.diags, strings.Join(got, "\n")); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestEncodeReportsLosses(t *testing.T) {
	_, losses, err := Encode(api, payload(t, `
ingress: INGRESS_TRAFFIC_NONE
template:
  timeout: 1.5s
  containers:
  - {name: app, resources: {startupCpuBoost: true}, sourceCode: {inlinedSource: {sources: [{filename: a}]}}}
  - {name: side, volumeMounts: [{name: cloudsql}]}
  volumes:
  - {name: cloudsql, cloudSqlInstance: {instances: ["p:r:a"]}}
  - {name: files, gcs: {mountOptions: ["a,b"]}}
`))
	var got []string
	for _, loss := range losses {
		got = append(got, string(loss.Severity)+" "+loss.Path.String())
	}
	want := []string{
		"warning template.containers.app.resources.cpuIdle",
		"warning template.containers.app.resources.startupCpuBoost",
		"warning template.containers.side.volumeMounts.cloudsql",
		"error ingress",
		"error template.timeout",
		"error template.containers.app.sourceCode",
		"error template.volumes.files.gcs.mountOptions",
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}
