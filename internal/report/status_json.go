package report

import (
	"io"
	"time"

	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/api/traffic"
	"github.com/runcue/runcue/internal/deploy/status"
	"github.com/runcue/runcue/internal/diag"
)

// The fields of this document are public: add to them, but never rename or remove one.
type (
	statusDocument struct {
		Version     int          `json:"version"`
		Diagnostics diag.List    `json:"diagnostics"`
		Services    []statusJSON `json:"services"`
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
		LastModifier string            `json:"lastModifier,omitempty"`
		Client       string            `json:"client,omitempty"`
		UpdateTime   time.Time         `json:"updateTime,omitzero"`
		Drifted      bool              `json:"drifted"`
		Drift        []string          `json:"drift,omitempty"`
	}
	shareJSON struct {
		Revision string `json:"revision"`
		Percent  int32  `json:"percent"`
	}
)

func splitOf(s status.Status) []shareJSON {
	shares := []shareJSON{}
	for _, t := range (traffic.Routing{Split: traffic.Serving(s.Live).Split}).Targets() {
		shares = append(shares, shareJSON{t.GetRevision(), t.GetPercent()})
	}
	return shares
}

// StatusJSON writes the statuses as one document.
func StatusJSON(w io.Writer, statuses []status.Status, diags diag.List) error {
	doc := statusDocument{Version: 1, Diagnostics: orEmpty(diags), Services: []statusJSON{}}
	for _, s := range statuses {
		j := statusJSON{
			Key: s.Key, Name: s.ID.FullName(), State: stateWords[s.State], Ready: s.State == readiness.Ready, Traffic: splitOf(s), Image: s.Image,
			IdleImage: s.IdleImage, RolledBackTo: s.Pin, LastModifier: s.Live.GetLastModifier(), Client: s.Live.GetClient(),
			Drifted: len(s.Drift) > 0, Drift: s.Drift,
		}
		j.URL, j.TagURLs = traffic.URLs(s.ID, s.Live)
		if s.State.Failed() {
			j.Error = readiness.Reason(s.Live)
		}
		if t := s.Live.GetUpdateTime(); t != nil {
			j.UpdateTime = t.AsTime()
		}
		doc.Services = append(doc.Services, j)
	}
	return writeJSON(w, doc)
}
