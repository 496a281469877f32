package cli

import (
	"cmp"
	"fmt"
	"os"

	"github.com/spf13/pflag"

	"github.com/runcue/runcue/internal/engine"
	"github.com/runcue/runcue/internal/google/cloudrun"
	"github.com/runcue/runcue/internal/google/transport"
	"github.com/runcue/runcue/internal/report"
)

// targetFlags declares the flags of a command that talks to Cloud Run. The
// function that it returns gives the target, once the flags are parsed.
func targetFlags(flags *pflag.FlagSet) func(*console) engine.Target {
	endpoint := flags.String("endpoint", "", "the API's `address`: HOST:PORT or grpc:// for gRPC, https:// or http:// for REST (default $RUNCUE_ENDPOINT, else Google Cloud)")
	emulate := flags.Bool("emulate", false, "use an empty built-in emulator; nothing reaches Google Cloud")
	verbose := flags.BoolP("verbose", "v", false, "log each API call")
	return func(c *console) engine.Target {
		t := engine.Target{Emulate: *emulate, Options: transport.Options{
			Endpoint:    cmp.Or(*endpoint, os.Getenv("RUNCUE_ENDPOINT")),
			AccessToken: os.Getenv("GOOGLE_OAUTH_ACCESS_TOKEN"),
			UserAgent:   "runcue/" + currentVersion(),
			WriteRate:   cloudrun.DefaultWriteRate,
		}}
		if *emulate {
			fmt.Fprintln(c.stderr, "Using the built-in emulator, which starts empty: nothing reaches Google Cloud.")
		}
		if *verbose {
			t.Trace = func(call transport.Call) { report.Call(c.stderr, call) }
		}
		return t
	}
}
