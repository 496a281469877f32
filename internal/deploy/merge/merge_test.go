package merge_test

import (
	"slices"
	"strings"
	"testing"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/encoding/prototext"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/fieldpath"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/merge"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/rollout"
	"github.com/runcue/runcue/internal/deploy/snapshot"
)

const imagePath = "template.containers.app.image"

// service reads a service in protobuf's text format.
func service(t *testing.T, text string) *runpb.Service {
	t.Helper()
	s := &runpb.Service{}
	if err := prototext.Unmarshal([]byte(text), s); err != nil {
		t.Fatal(err)
	}
	return s
}

// app returns the text of a template with one container, given the container's fields and the template's other fields.
func app(container, template string) string {
	return `template {containers {name: "app" ` + container + "} " + template + "}"
}

func pair(t *testing.T, configured, live string, unmanaged ...string) snapshot.Resource {
	id := addr.ID{Kind: kind.Service, Location: addr.Location{Project: "acme-prod", Region: "europe-west1"}, Name: "web"}
	config := &fleet.Resource{Key: "web", Address: addr.Address{ID: id, Number: "123456789012"}, Written: service(t, configured)}
	for _, path := range unmanaged {
		config.Unmanaged = append(config.Unmanaged, fieldpath.Of(path))
	}
	return snapshot.Pair(config, service(t, live), record.Record{})
}

// wantUpdate compares the merged spec with the wanted one, by meaning.
func wantUpdate(t *testing.T, r snapshot.Resource, o merge.Options, want string) merge.Result {
	t.Helper()
	m, err := merge.Update(r, o)
	if err != nil {
		t.Fatal(err)
	}
	for _, d := range meaning.Diff(m.Spec, service(t, want), r.Scope) {
		t.Errorf("%s is %s, want %s", d.Path, d.Before.JSON, d.After.JSON)
	}
	return m
}

func TestAnUndeclaredValueThatIsKeptIsResetOnceItHasBeenDeclared(t *testing.T) {
	plain := app("", "")
	for live, warns := range map[string]bool{
		plain + `labels {key: "team" value: "a"}`:          false,
		plain + `scaling {max_instance_count: 3}`:          false,
		app("", `annotations {key: "team" value: "a"}`):    false,
		app("", `max_instance_request_concurrency: 7`):     false,
		plain + `ingress: INGRESS_TRAFFIC_INTERNAL_ONLY`:   true,
		plain + `iap_enabled: true`:                        true,
		plain + `default_uri_disabled: true`:               true,
		plain + `binary_authorization {use_default: true}`: true,
		app("", `service_account: "web@example.com"`):      true,
		app("", `vpc_access {connector: "private"}`):       true,
		app("", `encryption_key: "key"`):                   true,
	} {
		t.Run(live, func(t *testing.T) {
			r := pair(t, plain, live)
			if m := wantUpdate(t, r, merge.Options{}, live); (len(m.Warnings) > 0) != warns {
				t.Errorf("the warnings are %q", m.Warnings)
			}
			r.Record = merge.Create(pair(t, live, "")).Record
			wantUpdate(t, r, merge.Options{}, plain)
		})
	}
}

func TestWhoOwnsAValue(t *testing.T) {
	const debug, halfCPU = `env {name: "DEBUG" value: "1"}`, `resources {limits {key: "cpu" value: "0.5"} cpu_idle: true}`
	plain, debugPath := app("", ""), []string{"template.containers.app.env.DEBUG"}
	for name, test := range map[string]struct {
		configured, live, want string
		unmanaged              []string
	}{
		"a declared value":      {app(`image: "a:1"`, ""), app(`image: "a:2"`, ""), app(`image: "a:1"`, ""), nil},
		"an unmanaged value":    {app(`image: "a:1"`, ""), app(`image: "a:2"`, ""), app(`image: "a:2"`, ""), []string{imagePath}},
		"an undeclared env var": {plain, app(debug, ""), plain, nil},
		"an unmanaged env var":  {plain, app(debug, ""), app(debug, ""), debugPath},
		"one that is not live":  {app(debug, ""), plain, plain, debugPath},
		"a wider setting":       {plain, plain + "invoker_iam_disabled: true", plain, nil},
		"an invalid default":    {app(halfCPU, ""), app("", "max_instance_request_concurrency: 80"), app(halfCPU, ""), nil},
	} {
		t.Run(name, func(t *testing.T) {
			wantUpdate(t, pair(t, test.configured, test.live, test.unmanaged...), merge.Options{}, test.want)
		})
	}
}

func TestWhereAnUnmanagedImageComesFrom(t *testing.T) {
	image := func(name string) string { return app(`image: "`+name+`"`, "") }
	stable := &merge.Stable{Spec: service(t, image("stable")), Paths: fieldpath.Set{fieldpath.Of(imagePath)}}
	for want, o := range map[string]merge.Options{
		"live":    {},
		"stable":  {Stable: stable},
		"skipped": {Images: []rollout.Image{{Container: "app", Reference: "skipped"}}},
	} {
		r := pair(t, image("configured"), image("live"), imagePath)
		wantUpdate(t, r, o, image(want))
		r.Replaced = map[string]string{"app": "app:1"} // --image has put its value into the configuration
		wantUpdate(t, r, o, image("configured"))
	}
}

func TestAMaskedUpdateHasOnlyWhatDiffers(t *testing.T) {
	r := pair(t, app("", "")+`description: "new"`, app("", `revision: "web-named"`)+`etag: "7" labels {key: "runcue-fleet" value: "shop"}`)
	m := wantUpdate(t, r, merge.Options{}, app("", "")+`description: "new"`)
	request := merge.Request{Resource: r, Spec: m.Spec, Final: m.Spec, Record: m.Record, Fleet: "shop"}
	write := request.MaskedUpdate(meaning.Diff(r.Spec, m.Spec, r.Scope), true)
	sent := kind.AsService(write.Object)
	if !slices.Equal(write.Mask, strings.Fields("annotations client client_version description etag")) {
		t.Errorf("the mask is %q", write.Mask)
	}
	if sent.GetEtag() != "7" || sent.GetDescription() != "new" || sent.GetTemplate() != nil {
		t.Errorf("it sends %v", sent)
	}
}
