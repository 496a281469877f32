package report

import (
	"encoding/json"
	"io"

	"github.com/runcue/runcue/internal/diag"
)

// Failure writes the JSON document of a command that has nothing to show but diagnostics.
func Failure(w io.Writer, list diag.List) {
	_ = json.NewEncoder(w).Encode(struct {
		Version     int       `json:"version"`
		Diagnostics diag.List `json:"diagnostics"`
	}{1, list})
}
