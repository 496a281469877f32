package emulator_test

import (
	"context"
	"fmt"
	"path"
	"testing"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/emulator"
)

// list returns the IDs of the services under a parent, and the unreachable regions.
func (c *client) list(parent string) (ids, unreachable []string, err error) {
	services := c.ListServices(c.t.Context(), &runpb.ListServicesRequest{Parent: parent})
	for s, err := range services.All() {
		if err != nil {
			return nil, nil, err
		}
		ids = append(ids, path.Base(s.GetName()))
		unreachable = services.Response.(*runpb.ListServicesResponse).GetUnreachable()
	}
	return ids, unreachable, nil
}

func (c *client) put(parent string, ids ...string) {
	for _, id := range ids {
		equal(c.t, "error", c.emulator.Put(named(parent+"/services/"+id, minimal)), nil)
	}
}

func TestPages(t *testing.T) {
	onBothTransports(t, emulator.Config{PageSize: 2}, func(t *testing.T, c *client) {
		c.put(parent, "e", "d", "c", "b", "a")
		faults := []error{emulator.FaultEmptyPage, emulator.FaultShortPage}
		c.emulator.SetHook(func(context.Context, emulator.Call) error {
			if n := len(c.emulator.Calls()); n <= len(faults) {
				return faults[n-1]
			}
			return nil
		})
		ids, _, err := c.list(parent)
		equal(t, "list", []any{ids, err, len(c.emulator.Calls())}, []any{[]string{"a", "b", "c", "d", "e"}, nil, 4})
		_, err = c.ListServices(t.Context(), &runpb.ListServicesRequest{Parent: parent, PageToken: "made-up"}).Next()
		wantError(t, err, "INTERNAL", "Internal error encountered.")
	})
}

func TestListEverywhere(t *testing.T) {
	const everywhere, east = "projects/acme/locations/-", "projects/acme/locations/us-east1"
	for switches, want := range map[emulator.Switches][][]string{
		0: {{"a", "b"}, {"us-east1"}},
		emulator.ReverseLists | emulator.UnreachableFullNames: {{"b", "a"}, {east}},
	} {
		onBothTransports(t, emulator.Config{Switches: switches, PageSize: 1}, func(t *testing.T, c *client) {
			c.put(parent, "a")
			c.put("projects/acme/locations/us-central1", "b")
			c.put(east, "c")
			c.put("projects/other/locations/us-central1", "d")
			c.emulator.Break(emulator.UnreachableRegion, "us-east1")
			ids, unreachable, err := c.list(everywhere)
			equal(t, "list", []any{ids, unreachable, err}, []any{want[0], want[1], nil})
			ids, _, err = c.list(east)
			equal(t, "the region itself", []any{ids, err}, []any{[]string{"c"}, nil})
		})
	}
	_, _, err := connect(t, emulator.Config{Switches: emulator.NoWildcardLocation}).list(everywhere)
	wantError(t, err, "INVALID_ARGUMENT", "Unsupported region -")
}

// BenchmarkFleet creates and lists 1,000 services, and counts the client's time too.
func BenchmarkFleet(b *testing.B) {
	for b.Loop() {
		c := connect(b, emulator.Config{})
		for i := range 1000 {
			must(c.create(fmt.Sprint("s", i), minimal))
		}
		ids, _, err := c.list(parent)
		equal(b, "list", []any{len(ids), err}, []any{1000, nil})
	}
}
