package report

import (
	"io"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/api/schedule"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/status"
	"github.com/runcue/runcue/internal/diag"
)

// The fields of this document are public: add to them, but never rename or remove one.
type (
	statusDocument struct {
		Version     int       `json:"version"`
		Diagnostics diag.List `json:"diagnostics"`
		byKind[statusJSON]
	}
	statusJSON struct {
		Key          string            `json:"key"`
		Name         string            `json:"name"`
		State        string            `json:"state"`
		Ready        bool              `json:"ready"`
		Error        string            `json:"error,omitempty"`
		URL          string            `json:"url,omitempty"`
		TagURLs      map[string]string `json:"tagUrls,omitempty"`
		Traffic      []shareJSON       `json:"traffic"`
		Image        string            `json:"image,omitempty"`
		IdleImage    string            `json:"idleImage,omitempty"`
		RolledBackTo string            `json:"rolledBackTo,omitempty"`
		Canary       *canaryJSON       `json:"canary,omitempty"`
		LastModifier string            `json:"lastModifier,omitempty"`
		Client       string            `json:"client,omitempty"`
		UpdateTime   time.Time         `json:"updateTime,omitzero"`
		Public       *bool             `json:"public,omitempty"`
		Drifted      bool              `json:"drifted"`
		Drift        []string          `json:"drift,omitempty"`

		Instances     *int32         `json:"instances,omitempty"`
		LastExecution *executionJSON `json:"lastExecution,omitempty"`
		RunDue        bool           `json:"runDue,omitempty"`
		Schedules     []scheduleJSON `json:"schedules,omitempty"`

		Subscriptions []subscriptionJSON `json:"subscriptions,omitempty"`
		Wave          int                `json:"wave,omitempty"`
		Ahead         bool               `json:"aheadOfLaterWaves,omitempty"`

		Containers []containerJSON `json:"containers,omitempty"`
		failureLogJSON
	}
	executionJSON struct {
		Name           string                   `json:"name"`
		State          readiness.ExecutionState `json:"state"`
		CreateTime     time.Time                `json:"createTime,omitzero"`
		CompletionTime time.Time                `json:"completionTime,omitzero"`
		Error          string                   `json:"error,omitempty"`
		failureLogJSON
	}
	scheduleJSON struct {
		Name    string    `json:"name"`
		State   string    `json:"state"`
		Cron    string    `json:"cron,omitempty"`
		NextRun time.Time `json:"nextRun,omitzero"`
		Error   string    `json:"error,omitempty"`
		failureLogJSON
	}
	subscriptionJSON struct {
		Name    string                   `json:"name"`
		ID      string                   `json:"id"`
		Topic   string                   `json:"topic"`
		State   status.SubscriptionState `json:"state"`
		Failure string                   `json:"error,omitempty"`
	}
	shareJSON struct {
		Revision string `json:"revision"`
		Percent  int32  `json:"percent"`
	}
)

func splitOf(s status.Status) []shareJSON {
	shares := []shareJSON{}
	for _, t := range traffic.Serving(s.Live).Split.Targets() {
		shares = append(shares, shareJSON{t.GetRevision(), t.GetPercent()})
	}
	return shares
}

// timeOf returns the zero time for nil.
func timeOf(t *timestamppb.Timestamp) time.Time {
	if t == nil {
		return time.Time{}
	}
	return t.AsTime()
}

func instancesOf(s status.Status) *int32 {
	if scaling := kind.AsPool(s.Live).GetScaling(); scaling != nil {
		return scaling.ManualInstanceCount
	}
	return nil
}

func lastExecutionOf(s status.Status) *executionJSON {
	job := kind.AsJob(s.Live)
	last := job.GetLatestCreatedExecution()
	if last.GetName() == "" {
		return nil
	}
	j := &executionJSON{
		Name: addr.ShortName(last.GetName()), State: readiness.OfLastExecution(job),
		CreateTime: timeOf(last.GetCreateTime()), CompletionTime: timeOf(last.GetCompletionTime()),
	}
	if failed := s.FailedExecution; failed != nil {
		j.Error, j.failureLogJSON = failed.Reason, failureLogOf(failed.Log)
	}
	return j
}

func schedulesOf(s status.Status) []scheduleJSON {
	var all []scheduleJSON
	for _, each := range s.Schedules {
		state := "enabled"
		switch {
		case each.Live == nil:
			state = "missing"
		case schedule.IsPaused(each.Live):
			state = "paused"
		case schedule.IsBroken(each.Live):
			state = "failed"
		}
		all = append(all, scheduleJSON{
			each.Name, state, each.Live.GetSchedule(), timeOf(each.Live.GetScheduleTime()), each.Failure(), failureLogOf(each.Log),
		})
	}
	return all
}

// StatusJSON writes the statuses as one document.
func StatusJSON(w io.Writer, statuses []status.Status, diags diag.List) error {
	doc := statusDocument{Version: 1, Diagnostics: orEmpty(diags)}
	doc.Services = []statusJSON{}
	for _, s := range statuses {
		j := statusJSON{
			Key: s.Key, Name: s.ID.FullName(), State: stateCell(s), Ready: stateCell(s) == "ready", Error: s.Failure(), Traffic: splitOf(s),
			Image: s.Image, Canary: canaryOf(s),
			IdleImage: s.IdleImage, RolledBackTo: s.RolledBackTo, LastModifier: s.Live.GetLastModifier(), Client: s.Live.GetClient(),
			UpdateTime: timeOf(s.Live.GetUpdateTime()), Instances: instancesOf(s), LastExecution: lastExecutionOf(s), RunDue: s.RunDue,
			Schedules: schedulesOf(s), Drifted: len(s.Drift) > 0, Drift: s.Drift, Public: s.Public, Wave: s.Wave, Ahead: s.IsAhead,
		}
		for _, each := range s.Subscriptions {
			j.Subscriptions = append(j.Subscriptions, subscriptionJSON(each))
		}
		j.Containers, j.failureLogJSON = containersOf(s), failureLogOf(s.Log)
		j.URL, j.TagURLs = traffic.URLs(s.ID, s.Live)
		doc.add(s.ID.Kind, j)
	}
	return writeJSON(w, doc)
}
