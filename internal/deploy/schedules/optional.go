package schedules

import (
	"slices"

	"github.com/runcue/runcue/internal/api/schedule"
	"github.com/runcue/runcue/internal/deploy/attach"
	"github.com/runcue/runcue/internal/deploy/record"
)

// This file tracks the description and the overrides. They belong to someone else until a schedule declares them, and are
// reset once it no longer does.

// planOptionals adds the optional settings to the change's record entries, and tells the operation which of them to reset.
func planOptionals(owner attach.Owner, c attach.Change, o operation) (attach.Change, operation) {
	recorded, asRead := owner.Recorded[Field][RecordID(o.id)], owner.AsRead[Field][RecordID(o.id)]
	for _, setting := range schedule.Optionals {
		if declares(recorded, setting) && declares(asRead, setting) && !o.wanted.Declares(setting) { // otherwise another apply just declared it
			o.reset = append(o.reset, setting)
		}
	}
	isManaged := func(setting schedule.Optional) bool { return o.wanted.Declares(setting) || declares(recorded, setting) }
	if len(o.reset) > 0 && c.Pending.Name == "" { // a setting stays recorded until it has been reset
		c.Pending = c.Entry
	}
	if c.Pending.Name != "" {
		c.Pending = withOptionals(c.Pending, isManaged)
	}
	c.Entry = withOptionals(c.Entry, func(setting schedule.Optional) bool { return isManaged(setting) && !slices.Contains(o.reset, setting) })
	c.DropsDeclaration = c.DropsDeclaration || len(o.reset) > 0
	return c, o
}

func declares(entry record.Attachment, setting schedule.Optional) bool {
	return slices.Contains(entry.Declares, string(setting))
}

// withOptionals returns a copy of the entry that also declares the settings for which isDeclared is true.
func withOptionals(entry record.Attachment, isDeclared func(schedule.Optional) bool) record.Attachment {
	entry.Declares = slices.Clone(entry.Declares)
	for _, setting := range schedule.Optionals {
		if isDeclared(setting) {
			entry.Declares = append(entry.Declares, string(setting))
		}
	}
	return entry
}
