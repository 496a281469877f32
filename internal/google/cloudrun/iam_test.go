package cloudrun

import (
	"context"
	"net"
	"slices"
	"testing"
	"testing/synctest"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/grpc/test/bufconn"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/emulator"
	"github.com/runcue/runcue/internal/google/transport"
)

var web = addr.ID{Kind: kind.Service, Location: addr.Location{Project: "acme-prod", Region: "europe-west1"}, Name: "web"}

// serveWeb starts an emulator that has the service web, and returns the options that reach it in memory.
func serveWeb(t *testing.T, config emulator.Config) (*emulator.Emulator, transport.Options) {
	e, listener := emulator.New(config), bufconn.Listen(1<<20)
	go func() { _ = e.Serve(listener) }() // it returns nil at Close
	t.Cleanup(e.Close)
	template := &runpb.RevisionTemplate{Containers: []*runpb.Container{{Image: "web:1"}}}
	if err := e.Put(&runpb.Service{Name: web.FullName(), Template: template}); err != nil {
		t.Fatal(err)
	}
	return e, transport.Options{
		Endpoint: "grpc://127.0.0.1:1",
		Dialer:   func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) },
	}
}

func TestIAMGoesOverRESTOnlyIfItMust(t *testing.T) {
	for switches, want := range map[emulator.Switches][]string{
		0:                     {"GetIamPolicy OK", "SetIamPolicy OK"},
		emulator.IAMNeedsREST: {"GetIamPolicy Unimplemented", "GetIamPolicy OK", "SetIamPolicy OK"},
	} {
		synctest.Test(t, func(t *testing.T) {
			e, options := serveWeb(t, emulator.Config{Switches: switches})
			var traced []string
			options.Trace = func(call transport.Call) { traced = append(traced, call.Method+" "+call.Status) }
			client, err := Dial(t.Context(), options)
			if err != nil {
				t.Fatal(err)
			}
			defer client.Close()

			err = client.EditPolicy(t.Context(), web, func(policy *iampb.Policy) bool {
				policy.Bindings = []*iampb.Binding{{Role: "roles/run.invoker", Members: []string{"allUsers"}}}
				return true
			})
			if err != nil || len(e.Policy(web.FullName()).GetBindings()) != 1 {
				t.Errorf("switches %q: the policy was not written: %v", switches, err)
			}
			if !slices.Equal(traced, want) {
				t.Errorf("switches %q: the calls were %q, want %q", switches, traced, want)
			}
		})
	}
}

func TestTheRoutingHeaderAlwaysHasTheLocation(t *testing.T) {
	const parent = "projects%2Fp%2Flocations%2Feurope-west1"
	for header, want := range map[string]string{
		"resource=" + parent + "%2Fservices%2Fweb": "location=europe-west1&resource=" + parent + "%2Fservices%2Fweb",
		"name=" + parent + "%2Foperations%2F1":     "location=europe-west1&name=" + parent + "%2Foperations%2F1",
		"location=us-east1":                        "location=us-east1",
		"":                                         "",
	} {
		if got := withLocation(header); got != want {
			t.Errorf("%q becomes %q, want %q", header, got, want)
		}
	}
}
