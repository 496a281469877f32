package writer_test

import (
	"context"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/config/graph"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/snapshot"
	"github.com/runcue/runcue/internal/deploy/writer"
	"github.com/runcue/runcue/internal/emulator"
	"github.com/runcue/runcue/internal/google/cloudrun"
	"github.com/runcue/runcue/internal/google/transport"
	"github.com/runcue/runcue/internal/testing/emulatortest"
)

var id = addr.ID{Kind: kind.Service, Location: addr.Location{Project: "acme-prod", Region: "europe-west1"}, Name: "web"}

// A cloud is an emulator on which web has been deployed with app:1. A rollout takes a minute of simulated time.
type cloud struct {
	*testing.T
	*emulator.Emulator
	client *cloudrun.Client
}

func newCloud(t *testing.T) cloud {
	e, listener := emulator.New(emulator.Config{Rollout: time.Minute}), emulatortest.NewListener()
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
	c := cloud{t, e, client}
	if err := c.write(c.plan("app:1", plan.Options{})); err != nil {
		t.Fatal(err)
	}
	return c
}

func (c cloud) live() *runpb.Service { return c.Service(id.FullName()) }

func (c cloud) plan(image string, o plan.Options) *plan.Step {
	written := &runpb.Service{Template: &runpb.RevisionTemplate{Containers: []*runpb.Container{{Name: "app", Image: image}}}}
	address := addr.Address{ID: id, Number: emulator.DefaultProjectNumber}
	f := &fleet.Fleet{Resources: []*fleet.Resource{{Key: "web", Address: address, Written: written}}}
	live := snapshot.Of(map[addr.ID]kind.Root{id: c.live()})
	return plan.Make(plan.Input{Fleet: f, Graph: graph.Build(f), Selected: f.Keys(), Live: live, Options: o}).Steps[0]
}

func (c cloud) write(step *plan.Step) error {
	_, _, err := writer.New(c.client, id, 10*time.Minute).UntilDone(c.Context(), step)
	return err
}

// edit is a write by another tool.
func (c cloud) edit(change func(*runpb.Service)) {
	live := c.live()
	change(live)
	if err := c.Put(live); err != nil {
		c.Error(err)
	}
}

// beforeUpdates calls the hook for the next n updates.
func (c cloud) beforeUpdates(n int32, hook func() error) {
	var count atomic.Int32
	c.SetHook(func(_ context.Context, call emulator.Call) error {
		if call.Method == "UpdateService" && count.Add(1) <= n {
			return hook()
		}
		return nil
	})
}

func (c cloud) wantError(err error, part string) {
	c.Helper()
	if (err == nil) != (part == "") || !strings.Contains(fmt.Sprint(err), part) {
		c.Errorf("got the error %v, want %q", err, part)
	}
}

// The plans have --force, so a write that is applied twice makes a revision too many.
func TestAWriteIsAppliedExactlyOnce(t *testing.T) {
	conflict := status.Error(codes.Aborted, "conflict")
	for name, test := range map[string]struct {
		answer    error
		times     int32
		wantError string
		revisions int
	}{
		"a lost answer":     {emulator.FaultLostAnswer, 1, "", 2},
		"an outage":         {emulator.FaultUnavailable, 2, "", 2},
		"a timeout":         {emulator.FaultTimeout, 1, "", 2},
		"no quota":          {emulator.FaultQuota, 2, "", 2},
		"a few conflicts":   {conflict, 3, "", 2},
		"endless conflicts": {conflict, 1000, "conflict", 1},
		"a refusal":         {status.Error(codes.InvalidArgument, "bad value"), 1, "bad value", 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := newCloud(t)
				c.beforeUpdates(test.times, func() error { return test.answer })
				c.wantError(c.write(c.plan("app:1", plan.Options{Force: true})), test.wantError)
				if got := len(c.Revisions(id.FullName())); got != test.revisions {
					t.Errorf("there are %d revisions, want %d", got, test.revisions)
				}
			})
		})
	}
}

func TestAnotherToolsWriteIsNeverOverwritten(t *testing.T) {
	label := func(s *runpb.Service) { s.Labels = map[string]string{"team": "a"} }
	hotfix := func(s *runpb.Service) { s.Template.Containers[0].Image = "app:hotfix" }
	afterThePlan := cloud.edit
	afterTheRead := func(c cloud, change func(*runpb.Service)) {
		c.beforeUpdates(1, func() error { c.edit(change); return nil })
	}
	inTheRollout := func(c cloud, change func(*runpb.Service)) { time.AfterFunc(30*time.Second, func() { c.edit(change) }) }
	for name, test := range map[string]struct {
		when                   func(cloud, func(*runpb.Service))
		change                 func(*runpb.Service)
		image, team, wantError string
	}{
		"a label after the plan":  {afterThePlan, label, "app:2", "a", ""},
		"a label after the read":  {afterTheRead, label, "app:2", "a", ""},
		"a label in the rollout":  {inTheRollout, label, "app:2", "a", ""},
		"an image after the plan": {afterThePlan, hotfix, "app:hotfix", "", "changed since the plan"},
		"an image after the read": {afterTheRead, hotfix, "app:hotfix", "", "changed since the plan"},
		"an image in the rollout": {inTheRollout, hotfix, "app:hotfix", "", "superseded"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := newCloud(t)
				step := c.plan("app:2", plan.Options{})
				test.when(c, test.change)
				c.wantError(c.write(step), test.wantError)
				image, team := c.live().GetTemplate().GetContainers()[0].GetImage(), c.live().GetLabels()["team"]
				if image != test.image || team != test.team {
					t.Errorf("it ends with the image %s and the label %q, want %s and %q", image, team, test.image, test.team)
				}
			})
		})
	}
}

func TestARolloutThatTimesOutIsStillInFlight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCloud(t)
		w := writer.New(c.client, id, time.Second)
		_, _, err := w.UntilDone(t.Context(), c.plan("app:2", plan.Options{}))
		c.wantError(err, "it may still finish")
		if !w.InFlight() {
			t.Error("the writer knows of no rollout")
		}
	})
}
