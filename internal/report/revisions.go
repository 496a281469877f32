package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/deploy/release"
	"github.com/runcue/runcue/internal/diag"
)

// Revisions writes a table of revisions. If the table is too wide, it writes a few lines for each revision instead.
func Revisions(w io.Writer, history []release.Revision, style Style) error {
	rows := [][]string{{"REVISION", "STATE", "SHARE", "TAGS", "CREATED", "IMAGE", "WRITER"}}
	var blocks [][]string
	for _, r := range history {
		share, tags := fmt.Sprintf("%d%%", r.Percent), strings.Join(r.Tags, ",")
		created, writer := r.Time.Format(timeFormat), strings.TrimSuffix(r.Creator+" with "+r.Client, " with ")
		rows = append(rows, []string{r.Name, stateWords[r.State], share, cmp.Or(tags, "-"), created, shortImage(r.Image), writer})
		blocks = append(blocks,
			[]string{r.Name, strings.TrimSuffix(stateWords[r.State]+", "+share+", tagged "+tags, ", tagged ")},
			[]string{"  created", created}, []string{"  image", shortImage(r.Image)}, []string{"  writer", writer})
	}
	text := aligned(rows)
	if !style.fits(text) {
		text = style.wrap(aligned(blocks))
	}
	_, err := io.WriteString(w, text)
	return err
}

// timeFormat is the layout for past times, which are in UTC.
const timeFormat = "2006-01-02 15:04:05 MST"

// The fields of a revision are public: add to them, but never rename or remove one.
type revisionJSON struct {
	Name       string    `json:"name"`
	CreateTime time.Time `json:"createTime"`
	Image      string    `json:"image"`
	Creator    string    `json:"creator,omitempty"`
	Client     string    `json:"client,omitempty"`
	State      string    `json:"state"`
	Ready      bool      `json:"ready"`
	Percent    int32     `json:"percent"`
	Tags       []string  `json:"tags"`
}

func revisionsJSON(history []release.Revision) []revisionJSON {
	var all []revisionJSON
	for _, r := range history {
		all = append(all, revisionJSON{
			r.Name, r.Time, r.Image, r.Creator, r.Client, stateWords[r.State], r.State == readiness.Ready, r.Percent, orEmpty(r.Tags),
		})
	}
	return all
}

// RevisionsJSON writes the revisions as one document.
func RevisionsJSON(w io.Writer, history []release.Revision, diags diag.List) error {
	return writeJSON(w, struct {
		Version     int            `json:"version"`
		Diagnostics diag.List      `json:"diagnostics"`
		Revisions   []revisionJSON `json:"revisions"`
	}{1, orEmpty(diags), orEmpty(revisionsJSON(history))})
}

// rollbackTable returns a line for each revision that a rollback takes traffic from, and for each that it sends traffic to.
func rollbackTable(step *plan.Step) string {
	var rows [][]string
	revisions := slices.Concat(step.Rollback.From, step.Rollback.To)
	for i, r := range revisions {
		direction := "    from"
		if i >= len(step.Rollback.From) {
			direction = "    to"
		}
		rows = append(rows, []string{direction, r.Name, r.Time.Format(timeFormat), distinctImage(r.Image, revisions)})
	}
	return aligned(rows)
}

// distinctImage shortens the image's name, unless a different image among the revisions has the same short name.
func distinctImage(image string, revisions []release.Revision) string {
	short := shortImage(image)
	if slices.ContainsFunc(revisions, func(r release.Revision) bool { return r.Image != image && shortImage(r.Image) == short }) {
		return image
	}
	return short
}
