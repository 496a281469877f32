package emulatortest

import (
	"context"

	"cloud.google.com/go/scheduler/apiv1/schedulerpb"
)

func pauseSchedule(in *invocation) error {
	schedule, _, err := in.parseTarget(nil, "ID", schedules)
	if err != nil {
		return err
	}
	_, err = in.clients.schedules.PauseJob(context.Background(), &schedulerpb.PauseJobRequest{Name: schedule.name})
	return err
}

func resumeSchedule(in *invocation) error {
	schedule, _, err := in.parseTarget(nil, "ID", schedules)
	if err != nil {
		return err
	}
	_, err = in.clients.schedules.ResumeJob(context.Background(), &schedulerpb.ResumeJobRequest{Name: schedule.name})
	return err
}

func fireSchedule(in *invocation) error {
	schedule, _, err := in.parseTarget(nil, "ID", schedules)
	if err != nil {
		return err
	}
	return in.printStatus(in.emulator.FireSchedule(schedule.name))
}
