package simulation

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cloud.google.com/go/scheduler/apiv1/schedulerpb"

	"github.com/runcue/runcue/internal/google/transport"
)

// A schedule is what a configuration says of one. It is absent without a cron, and any other empty field is not declared.
type schedule struct {
	cron, account, paused, id, path, description string
	// arg and env are a job's overrides: its one argument, and the value of the variable EXTRA.
	arg, env string
}

func (s schedule) cue() string {
	text := fmt.Sprintf("{cron: %q", s.cron)
	for _, field := range [][2]string{
		{"serviceAccount", s.account}, {"id", s.id}, {"path", s.path}, {"description", s.description}, {"env: EXTRA", s.env},
	} {
		if field[1] != "" {
			text += fmt.Sprintf(", %s: %q", field[0], field[1])
		}
	}
	if s.paused != "" {
		text += ", paused: " + s.paused
	}
	if s.arg != "" {
		text += fmt.Sprintf(", args: [%q]", s.arg)
	}
	return text + "}"
}

func (d *dice) editSchedule(target string, s schedule) schedule {
	switch {
	case s.cron == "" || d.chance(0.15):
		s.cron = fmt.Sprint(d.IntN(60), " * * * *")
	case d.chance(0.3):
		return schedule{}
	case isJob(target) && d.chance(0.3):
		s = d.editOverrides(s)
	case d.chance(0.1):
		s.description = pick(d, "", d.fresh("purpose"))
	case d.chance(0.35):
		s.account = pick(d, "", d.account(target))
	case d.chance(0.5):
		s.paused = pick(d, "", "true", "false")
	case isService(target) && d.chance(0.5):
		s.path = d.fresh("/path")
	default:
		s.id = d.fresh(target + "-id")
	}
	return s
}

// schedulesOf returns the resource's schedules by their full names, each with its account.
func (s spec) schedulesOf(name string) map[string]schedule {
	all := map[string]schedule{}
	for i, declared := range s.schedules {
		if declared.cron != "" {
			declared.account = cmp.Or(declared.account, s.account)
			all[path.Dir(path.Dir(resource(name)))+"/jobs/"+cmp.Or(declared.id, fmt.Sprint(name, "-s", i))] = declared
		}
	}
	return all
}

// targetOf relies on each schedule's ID starting with the name of its target.
func targetOf(fullName string) string {
	target, _, _ := strings.Cut(path.Base(fullName), "-")
	return target
}

func accountOf(job *schedulerpb.Job) string {
	request := job.GetHttpTarget()
	return cmp.Or(request.GetOidcToken().GetServiceAccountEmail(), request.GetOauthToken().GetServiceAccountEmail())
}

func isPaused(job *schedulerpb.Job) bool { return job.GetState() == schedulerpb.Job_PAUSED }

func (s schedule) isCarriedOutBy(job *schedulerpb.Job, target string) bool {
	uri, audience := "https://run.googleapis.com/v2/"+resource(target)+":run", ""
	if isService(target) {
		uri, audience = urlOf(target)+cmp.Or(s.path, "/"), urlOf(target)
	}
	request := job.GetHttpTarget()
	return s.describesAndOverrides(job) && job.GetSchedule() == s.cron && accountOf(job) == s.account && request.GetUri() == uri &&
		request.GetOidcToken().GetAudience() == audience && (s.paused == "" || s.paused == strconv.FormatBool(isPaused(job)))
}

func (h *history) checkSchedulesAsConfigured(want spec, name string) {
	const invariant = "fine means fine"
	declared := want.schedulesOf(name)
	for fullName, s := range declared {
		live := h.cloud.Schedule(fullName)
		_, byHand := h.pausedByHand.Load(fullName)
		_, stranded := h.strandedSchedules.Load(fullName)
		if !s.isCarriedOutBy(live, name) || isPaused(live) && s.paused == "" && !byHand && !stranded {
			h.violated(invariant, "the schedule %s is %v", path.Base(fullName), live)
		}
	}
	for _, fullName := range h.ownSchedules() {
		if _, wanted := declared[fullName]; !wanted && targetOf(fullName) == name {
			h.violated(invariant, "the schedule %s is still there", path.Base(fullName))
		}
	}
}

