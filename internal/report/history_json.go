package report

import (
	"fmt"
	"io"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/runcue/runcue/internal/deploy/history"
	"github.com/runcue/runcue/internal/diag"
)

// The fields of these types are public: add to them, but never rename or remove one.
type (
	historyJSON struct {
		Version      int            `json:"version"`
		Diagnostics  diag.List      `json:"diagnostics"`
		Releases     []releaseJSON  `json:"releases"`
		Rollbacks    []rollbackJSON `json:"rollbacks"`
		OtherDeploys []deployJSON   `json:"otherDeploys"`
		Dropped      droppedJSON    `json:"dropped,omitzero"`
	}
	droppedJSON struct {
		Until time.Time `json:"until"`
		Keys  []string  `json:"keys"`
	}
	eventJSON struct {
		Time           time.Time `json:"time"`
		TimeIsEstimate bool      `json:"timeIsEstimate,omitempty"`
		By             []string  `json:"by"`
	}
	releaseJSON struct {
		ID      string          `json:"id"`
		Commit  string          `json:"commit"`
		Message string          `json:"message"`
		Outcome history.Outcome `json:"outcome"`
		deployJSON
	}
	deployJSON struct {
		eventJSON
		Resources []deployedJSON `json:"resources"`
	}
	deployedJSON struct {
		Key  string `json:"key"`
		Name string `json:"name"`
		deployedVersionJSON
		Outcome       history.Outcome `json:"outcome"`
		Reason        string          `json:"reason,omitempty"`
		Percent       int32           `json:"percent,omitempty"`
		Created       bool            `json:"created,omitempty"`
		AccessChanged bool            `json:"accessChanged,omitempty"`
	}
	deployedVersionJSON struct {
		Revision string              `json:"revision,omitempty"`
		Images   []deployedImageJSON `json:"images,omitempty"`
	}
	deployedImageJSON struct {
		Container string `json:"container,omitempty"`
		Image     string `json:"image"`
	}
	rollbackJSON struct {
		eventJSON
		Ends      bool             `json:"ends,omitempty"`
		Resources []rolledBackJSON `json:"resources"`
	}
	rolledBackJSON struct {
		Key  string              `json:"key"`
		Name string              `json:"name"`
		From deployedVersionJSON `json:"from,omitzero"`
		To   deployedVersionJSON `json:"to,omitzero"`
	}
)

// HistoryJSON writes the history as one document.
func HistoryJSON(w io.Writer, h history.History, diags diag.List) error {
	doc := historyJSON{1, orEmpty(diags), []releaseJSON{}, []rollbackJSON{}, []deployJSON{}, droppedJSON{h.DroppedUntil, h.Truncated}}
	for _, e := range h.Events {
		switch e.Type {
		case history.Release:
			doc.Releases = append(doc.Releases, releaseJSON{e.ID, e.Commit, e.Message, e.Outcome(), deployJSONOf(e)})
		case history.OtherDeploy:
			doc.OtherDeploys = append(doc.OtherDeploys, deployJSONOf(e))
		case history.Rollback, history.EndOfRollback:
			doc.Rollbacks = append(doc.Rollbacks, rollbackJSONOf(e))
		}
	}
	var text strings.Builder
	if err := writeJSON(&text, doc); err != nil {
		return err
	}
	_, err := io.WriteString(w, plainJSON(text.String()))
	return err
}

func eventJSONOf(e history.Event) eventJSON {
	return eventJSON{e.Time.UTC(), e.TimeIsEstimate, orEmpty(e.By)}
}

func deployJSONOf(e history.Event) deployJSON {
	d := deployJSON{eventJSON: eventJSONOf(e)}
	for _, c := range e.Changes {
		d.Resources = append(d.Resources,
			deployedJSON{c.Key, c.FullName, deployedVersionJSONOf(c.Version), c.Outcome, c.Reason, c.Percent, c.Created, c.Access})
	}
	return d
}

func rollbackJSONOf(e history.Event) rollbackJSON {
	r := rollbackJSON{eventJSON: eventJSONOf(e), Ends: e.Type == history.EndOfRollback}
	for _, c := range e.Changes {
		r.Resources = append(r.Resources, rolledBackJSON{c.Key, c.FullName, deployedVersionJSONOf(c.From), deployedVersionJSONOf(c.To)})
	}
	return r
}

func deployedVersionJSONOf(v history.Version) deployedVersionJSON {
	version := deployedVersionJSON{Revision: v.Revision}
	for _, i := range v.Images {
		version.Images = append(version.Images, deployedImageJSON{i.Container, i.Reference})
	}
	return version
}

// plainJSON makes an encoded document safe to print, as Plain does for text. It uses JSON's own escapes, so the values stay the same.
func plainJSON(doc string) string {
	var b strings.Builder
	for _, r := range doc {
		if r == '\n' || isVisible(r) {
			b.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&b, `\u%04x`, unit)
		}
	}
	return strings.NewReplacer("##[", `##\u005b`, "##vso[", `##vso\u005b`).Replace(b.String())
}
