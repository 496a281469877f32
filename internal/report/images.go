package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/runcue/runcue/internal/config/fleet"
)

// Images writes one line for each image, in the form that --images reads.
func Images(w io.Writer, images []fleet.ImageChoice) error {
	var b strings.Builder
	for _, i := range images {
		fmt.Fprintf(&b, "%s=%s\n", i.Where, i.Image)
	}
	_, err := io.WriteString(w, b.String())
	return err
}