// ownSchedules returns the full names of the Scheduler jobs that runcue answers for.
func (h *history) ownSchedules() []string {
	return slices.DeleteFunc(h.cloud.ScheduleNames(), func(fullName string) bool {
		_, stranded := h.strandedSchedules.Load(fullName)
		return stranded
	})
}

// checkNoScheduleIsStranded makes sure that each is on its target's record, which also takes a target that exists.
func (h *history) checkNoScheduleIsStranded(outcomes []outcome) {
	for _, fullName := range h.ownSchedules() {
		switch id := path.Base(fullName); {
		case strings.Contains(h.record(targetOf(fullName)), "/"+id+`"`):
		case killedInRace(outcomes):
			h.strandedSchedules.Store(fullName, true)
		case !h.t.Failed():
			h.violated("every schedule is on record", "%s is not", id)
		}
	}
}

// checkNoPauseIsStranded makes sure that each pause that runcue has made is on record, or it would pass for one by hand.
func (h *history) checkNoPauseIsStranded(outcomes []outcome) {
	for _, fullName := range h.ownSchedules() {
		_, byHand := h.pausedByHand.Load(fullName)
		declared := regexp.MustCompile("/" + path.Base(fullName) + `":\{[^}]*"declares":\["paused"`)
		switch {
		case byHand, !isPaused(h.cloud.Schedule(fullName)), declared.MatchString(h.record(targetOf(fullName))):
		case killedInRace(outcomes):
			h.pausedByHand.Store(fullName, true)
		default:
			h.violated("every declared pause is on record", "that of %s is not", path.Base(fullName))
		}
	}
}

// checkNewPausedSchedulesCannotFire looks at the schedules that the configuration declares as paused, and that did not exist before.
func (h *history) checkNewPausedSchedulesCannotFire(c config, before snapshot) {
	for name, s := range c {
		for fullName, declared := range s.schedulesOf(name) {
			live := h.cloud.Schedule(fullName)
			isNew := live != nil && !slices.Contains(before.schedules, fullName)
			if isNew && declared.paused == "true" && !isPaused(live) && !strings.Contains(live.GetHttpTarget().GetUri(), ".invalid/") {
				h.violated("a new paused schedule cannot fire", "%s can", path.Base(fullName))
			}
		}
	}
}

// noteInheritedPause counts a pause as one by hand, if the schedule replaces one of the same target that was paused by hand.
func (h *history) noteInheritedPause(c config, call transport.Call) {
	if call.Method != "PauseSchedule" {
		return
	}
	target := targetOf(call.Resource)
	declared := c[target].schedulesOf(target)
	for _, former := range h.cloud.ScheduleNames() {
		_, byHand := h.pausedByHand.Load(former)
		_, stays := declared[former]
		isPausedUnasked := declared[call.Resource].paused == "" && isPaused(h.cloud.Schedule(call.Resource))
		if byHand && !stays && targetOf(former) == target && isPausedUnasked {
			h.pausedByHand.Store(call.Resource, true)
		}
	}
}

// forgetDeletedSchedules ends the pause of each, since one that is made again starts afresh.
func (h *history) forgetDeletedSchedules() {
	for fullName := range h.pausedByHand.Range {
		if h.cloud.Schedule(fullName.(string)) == nil {
			h.pausedByHand.Delete(fullName)
		}
	}
}

// checkPausesAreKept looks at the schedules for which no configuration has ever declared paused.
func (h *history) checkPausesAreKept() {
	for _, fullName := range h.cloud.ScheduleNames() {
		target := targetOf(fullName)
		declares := func(c config) bool { return c[target].schedulesOf(target)[fullName].paused != "" }
		_, byHand := h.pausedByHand.Load(fullName)
		if byHand && !isPaused(h.cloud.Schedule(fullName)) && !slices.ContainsFunc(h.configs, declares) {
			h.violated("a pause by hand is kept", "%s has been resumed", path.Base(fullName))
		}
	}
}
