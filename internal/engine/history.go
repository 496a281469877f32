package engine

import (
	"cmp"
	"context"
	"fmt"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/deploy/history"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/record"
	"github.com/runcue/runcue/internal/deploy/snapshot"
	"github.com/runcue/runcue/internal/diag"
)

// History returns the releases and rollbacks of the selected resources. Without a selection, it includes the fleet's orphans.
// It needs only list calls, because it reads nothing but the records. Like Status, it runs no rules.
func History(ctx context.Context, request Request) (history.History, diag.List) {
	c := locate("history", request.Config, request.Selection, needAddresses)
	if c.diags.HasErrors() {
		return history.History{}, c.diags
	}
	conn, err := request.Target.connect(ctx, c.fleet)
	if err != nil {
		return history.History{}, withError(c.diags, err)
	}
	defer conn.close()
	r := newLiveReader(conn)
	if c.findsOrphans() {
		r.listWithOrphans(ctx, c)
	}
	if err := r.inventory.Read(ctx, idsOf(c.fleet, c.selected)); err != nil {
		return history.History{}, withError(c.diags, err)
	}

	in := c.input(snapshot.Of(r.inventory.Resources), plan.Options{})
	records := recordReader{diags: c.diags}
	for _, key := range c.selected {
		id := c.fleet.Resource(key).ID
		switch live, owner := in.Live.Get(id), snapshot.FleetOf(in.Live.Get(id)); {
		case !kind.Exists(live) && len(request.Selection.Only) > 0 && len(c.selected) == 1:
			records.diags = withError(records.diags, fmt.Errorf("%s does not exist, so it has no history", id.FullName()))
		case !kind.Exists(live):
		case owner != "" && owner != c.fleet.Name && !c.isUnconfigured():
			records.diags.Warnf("other-fleet", diag.Pos{}, key, "it belongs to the fleet %q, so its history is left out", owner)
		case c.isUnconfigured():
			records.add(cmp.Or(record.Of(live).Key, id.Name), id.FullName(), live)
		default:
			records.add(key, id.FullName(), live)
		}
	}
	for _, id := range in.Orphans() {
		label := id.Name
		if c.fleet.Resource(label) != nil { // it has moved
			label += " (" + id.Region + ")"
		}
		records.add(label, id.FullName(), in.Live.Get(id))
	}
	return history.Of(records.resources), records.diags
}

// listWithOrphans lists the fleet's projects. If it finds an orphan, it also lists the jobs and worker pools in that orphan's region.
func (r *liveReader) listWithOrphans(ctx context.Context, c compiled) {
	r.listBestEffort(ctx, c.fleet, nil)
	r.inventory.CompletePartial(ctx)
	var locations []addr.Location
	for _, id := range c.input(snapshot.Of(r.inventory.Resources), plan.Options{}).Orphans() {
		locations = append(locations, id.Location)
	}
	_ = r.inventory.Search(ctx, locations) // history shows whatever can be listed
}

// A recordReader collects the resources whose records can be read, and warns about the others.
type recordReader struct {
	resources []history.Resource
	diags     diag.List
}

func (r *recordReader) add(key, fullName string, live kind.Root) {
	switch stored, err := record.Read(live); {
	case err != nil:
		r.diags.Warnf("newer-record", diag.Pos{}, key, "its history is left out: %v", err)
	case stored.Origin == record.Damaged:
		r.diags.Warnf("", diag.Pos{}, key, "its history is lost, because its record is damaged")
	default:
		r.resources = append(r.resources, history.ResourceOf(key, fullName, live, stored))
	}
}
