// Runcue checks, plans and deploys a fleet of Cloud Run services described in CUE.
// Run "runcue help" for its commands.
package main

import (
	"os"
	"runtime/debug"

	"github.com/runcue/runcue/internal/cli"
)

func main() {
	// Nearly all that CUE allocates stays live, so frequent collection frees little.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(400)
	}
	// A crash that cannot be recovered would exit with 2, which means "there are changes".
	debug.SetTraceback("crash")
	os.Exit(cli.Main(os.Args[1:]))
}
