package report

import (
	"fmt"
	"io"
	"time"

	"github.com/runcue/runcue/internal/google/transport"
)

// Call writes one line for an API call.
func Call(w io.Writer, c transport.Call) {
	fmt.Fprintf(w, "api: %s %s: %s in %v\n", c.Method, Plain(c.Resource), c.Status, c.Took.Round(time.Millisecond))
}
