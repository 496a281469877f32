package apply_test

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/config/compile"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/config/graph"
	"github.com/runcue/runcue/internal/deploy/apply"
	"github.com/runcue/runcue/internal/deploy/attach"
	"github.com/runcue/runcue/internal/deploy/callers"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/snapshot"
	"github.com/runcue/runcue/internal/emulator"
	"github.com/runcue/runcue/internal/google/cloudrun"
	"github.com/runcue/runcue/internal/google/transport"
	"github.com/runcue/runcue/internal/testing/emulatortest"
)

const rolloutTime = time.Minute

var location = addr.Location{Project: "acme-prod", Region: "europe-west1"}

func idOf(name string) addr.ID { return addr.ID{Kind: kind.Service, Location: location, Name: name} }

// A cloud plans and applies services against an emulator, without the engine. It must be used inside a synctest bubble.
type cloud struct {
	*testing.T
	*emulator.Emulator
	client      *cloudrun.Client
	types       []attach.Type
	options     plan.Options
	parallelism int
	// topLevel holds further top-level fields of the fleet.
	topLevel string
}

func newCloud(t *testing.T) *cloud {
	e, listener := emulator.New(emulator.Config{Rollout: rolloutTime}), emulatortest.NewListener()
	go func() { _ = e.Serve(listener) }() // it returns nil at Close
	t.Cleanup(e.Close)
	client, err := cloudrun.Dial(t.Context(), transport.Options{
		Endpoint: "grpc://127.0.0.1:1", WriteRate: cloudrun.DefaultWriteRate,
		Dialer: func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) },
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return &cloud{T: t, Emulator: e, client: client, parallelism: 8}
}

func (c *cloud) compile(services string) *fleet.Fleet {
	c.Helper()
	text := `fleet: "shop", project: "acme-prod", projectNumber: "123456789012", region: "europe-west1"
services: [string]: template: containers: app: image: *"app:1" | string
services: {` + services + "}\n" + c.topLevel
	file := filepath.Join(c.TempDir(), "fleet.cue")
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		c.Fatal(err)
	}
	source, diags := compile.Load([]string{file}, compile.Options{})
	if diags.HasErrors() {
		c.Fatal(diags)
	}
	f, diags := source.Compile(nil)
	if diags.HasErrors() {
		c.Fatal(diags)
	}
	return f
}

// read returns every service, with its policy and its revisions.
func (c *cloud) read() snapshot.Snapshot {
	live := snapshot.Of(map[addr.ID]kind.Root{})
	for _, name := range c.Names() {
		id, _ := addr.ParseID(name)
		live.Resources[id], live.Policies[id] = c.Service(name), c.Policy(name)
		for _, revision := range c.Revisions(name) {
			live.Revisions[snapshot.RevisionID{Owner: id, Name: addr.ShortName(revision.GetName())}] = revision
		}
	}
	return live
}

// plan takes the body of the services field. A service has the image app:1 unless it declares another.
func (c *cloud) plan(services string) (*plan.Plan, *fleet.Fleet) {
	c.Helper()
	f := c.compile(services)
	in := plan.Input{Fleet: f, Graph: graph.Build(f), Selected: f.Keys(), FindOrphans: true, Live: c.read(), Options: c.options}
	in.Now = time.Now()
	var owners []attach.Owner
	for _, r := range f.Resources {
		owners = append(owners, attach.OwnerOf(r.ID, r, in.Live.Get(r.ID)))
	}
	for _, id := range in.Orphans() {
		owners = append(owners, attach.OwnerOf(id, nil, in.Live.Get(id)))
	}
	for _, t := range c.types {
		planner, err := t.Read(c.Context(), owners)
		if err != nil {
			c.Fatal(err)
		}
		in.Attachments = append(in.Attachments, planner)
	}
	p := plan.Make(in)
	if p.Diagnostics.HasErrors() {
		c.Fatal(p.Diagnostics)
	}
	return p, f
}

// run plans and applies the services.
func (c *cloud) run(ctx context.Context, services string) []apply.Result {
	c.Helper()
	p, f := c.plan(services)
	return apply.Run(ctx, c.client, p, apply.Options{
		Parallelism: c.parallelism, Timeout: 10 * time.Minute,
		Callers: func(context.Context) (*callers.Index, error) { return callers.NewIndex(f, c.read(), nil), nil },
	})
}

// apply plans and applies the services, and compares the results with a list such as "api done, web skipped".
func (c *cloud) apply(services, want string) {
	c.Helper()
	results := c.run(c.Context(), services)
	var outcomes, reasons []string
	for _, r := range results {
		outcomes, reasons = append(outcomes, r.Step.Key+" "+string(r.Outcome)), append(reasons, r.Error)
	}
	if got := strings.Join(outcomes, ", "); got != want {
		c.Fatalf("got %q with the errors %q, want %q", got, reasons, want)
	}
}

func (c *cloud) wantEmptyPlan(services string) {
	c.Helper()
	p, _ := c.plan(services)
	for _, step := range p.Steps {
		if step.Action != plan.None {
			c.Errorf("the next plan has %s for %s: %+v", step.Action, step.Key, step.Changes)
		}
	}
}
