package plan

import (
	"google.golang.org/protobuf/proto"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/deploy/access"
)

// A stage says which of a step's writes is being planned.
//
// Most steps make one write. But a write is stored even if its rollout fails, so
// what is safe only after a success is held back, for a second write that makes
// no revision. If the apply stops between the two, the next plan shows the rest.
type stage int

const (
	firstWrite stage = iota
	secondWrite
)

// holdBack takes out of the draft what must wait for the second write, and
// returns the differences that remain for this one.
func (d *draft) holdBack(diffs []meaning.Difference) []meaning.Difference {
	d.keepLapsedOnRecord()
	if d.stage == secondWrite {
		return diffs
	}
	d.holdBackEndOfFirstGrants()
	d.holdBackEndOfSchedules()
	return d.holdBackOpening(diffs)
}

// holdBackEndOfFirstGrants records the unmanaged members until they have had their one grant.
func (d *draft) holdBackEndOfFirstGrants() {
	if len(d.ungranted) > 0 {
		d.now.Ungranted = d.ungranted
		d.step.Unfinished = true
	}
}

// holdBackEndOfSchedules keeps a schedule on record until it is deleted, and a declared pause until it is lifted.
func (d *draft) holdBackEndOfSchedules() {
	for id, recorded := range d.pendingSchedules {
		d.now.AddSchedule(id, recorded)
		d.step.Unfinished = true
	}
}

// holdBackOpening leaves the gates as narrow as they are while the old revision
// may stay in service, or a member that is to lose its access still has it.
func (d *draft) holdBackOpening(diffs []meaning.Difference) []meaning.Difference {
	opened := access.OpenedGates(d.have, d.want)
	waits := d.step.NewRevision || d.step.Rollout.Moves() || touches(diffs, d.Kind.SplitPath()) || len(d.step.Revocations(WithGrants)) > 0
	if !kind.Exists(d.live) || len(opened) == 0 || !waits {
		return diffs
	}
	d.want = proto.CloneOf(d.want) // step.after keeps the one with the gates open
	for _, path := range opened {
		meaning.CopyPath(d.want, d.have, path)
		if d.was.Declares(path) { // or else the next plan would keep the value as someone else's
			d.now.Fields = append(d.now.Fields, path.String())
		}
	}
	d.step.Unfinished = true
	return without(diffs, opened)
}
