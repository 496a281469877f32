package report

import (
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/runcue/runcue/internal/diag"
)

// DiagnosticsJSON writes a JSON document that contains only diagnostics.
func DiagnosticsJSON(w io.Writer, list diag.List) error {
	return json.NewEncoder(w).Encode(struct {
		Version     int       `json:"version"`
		Diagnostics diag.List `json:"diagnostics"`
	}{1, append(diag.List{}, list...)})
}

// Annotations writes a GitHub Actions workflow command for each finding.
// If root is not empty, it is the root of the repository, and file names are made relative to it.
func Annotations(w io.Writer, list diag.List, root string) error {
	commands := map[diag.Severity]string{diag.Error: "error", diag.Warning: "warning", diag.Note: "notice"}
	property := strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
	var b strings.Builder
	for _, d := range list.Folded() {
		fmt.Fprintf(&b, "::%s ", commands[d.Severity])
		if d.File != "" {
			fmt.Fprintf(&b, "file=%s,", property.Replace(Plain(relativeTo(root, d.File))))
		}
		if d.Line > 0 {
			fmt.Fprintf(&b, "line=%d,", d.Line)
		}
		if d.Column > 0 {
			fmt.Fprintf(&b, "col=%d,", d.Column)
		}
		title := strings.TrimSpace("runcue " + d.Rule)
		fmt.Fprintf(&b, "title=%s::%s\n", property.Replace(title), strings.ReplaceAll(Plain(withService(d)), "%", "%25"))
	}
	_, err := io.WriteString(w, b.String())
	return err
}

// withService returns the message prefixed with the service's key, for formats that have no separate field for it.
func withService(d diag.Diagnostic) string {
	if d.Service == "" {
		return d.Message
	}
	return d.Service + ": " + d.Message
}

// relativeTo returns the path of file relative to root, if file is inside root. The result always uses forward slashes.
func relativeTo(root, file string) string {
	if abs, err := filepath.Abs(file); root != "" && err == nil {
		if rel, err := filepath.Rel(root, abs); err == nil && filepath.IsLocal(rel) {
			file = rel
		}
	}
	return filepath.ToSlash(file)
}
