package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/meaning"
	"github.com/runcue/runcue/internal/plan"
)

// Status writes a table of the services, then their URLs, and last what is wrong.
func Status(w io.Writer, statuses []plan.Status, style Style) error {
	var b, urls, notes strings.Builder
	table, urlTable := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0), tabwriter.NewWriter(&urls, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SERVICE\tSTATE\tSERVING\tIMAGE\tLAST WRITER\tDRIFT")
	for _, s := range statuses {
		key, drift := Plain(s.Key), "no"
		var shares []string
		for _, t := range splitOf(s) {
			shares = append(shares, fmt.Sprintf("%d%% %s", t.Percent, t.Revision))
		}
		switch {
		case s.State == plan.Missing || s.Refused:
			drift = "-"
		case len(s.Drift) > 0:
			drift = "yes"
			fmt.Fprintln(&notes, style.yellow(Plain(fmt.Sprintf("%s has drifted: %s", s.Key, diag.Abridge(s.Drift, 3)))))
		}
		cell := func(text string) string { return Plain(cmp.Or(text, "-")) }
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", key, s.State, cell(strings.Join(shares, ", ")), cell(shortImage(s.Image)), cell(plan.LastWriter(s.Live)), drift)

		url, tags := meaning.URLs(s.ID, s.Live)
		if url != "" {
			fmt.Fprintf(urlTable, "%s\t%s\n", key, Plain(url))
		}
		for _, tag := range slices.Sorted(maps.Keys(tags)) {
			fmt.Fprintf(urlTable, "  tag %s\t%s on %s\n", Plain(tag), Plain(tags[tag]), Plain(meaning.Serving(s.Live).Tags[tag]))
		}
		if s.Pin != "" {
			fmt.Fprintln(&notes, style.yellow(Plain(fmt.Sprintf("%s is rolled back to %s", s.Key, s.Pin))))
		}
		if s.IdleImage != "" {
			fmt.Fprintln(&notes, style.yellow(Plain(fmt.Sprintf("%s has a newer revision that serves 0%%, with image %s", s.Key, s.IdleImage))))
		}
		if s.State == plan.Broken {
			fmt.Fprintln(&notes, style.red(Plain(fmt.Sprintf("%s failed: %s", s.Key, meaning.Reason(s.Live)))))
		}
	}
	if err := cmp.Or(table.Flush(), urlTable.Flush()); err != nil {
		return err
	}
	sections := slices.DeleteFunc([]string{b.String(), urls.String(), notes.String()}, func(s string) bool { return s == "" })
	_, err := io.WriteString(w, strings.Join(sections, "\n"))
	return err
}

// shortImage leaves out the registry, and most of a digest. The JSON report has it whole.
func shortImage(image string) string {
	name, digest, pinned := strings.Cut(image[strings.LastIndex(image, "/")+1:], "@sha256:")
	if pinned {
		return name + "@" + digest[:min(12, len(digest))]
	}
	return name
}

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
		State        plan.State        `json:"state"`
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

func splitOf(s plan.Status) []shareJSON {
	shares := []shareJSON{}
	for _, t := range (meaning.Routing{Split: meaning.Serving(s.Live).Split}).Targets() {
		shares = append(shares, shareJSON{t.GetRevision(), t.GetPercent()})
	}
	return shares
}

// StatusJSON writes the statuses as one document.
func StatusJSON(w io.Writer, statuses []plan.Status, diags diag.List) error {
	doc := statusDocument{Version: 1, Diagnostics: orEmpty(diags), Services: []statusJSON{}}
	for _, s := range statuses {
		j := statusJSON{
			Key: s.Key, Name: s.ID.Resource(), State: s.State, Ready: s.State == plan.Ready, Traffic: splitOf(s), Image: s.Image,
			IdleImage: s.IdleImage, RolledBackTo: s.Pin, LastModifier: s.Live.GetLastModifier(), Client: s.Live.GetClient(),
			Drifted: len(s.Drift) > 0, Drift: s.Drift,
		}
		j.URL, j.TagURLs = meaning.URLs(s.ID, s.Live)
		if s.State == plan.Broken {
			j.Error = meaning.Reason(s.Live)
		}
		if t := s.Live.GetUpdateTime(); t != nil {
			j.UpdateTime = t.AsTime()
		}
		doc.Services = append(doc.Services, j)
	}
	return writeJSON(w, doc)
}
