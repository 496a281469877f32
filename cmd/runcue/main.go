// Runcue checks, plans and deploys a fleet of Cloud Run services described in CUE.
// Run "runcue help" for its commands.
package main

import (
	"os"
	"runtime/debug"

	"github.com/runcue/runcue/internal/cli"
	"github.com/runcue/runcue/internal/config/compile"
)

func main() {
	// Nearly all that CUE allocates stays live, so frequent collection frees little.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(400)
	}
	// Under ulimit -v, garbage alone could then exhaust the memory. A negative argument reads the current limit.
	debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), compile.AvailableMemory()))
	// A crash that cannot be recovered would exit with 2, which means "there are changes".
	debug.SetTraceback("crash")
	os.Exit(cli.Main(os.Args[1:]))
}
