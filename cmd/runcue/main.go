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
	// Almost everything that CUE allocates stays reachable, so frequent garbage collection frees little.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(400)
	}
	// With a high GC percentage, garbage alone could exceed a limit such as ulimit -v, so set a memory limit too.
	// SetMemoryLimit(-1) returns the current limit.
	debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), compile.AvailableMemory()))
	// By default, a fatal runtime error exits with 2, which means "there are changes". Make it abort instead.
	debug.SetTraceback("crash")
	os.Exit(cli.Main(os.Args[1:]))
}
