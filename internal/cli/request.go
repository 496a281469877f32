package cli

import (
	"github.com/spf13/pflag"

	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/engine"
)

// requestFlags declares the flags of a command that reads both CUE and live
// services. The function that it returns gives the request, once they are parsed.
func requestFlags(flags *pflag.FlagSet) func(c *console, paths []string) engine.Request {
	source, target := sourceFlags(flags), targetFlags(flags)
	return func(c *console, paths []string) engine.Request {
		return engine.Request{Source: source(c, paths), Target: target(c), Options: plan.Options{Version: currentVersion()}}
	}
}

// planFlags is requestFlags with the flags that shape a plan, which plan and apply share.
func planFlags(flags *pflag.FlagSet) func(c *console, paths []string) engine.Request {
	selection := selectionFlags(flags)
	force := flags.Bool("force", false, "roll out a new revision although nothing changed")
	takeOver := takeOverFlag(flags)
	prune := flags.Bool("prune", false, "delete this fleet's services that have left the configuration")
	pruneRegions := flags.StringSlice("prune-region", nil, "also prune a `region` that the configuration no longer names")
	request := requestFlags(flags)
	return func(c *console, paths []string) engine.Request {
		r := request(c, paths)
		r.Selection = *selection
		r.Force, r.TakeOver, r.Prune, r.PruneRegions = *force, *takeOver, *prune, *pruneRegions
		return r
	}
}

func takeOverFlag(flags *pflag.FlagSet) *bool {
	return flags.Bool("take-over", false, "accept services that carry another fleet's label")
}

const showValuesUsage = "show values that look like secrets"
