package report

import (
	"fmt"
	"io"

	"cloud.google.com/go/run/apiv2/runpb"

	"github.com/runcue/runcue/internal/api/readiness"
)

// Execution writes the outcome of the named execution. e is nil if the execution has been deleted.
func Execution(w io.Writer, name string, e *runpb.Execution, logLines []string, style Style) {
	if readiness.OfExecution(e) == readiness.Succeeded {
		fmt.Fprintf(w, "execution %s %s\n", Plain(name), style.green("succeeded"))
		return
	}
	fmt.Fprintln(w, style.red(Plain(readiness.ExecutionFailure(name, e))))
	writeLog(w, e.GetLogUri(), logLines)
}
