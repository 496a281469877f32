package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/pflag"

	"github.com/runcue/runcue/internal/config/compile"
	"github.com/runcue/runcue/internal/config/fleet"
	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/engine"
	"github.com/runcue/runcue/internal/google/cloudrun"
	"github.com/runcue/runcue/internal/google/transport"
	"github.com/runcue/runcue/internal/report"
)

// requestFlags are the flags of a command that reads both CUE and live services.
type requestFlags struct {
	config    configFlags
	target    targetFlags
	selection engine.Selection
	planning  plan.Options
	// iamDelayGiven is set if planning.IAMDelay comes from the flag.
	iamDelayGiven bool
	imageFiles    imageFiles
	skipPreflight bool
}

// declare declares the flags that are common to these commands.
func (f *requestFlags) declare(flags *pflag.FlagSet) {
	f.config.declare(flags)
	f.target.declare(flags)
}

// declarePlanning declares the flags that shape a plan, which plan and apply share.
func (f *requestFlags) declarePlanning(flags *pflag.FlagSet) {
	declareSelection(flags, &f.selection)
	declareImages(flags, &f.selection)
	f.imageFiles.declare(flags)
	flags.BoolVar(&f.planning.Force, "force", false, "roll out a new revision even if nothing changed; jobs are not affected")
	flags.Var((*keyList)(&f.planning.SkipRun), "skip-run",
		"if the jobs with these `keys` are due to run, leave them unchanged and deploy the rest")
	flags.BoolVar(&f.planning.NoTraffic, "no-traffic", false, "keep each new revision at 0% of the traffic, with a tag, until it is promoted")
	flags.BoolVar(&f.planning.SkipCanary, "skip-canary", false, "in an emergency, skip canaries and the waits between waves")
	flags.Var((*keyList)(&f.planning.AllowRejected), "allow-rejected",
		"deploy the resources with these `keys` or globs even if they were rolled back or failed a canary")
	flags.BoolVar(&f.skipPreflight, "skip-preflight", false, "do not look up the images, secrets and other things that templates refer to")
	f.declareIAMDelay(flags)
	f.declareTakeOver(flags)
	flags.BoolVar(&f.planning.Prune, "prune", false, "delete this fleet's resources that are no longer in the configuration")
	f.declarePruneRegion(flags)
}

func (f *requestFlags) declarePruneRegion(flags *pflag.FlagSet) {
	flags.StringSliceVar(&f.planning.PruneRegions, "prune-region", nil, "also delete in a `region` that the configuration no longer names")
}

func (f *requestFlags) declareIAMDelay(flags *pflag.FlagSet) {
	const usage = "wait this `duration` for a change of access to take effect (default 2m, or 0 for an endpoint on loopback)"
	flags.Func("iam-delay", usage, func(text string) error {
		delay, err := time.ParseDuration(text)
		if err != nil || delay < 0 {
			return errors.New("give a duration such as 2m or 0")
		}
		f.planning.IAMDelay, f.iamDelayGiven = delay, true
		return nil
	})
}

func (f *requestFlags) declareTakeOver(flags *pflag.FlagSet) {
	flags.BoolVar(&f.planning.TakeOver, "take-over", false, "accept resources that belong to another fleet or product")
}

func (f *requestFlags) build(c *console, paths []string) engine.Request {
	r := engine.Request{Config: f.config.build(c, paths), Selection: f.selection, Target: f.target.build(c), Options: f.planning}
	r.Version, r.DefaultIAMDelay = currentVersion(), !f.iamDelayGiven
	return r
}

func declareSelection(flags *pflag.FlagSet, s *engine.Selection) {
	flags.Var((*keyList)(&s.Only), "only", "only the resources with these `keys`, separated by commas; globs are allowed")
	flags.BoolVar(&s.WithDeps, "with-deps", false, "with --only, also select their dependencies")
}

func declareImages(flags *pflag.FlagSet, s *engine.Selection) {
	const usage = "for this run, set this `image` wherever its name is configured, or as KEY=IMAGE or KEY/CONTAINER=IMAGE; may repeat"
	flags.Func("image", usage, func(text string) error {
		choice, err := fleet.ParseImageChoice(text)
		if info, statErr := os.Stat(choice.Image); statErr == nil && !info.IsDir() {
			return fleet.ErrImageIsFile
		}
		s.Images = append(s.Images, choice)
		return err
	})
}

const noLogsUsage = "do not show the last lines of a failure's log"

const showValuesUsage = "show values that look like secrets"

// configFlags are the flags of a command that reads CUE.
type configFlags struct {
	tags    []string
	data    []string
	timeout duration
	memory  byteSize
}

func (f *configFlags) declare(flags *pflag.FlagSet) {
	flags.StringArrayVarP(&f.tags, "tag", "t", nil, "set a CUE tag, as `key=value`; may repeat")
	flags.StringArrayVar(&f.data, "data", nil, "fill the field _name from a JSON, YAML or .env file, as `name=file`; may repeat")
	f.timeout = duration(compile.DefaultTimeout)
	flags.Var(&f.timeout, "eval-timeout", "time limit for evaluating the CUE")
	f.memory = byteSize{text: fmt.Sprintf("%dGiB", compile.DefaultMemory>>30), bytes: compile.DefaultMemory}
	flags.Var(&f.memory, "eval-memory", "memory limit for evaluating the CUE")
}

func (f *configFlags) build(c *console, paths []string) engine.Config {
	options := compile.Options{Tags: f.tags, Data: f.data, Timeout: time.Duration(f.timeout), Memory: f.memory.bytes}
	options.Abort = func(d diag.Diagnostic) { // exit, because CUE evaluation cannot be cancelled
		_ = c.diagnose(diag.List{d})
		os.Exit(int(exitFailure))
	}
	return engine.Config{Paths: paths, Options: options}
}

// targetFlags are the flags of a command that talks to Cloud Run.
type targetFlags struct {
	endpoint string
	emulate  bool
	verbose  bool
}

func (f *targetFlags) declare(flags *pflag.FlagSet) {
	flags.StringVar(&f.endpoint, "endpoint", "",
		"the API's `address`: HOST:PORT or grpc:// for gRPC, https:// or http:// for REST (default $RUNCUE_ENDPOINT, else Google Cloud)")
	flags.BoolVar(&f.emulate, "emulate", false, "use an empty built-in emulator; nothing reaches Google Cloud")
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "log each API call")
}

// build returns the target. It prints a notice if the target is the built-in emulator.
func (f *targetFlags) build(c *console) engine.Target {
	t := engine.Target{Emulate: f.emulate, Options: transport.Options{
		Endpoint:    cmp.Or(f.endpoint, os.Getenv("RUNCUE_ENDPOINT")),
		AccessToken: os.Getenv("GOOGLE_OAUTH_ACCESS_TOKEN"),
		UserAgent:   "runcue/" + currentVersion(),
		WriteRate:   cloudrun.DefaultWriteRate,
	}}
	if f.emulate {
		fmt.Fprintln(c.stderr, "Using the built-in emulator, which starts empty: nothing reaches Google Cloud.")
	}
	if f.verbose {
		t.Trace = func(call transport.Call) { report.Call(c.stderr, call) }
	}
	return t
}
