package report

import (
	"encoding/json"
	"io"
	"slices"

	"github.com/runcue/runcue/internal/api/kind"
	"github.com/runcue/runcue/internal/deploy/apply"
	"github.com/runcue/runcue/internal/deploy/change"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/diag"
)

// The fields of these documents are public: add to them, but never rename or remove one.
type (
	planDocument struct {
		Version     int       `json:"version"`
		Fleet       string    `json:"fleet,omitempty"`
		Digest      string    `json:"digest"`
		Diagnostics diag.List `json:"diagnostics"`
		byKind[stepJSON]
		Orphans []orphanJSON `json:"leftovers,omitempty"`
		Left    []string     `json:"left,omitempty"`
	}
	stepJSON struct {
		Key         string         `json:"key"`
		Name        string         `json:"name"`
		Action      plan.Action    `json:"action"`
		NewRevision bool           `json:"newRevision"`
		Wave        int            `json:"wave,omitempty"`
		Run         bool           `json:"run,omitempty"`
		Steps       []int32        `json:"steps,omitempty"`
		DependsOn   []string       `json:"dependsOn"`
		Warnings    []string       `json:"warnings"`
		Notes       []string       `json:"notes,omitempty"`
		Changes     []changeJSON   `json:"changes"`
		From        []revisionJSON `json:"from,omitempty"`
		To          []revisionJSON `json:"to,omitempty"`

		Result     apply.Outcome     `json:"result,omitempty"`
		URL        string            `json:"url,omitempty"`
		TagURLs    map[string]string `json:"tagUrls,omitempty"`
		Revision   string            `json:"revision,omitempty"`
		Image      string            `json:"image,omitempty"`
		Percent    *int32            `json:"percent,omitempty"`
		Execution  string            `json:"execution,omitempty"`
		Error      string            `json:"error,omitempty"`
		RollingOut bool              `json:"rollingOut,omitempty"`
		LogURL     string            `json:"logUrl,omitempty"`
		LogLines   []string          `json:"logLines,omitempty"`
	}
	changeJSON struct {
		Path          string          `json:"path"`
		Before        json.RawMessage `json:"before,omitempty"`
		After         json.RawMessage `json:"after,omitempty"`
		Hidden        bool            `json:"hidden,omitempty"`
		HiddenChanged bool            `json:"hiddenChanged,omitempty"`
		Impact        change.Impact   `json:"impact,omitempty"`
		Callers       []string        `json:"callers,omitempty"`
	}
	orphanJSON struct {
		Name   string `json:"name"`
		Reason string `json:"reason"`
	}
)

// byKind groups a document's entries by kind. Services is always written, and the other lists only if they are not empty.
type byKind[E any] struct {
	Services    []E `json:"services"`
	Jobs        []E `json:"jobs,omitempty"`
	WorkerPools []E `json:"workerPools,omitempty"`
}

func (b *byKind[E]) add(k *kind.Kind, entry E) {
	switch k {
	case kind.Service:
		b.Services = append(b.Services, entry)
	case kind.Job:
		b.Jobs = append(b.Jobs, entry)
	case kind.WorkerPool:
		b.WorkerPools = append(b.WorkerPools, entry)
	}
}

// PlanJSON writes a plan as one JSON document. results is either nil or has one element for each step.
func PlanJSON(w io.Writer, p *plan.Plan, results []apply.Result, diags diag.List, showValues bool) error {
	doc := planDocument{Version: 1, Fleet: p.FleetName, Digest: p.Digest(), Diagnostics: orEmpty(diags), Left: p.Omissions}
	doc.Services = []stepJSON{}
	for i, step := range p.Steps {
		s := stepJSON{
			Key: step.Key, Name: step.ID.FullName(), Action: step.Action, NewRevision: step.NewRevision, Run: step.Run != nil,
			DependsOn: orEmpty(step.DependsOn), Warnings: orEmpty(step.Warnings), Notes: step.Notes, Changes: []changeJSON{},
			From: revisionsJSON(step.Rollback.From), To: revisionsJSON(step.Rollback.To), Steps: stepsOf(step), Wave: step.Wave,
		}
		for _, c := range step.Changes {
			j := changeJSON{Path: c.Path, Impact: c.Impact, Callers: c.Callers}
			j.Before, j.After = c.Values(showValues)
			if !showValues {
				j.Hidden, j.HiddenChanged = c.Secret, c.HiddenChanged()
			}
			s.Changes = append(s.Changes, j)
		}
		if results != nil {
			r := results[i]
			s.Result, s.URL, s.TagURLs, s.Revision, s.Image = r.Outcome, r.URL, r.TagURLs, r.Revision, r.Image
			if r.Revision != "" {
				s.Percent = &r.Percent
			}
			s.Execution, s.Error, s.RollingOut, s.LogURL = r.Execution, r.Error, r.RollingOut, r.LogURL
			s.LogLines = plainLog(r.LogLines)
			s.Warnings = orEmpty(slices.Concat(s.Warnings, r.Warnings))
		}
		doc.add(step.ID.Kind, s)
	}
	for _, l := range p.Orphans {
		doc.Orphans = append(doc.Orphans, orphanJSON{l.ID.FullName(), l.Reason})
	}
	return writeJSON(w, doc)
}

// orEmpty makes a nil list encode as [], not as null.
func orEmpty[S ~[]E, E any](list S) S {
	if list == nil {
		return S{}
	}
	return list
}

func writeJSON[T any](w io.Writer, doc T) error {
	e := json.NewEncoder(w)
	e.SetEscapeHTML(false)
	e.SetIndent("", "  ")
	return e.Encode(doc)
}
