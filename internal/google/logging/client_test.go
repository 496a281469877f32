package logging_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/emulator"
	"github.com/runcue/runcue/internal/google/logging"
	"github.com/runcue/runcue/internal/google/transport"
)

const (
	parent = "projects/acme/locations/us-east1"
	fatal  = "fatal: cannot connect to the database"
	exit   = "Container called exit(1)."
)

func connect(t *testing.T, handler http.Handler) *logging.Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	conn, err := transport.Dial(t.Context(), transport.Options{Endpoint: server.URL}, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	c := logging.New(conn)
	t.Cleanup(c.Close)
	return c
}

func id(name string) addr.ID {
	parsed, _ := addr.ParseID(parent + "/" + name)
	return parsed
}

// crashed returns an emulator on which a resource of each kind has crashed, all with one name.
func crashed(t *testing.T) *emulator.Emulator {
	e := emulator.New(emulator.Config{})
	t.Cleanup(e.Close)
	crash, missing := []*runpb.Container{{Image: "app:crash"}}, []*runpb.Container{{Image: "app:missing"}}
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	check(e.PutPool(&runpb.WorkerPool{Name: parent + "/workerPools/app", Template: &runpb.WorkerPoolRevisionTemplate{Containers: crash}}))
	check(e.PutJob(&runpb.Job{
		Name: parent + "/jobs/app", Template: &runpb.ExecutionTemplate{Template: &runpb.TaskTemplate{Containers: crash}},
		CreateExecution: &runpb.Job_StartExecutionToken{StartExecutionToken: "a"},
	}))
	e.AddLogLine("app", "\x1b[31mpanic\r\n\tmain.go:1\n")
	check(e.Put(&runpb.Service{Name: parent + "/services/app", Template: &runpb.RevisionTemplate{Containers: crash}}))
	check(e.Put(&runpb.Service{Name: parent + "/services/app", Template: &runpb.RevisionTemplate{Containers: missing}}))
	return e
}

func TestTail(t *testing.T) {
	const first = "app-00001-abc"
	client, service, elsewhere := connect(t, crashed(t)), id("services/app"), id("services/app")
	elsewhere.Region = "us-west1"
	withAddedLines := []string{"starting app", fatal, "\x1b[31mpanic", "\tmain.go:1", exit}
	for name, c := range map[string]struct {
		source logging.Source
		n      int
		want   []string
	}{
		"service":       {logging.Source{Resource: service, Revision: first}, 9, withAddedLines},
		"last lines":    {logging.Source{Resource: service, Revision: first}, 2, []string{"\tmain.go:1", exit}},
		"pool":          {logging.Source{Resource: id("workerPools/app"), Revision: first}, 9, []string{"starting app", fatal, exit}},
		"execution":     {logging.Source{Resource: id("jobs/app"), Execution: "app-a"}, 9, []string{"starting app", fatal, exit}},
		"never started": {logging.Source{Resource: service, Revision: "app-00002-bcd"}, 9, nil},
		"other region":  {logging.Source{Resource: elsewhere, Revision: first}, 9, nil},
		"too old":       {logging.Source{Resource: service, Revision: first, Since: time.Now().Add(time.Minute)}, 9, nil},
		"quote in name": {logging.Source{Resource: service, Revision: first + `" AND resource.type="cloud_run_revision`}, 9, nil},
	} {
		got, err := client.Tail(t.Context(), c.source, c.n)
		if err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, c.want)
		}
	}
}

func TestRefusalsAreNotRetried(t *testing.T) {
	e := crashed(t)
	client, source := connect(t, e), logging.Source{Resource: id("jobs/app"), Execution: "app-a"}
	e.Break(emulator.DeniedPermission, "logging.logEntries.list")
	_, err := client.Tail(t.Context(), source, 5)
	if !transport.Denied(err) || !strings.HasSuffix(err.Error(), "roles/logging.viewer on the project") {
		t.Errorf("without the permission: %v", err)
	}
	e.Heal(emulator.DeniedPermission, "logging.logEntries.list")
	e.ResetCalls()
	for range 61 {
		_, err = client.Tail(t.Context(), source, 5)
	}
	if !strings.Contains(fmt.Sprint(err), "Read requests per minute") || len(e.Calls()) != 61 {
		t.Errorf("got %v after %d calls", err, len(e.Calls()))
	}
}

func TestTailFollowsPageTokens(t *testing.T) {
	const a, b = `"entries": [{"textPayload": "a"}]`, `"entries": [{"textPayload": "b"}]`
	for name, c := range map[string]struct {
		pages []string // a page's token is its index
		want  []string
		calls int64
	}{
		"an empty page":      {[]string{`"nextPageToken": "1"`, a}, []string{"a"}, 2},
		"a short page":       {[]string{b + `, "nextPageToken": "1"`, a + `, "nextPageToken": "1"`}, []string{"a", "b"}, 2},
		"a later page fails": {[]string{b + `, "nextPageToken": "1"`, "not JSON"}, []string{"b"}, 2},
		"no end":             {[]string{`"nextPageToken": "0"`}, nil, 3},
	} {
		var calls atomic.Int64
		client := connect(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			calls.Add(1)
			var request struct {
				PageToken int `json:",string"`
			}
			if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
				t.Error(err)
			}
			fmt.Fprint(w, "{"+c.pages[request.PageToken]+"}")
		}))
		got, err := client.Tail(t.Context(), logging.Source{Resource: id("jobs/app"), Execution: "app-a"}, 2)
		if err != nil || !slices.Equal(got, c.want) || calls.Load() != c.calls {
			t.Errorf("%s: got %q, %v after %d calls; want %q after %d", name, got, err, calls.Load(), c.want, c.calls)
		}
	}
}

func TestPayloads(t *testing.T) {
	client := connect(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ OrderBy string }
		err := json.NewDecoder(r.Body).Decode(&request)
		if err != nil || request.OrderBy != "timestamp desc" || r.Host != "logging.googleapis.com" {
			t.Errorf("asked %s for the order %q: %v", r.Host, request.OrderBy, err)
		}
		fmt.Fprint(w, `{"entries": [{"jsonPayload": {"message": "a\nb"}}, {"protoPayload": {}}, {},
			{"jsonPayload": {"message": 3,
			 "at": "<main>"}}]}`)
	}))
	got, err := client.Tail(t.Context(), logging.Source{Resource: id("jobs/app"), Execution: "app-a"}, 9)
	if want := []string{`{"message":3,"at":"<main>"}`, "a", "b"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}
