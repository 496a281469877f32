package cloudrun_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/google/cloudrun"
	"github.com/runcue/runcue/internal/google/transport"
)

// newerServer serves one resource over REST, whose fields are given as JSON, and passes on the body of each update.
func newerServer(t *testing.T, id addr.ID, resource string, updates chan<- []byte) *cloudrun.Client {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodPatch:
			body, _ := io.ReadAll(r.Body)
			updates <- body
			fmt.Fprintf(w, `{"name": "%s/operations/1"}`, id.Parent())
		case strings.Contains(r.URL.Path, "/operations/"):
			const ready = `"terminalCondition": {"type": "Ready", "state": 4}`
			message := id.Kind.Descriptor().FullName()
			fmt.Fprintf(w, `{"done": true, "response": {"@type": "type.googleapis.com/%s", %s, %s}}`, message, ready, resource)
		case path.Base(r.URL.Path) == id.Kind.Collection:
			fmt.Fprintf(w, `{%q: [{"name": "%s-other"}, {%s}]}`, id.Kind.Collection, id.FullName(), resource)
		default:
			fmt.Fprintf(w, "{%s}", resource)
		}
	}))
	t.Cleanup(server.Close)
	client, err := cloudrun.Dial(t.Context(), transport.Options{Endpoint: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

func decoded(t *testing.T, text []byte) map[string]any {
	var object map[string]any
	if err := json.Unmarshal(text, &object); err != nil {
		t.Fatal(err)
	}
	delete(object, "terminalCondition")
	return object
}

func TestRESTKeepsUnknownFields(t *testing.T) {
	const containers = `"containers": [{"image": "a"}, {"image": "b", "readinessProbe": {"successThreshold": 2}, "newer": [{"a": "<1>"}]}]`
	for k, fields := range map[*kind.Kind]string{
		kind.Service:    `"newer": true, "labels": {"a": "b"}, "template": {"timeout": "9s", "gracePeriod": "30s", ` + containers + `}`,
		kind.Job:        `"template": {"priorityTier": 1, "template": {` + containers + `}}`,
		kind.WorkerPool: `"scaling": {"scalingMode": 1, "cpuScaling": {"cpuUtilization": 0.5}}, "template": {` + containers + `}`,
	} {
		t.Run(k.Noun, func(t *testing.T) {
			id := addr.ID{Kind: k, Location: addr.Location{Project: "p", Region: "us-east1"}, Name: "app"}
			resource, updates := fmt.Sprintf(`"name": %q, %s`, id.FullName(), fields), make(chan []byte, 1)
			client := newerServer(t, id, resource, updates)
			check := func(err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			writeBack := func(source string, live kind.Root) *cloudrun.Rollout {
				rollout, err := client.Send(t.Context(), nil, id, live, &kind.Write{Verb: kind.Update, Object: live})
				check(err)
				if diff := cmp.Diff(decoded(t, []byte("{"+resource+"}")), decoded(t, <-updates)); diff != "" {
					t.Errorf("after %s, the update differs:\n%s", source, diff)
				}
				return rollout
			}

			live, err := client.Get(t.Context(), id)
			check(err)
			settled, err := client.Await(t.Context(), writeBack("a get", live))
			check(err)
			writeBack("an operation", settled)
			listed, err := client.List(t.Context(), k, id.Location)
			check(err)
			writeBack("a list", listed[1])
		})
	}
}
