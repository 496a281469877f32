package simulation

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/emulator"
)

// operate has people and an autoscaler act on jobs, schedules and the pool, before an apply and during it.
func (h *history) operate() {
	for range 2 {
		pick(h.dice, h.runByHand, h.deleteExecutions, h.labelJobs, h.pauseByHand, h.autoscale)()
		h.rest()
	}
	h.during = pick(h.dice, h.runByHand, h.autoscale)
	if h.chance(0.3) {
		h.episode(h.newApply(h.current()))
	} else {
		h.change()
	}
}

func (h *history) runByHand() {
	for _, job := range []string{migration, plainJob} {
		if h.cloud.Execute(resource(job)) == nil {
			h.logf("someone runs %s", job)
		}
	}
}

func (h *history) deleteExecutions() {
	h.noteRuns()
	if h.cloud.DeleteExecutions(resource(migration)) == nil {
		h.logf("someone deletes the executions of %s", migration)
		h.runs.amendLast(func(r *run) { r.lost = !r.confirmed })
	}
}

func (h *history) labelJobs() {
	for _, job := range []string{migration, plainJob} {
		live, word := h.cloud.Job(resource(job)), h.fresh("outside")
		if live == nil {
			continue
		}
		live.Labels[word], live.Client = "x", "gcloud"
		if h.cloud.PutJob(live) == nil {
			h.logf("someone labels %s: %s", job, word)
			h.foreign = append(h.foreign, belonging{job, live.GetUid(), word})
		}
	}
}

func (h *history) pauseByHand() {
	for _, fullName := range h.cloud.ScheduleNames() {
		request := httptest.NewRequestWithContext(h.t.Context(), http.MethodPost, "/v1/"+fullName+":pause", strings.NewReader("{}"))
		request.Header.Set(emulator.OutsiderHeader, "someone@example.com")
		answer := httptest.NewRecorder()
		h.cloud.ServeHTTP(answer, request)
		if answer.Code != http.StatusOK {
			h.t.Errorf("cannot pause %s: %s", fullName, answer.Body)
		}
		h.logf("someone pauses %s", fullName)
		h.pausedByHand.Store(fullName, true)
	}
}

// instances is the count of the pool with the uid.
type instances struct{ uid, count string }

func (w *world) instances() instances {
	live := w.cloud.Pool(resource(pool))
	return instances{live.GetUid(), strconv.Itoa(int(live.GetScaling().GetManualInstanceCount()))}
}

// autoscale leaves a declared count alone, since the apply at hand would rightly be at odds with it.
func (h *history) autoscale() {
	live := h.cloud.Pool(resource(pool))
	if live == nil || h.current()[pool].count != "" {
		return
	}
	live.Scaling = &runpb.WorkerPoolScaling{ManualInstanceCount: new((live.GetScaling().GetManualInstanceCount() + 4) % 5)}
	if h.cloud.PutPool(live) == nil {
		h.scaled = h.instances()
		h.logf("an autoscaler sets %s to %s", pool, h.scaled.count)
	}
}

func (h *history) checkCountIsKept(outcomes []outcome) {
	declared := slices.ContainsFunc(outcomes, func(o outcome) bool { return o.config[pool].count != "" })
	now := h.instances()
	if !declared && now.uid == h.scaled.uid && now.uid != "" && now != h.scaled {
		h.violated("an undeclared count is kept", "%s has %s instances, and had %s", pool, now.count, h.scaled.count)
	}
	h.scaled = now
}
