package schedules

import (
	"github.com/runcue/runcue/internal/api/schedule"
	"github.com/runcue/runcue/internal/deploy/attach"
	"github.com/runcue/runcue/internal/deploy/record"
)

// This file finds the schedule that a new one replaces, so that a pause by hand survives a rename or a move.

// pausedPredecessor returns the ID of a Scheduler job that was paused by hand, and that the new schedule may be replacing.
// A rename looks the same as a removal plus an addition, so when in doubt the new schedule starts paused.
func (p Planner) pausedPredecessor(owner attach.Owner, o operation) string {
	wanted := schedule.Read(o.wanted.Job(o.target, nil), o.target)
	for _, id := range p.removedAndPausedByHand(owner) {
		old := schedule.Read(p.Live[id], o.target)
		if owner.AsRead[Field][RecordID(id)].Name == o.name || old.Cron == wanted.Cron || old.Path == wanted.Path {
			return id.Name
		}
	}
	for _, orphan := range p.orphans {
		isSameResource := orphan.ID.Name == owner.ID.Name || record.Of(orphan.Live).Key == owner.Config.Key
		for _, id := range p.removedAndPausedByHand(orphan) {
			isSameSchedule := orphan.AsRead[Field][RecordID(id)].Name == o.name && p.Live[id].GetSchedule() == wanted.Cron
			if orphan.ID.Kind == owner.ID.Kind && (isSameResource || isSameSchedule) {
				return id.Name
			}
		}
	}
	return ""
}

// removedAndPausedByHand returns the owner's recorded schedules that are no longer declared, and that someone else has paused.
func (p Planner) removedAndPausedByHand(owner attach.Owner) []schedule.ID {
	var ids []schedule.ID
	for _, id := range RecordedIDs(owner.ID.Project, owner.AsRead) {
		_, isDeclared := findDeclared(owner, id)
		if !isDeclared && schedule.IsPaused(p.Live[id]) && !DeclaresPause(owner.AsRead, id) && schedule.Calls(p.Live[id], owner.Target()) {
			ids = append(ids, id)
		}
	}
	return ids
}
