package emulatortest

import (
	"encoding/json"
	"strings"

	"github.com/runcue/runcue/internal/emulator"
)

func writeLogEntry(in *invocation) error {
	flags := newFlags()
	var entry emulator.LogEntry
	flags.DurationVar(&entry.Age, "age", 0, "")
	resource, args, err := in.parseTarget(flags, "RESOURCE JSON", anyKind...)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(strings.NewReader(args[1]))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&entry); err != nil {
		return err
	}
	return in.emulator.WriteLog(resource.name, entry)
}

func failSchedule(in *invocation) error {
	schedule, args, err := in.parseTarget(nil, "ID STATUS", schedules)
	if err != nil {
		return err
	}
	return in.emulator.FailSchedule(schedule.name, args[1])
}
