package simulation

import (
	"path"
	"strings"
	"time"

	"cloud.google.com/go/run/apiv2/runpb"
	"cloud.google.com/go/scheduler/apiv1/schedulerpb"
	"google.golang.org/protobuf/encoding/protojson"
)

// This file holds the args and the env of a job's schedule.

func (s schedule) hasOverrides() bool { return s.arg != "" || s.env != "" }

// grant returns the grant that the schedule's account needs.
func (s schedule) grant() string {
	if s.hasOverrides() {
		return grant(overridesRole, "serviceAccount:"+s.account)
	}
	return "serviceAccount:" + s.account
}

func (d *dice) editOverrides(s schedule) schedule {
	switch {
	case s.hasOverrides() && d.chance(0.6):
		s.arg, s.env = "", ""
	case d.chance(0.5):
		s.arg = d.fresh("--arg")
	default:
		s.env = d.fresh("extra")
	}
	return s
}

// overridesOf returns nil if the schedule's body has none.
func overridesOf(job *schedulerpb.Job) *runpb.RunJobRequest_Overrides {
	var request runpb.RunJobRequest
	_ = protojson.Unmarshal(job.GetHttpTarget().GetBody(), &request) // most schedules have no body
	return request.GetOverrides()
}

func (s schedule) describesAndOverrides(job *schedulerpb.Job) bool {
	var sent runpb.Container
	for _, o := range overridesOf(job).GetContainerOverrides() {
		sent.Args, sent.Env = o.GetArgs(), o.GetEnv()
	}
	return s.isReceivedBy(&sent) && (s.description == "" || s.description == job.GetDescription())
}

func (s schedule) isReceivedBy(container *runpb.Container) bool {
	return strings.Join(container.GetArgs(), " ") == s.arg && envOf([]*runpb.Container{container})["EXTRA"] == s.env
}

// changeOverrides adds overrides to a job's schedule or removes them, twice. The schedule's account may change at the same time.
func (h *history) changeOverrides() {
	s, present := h.current()[plainJob]
	if !present {
		s = h.newSpec(plainJob)
	}
	for range 2 {
		if s.schedules[0].cron == "" || h.chance(0.3) {
			s.schedules[0].cron, s.schedules[0].account = "0 * * * *", h.account(plainJob)
		}
		s.schedules[0] = h.editOverrides(s.schedules[0])
		time.Sleep(pick(h.dice, 0, h.iamDelay))
		h.episode(h.newApply(h.use(h.with(plainJob, s).mended())))
	}
}

// checkSchedulesFire fires each schedule of a job that is not paused, after a successful apply of the configuration.
func (h *history) checkSchedulesFire(c config) {
	const invariant = "a schedule can fire"
	time.Sleep(h.iamDelay)
	for _, name := range []string{migration, plainJob} {
		for fullName, s := range c[name].schedulesOf(name) {
			if isPaused(h.cloud.Schedule(fullName)) {
				continue
			}
			if err := h.cloud.FireSchedule(fullName); err != nil {
				h.violated(invariant, "%s: %v", path.Base(fullName), err)
				continue
			}
			executions := h.cloud.Executions(resource(name))
			if got := executions[len(executions)-1].GetTemplate().GetContainers()[0]; !s.isReceivedBy(got) {
				h.violated(invariant, "%s has run %v", path.Base(fullName), got)
			}
			h.rest()
		}
	}
}
