package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/runcue/runcue/internal/api/kind"
)

// Imported says how many resources of each kind have been saved to the directory, and what to do next.
func Imported(w io.Writer, count func(*kind.Kind) int, dir string) {
	var counts []string
	for _, k := range kind.All {
		if n := count(k); n > 0 {
			counts = append(counts, counted(n, k.Noun))
		}
	}
	fmt.Fprintf(w, "Imported %s. Next: runcue plan %s\n", strings.Join(counts, ", "), Plain(dir))
}
