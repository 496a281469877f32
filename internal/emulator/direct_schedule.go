package emulator

import (
	"maps"
	"path"
	"slices"

	"cloud.google.com/go/scheduler/apiv1/schedulerpb"
)

// ScheduleNames returns the full names of all schedules, sorted. They have the same form as Cloud Run job names.
func (e *Emulator) ScheduleNames() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Sorted(maps.Keys(e.schedules))
}

// Schedule returns a copy of the schedule with that full name, or nil.
func (e *Emulator) Schedule(name string) *schedulerpb.Job {
	e.mu.Lock()
	defer e.mu.Unlock()
	if stored := e.schedules[name]; stored != nil {
		return renderSchedule(stored)
	}
	return nil
}

// PutSchedule creates a schedule or updates it without a mask, as another client would.
func (e *Emulator) PutSchedule(schedule *schedulerpb.Job) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	call := &Call{Resource: schedule.GetName(), outsider: directAccount}
	if e.schedules[call.Resource] != nil {
		_, err := e.updateSchedule(call, &schedulerpb.UpdateJobRequest{Job: schedule})
		return err
	}
	_, err := e.createSchedule(call, &schedulerpb.CreateJobRequest{Parent: path.Dir(path.Dir(call.Resource)), Job: schedule})
	return err
}

// DeleteSchedule deletes a schedule, as another client would.
func (e *Emulator) DeleteSchedule(name string) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	_, err := e.deleteSchedule(&Call{Resource: name, outsider: directAccount}, &schedulerpb.DeleteJobRequest{Name: name})
	return err
}
