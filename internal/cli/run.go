package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"cloud.google.com/go/run/apiv2/runpb"
	"github.com/spf13/pflag"

	"github.com/runcue/runcue/internal/api/readiness"
	"github.com/runcue/runcue/internal/engine"
	"github.com/runcue/runcue/internal/report"
)

type runOptions struct {
	request   requestFlags
	env       []string
	container optional
	noWait    bool
	noLogs    bool
	flags     *pflag.FlagSet
}

func runCommand() command {
	o := new(runOptions)
	return command{
		name: "run", args: "KEY [PATH] [-- ARGS]", summary: "Run a deployed job, and wait for it to finish",
		details: `
Run starts the job as it is deployed, prints the execution's name, and exits with
1 if the execution fails. ARGS replace the container's arguments for this
execution only. A manual run does not count as the run that runOn requires.`,
		declare: o.declare, run: o.run,
	}
}

func (o *runOptions) declare(flags *pflag.FlagSet) {
	o.flags = flags
	flags.StringArrayVar(&o.env, "env", nil, "set an env var for this execution, as `NAME=VALUE`; may repeat")
	flags.Var(&o.container, "container", "the `name` of the container that gets ARGS and --env (default: the main container)")
	flags.BoolVar(&o.noWait, "no-wait", false, "do not wait for the execution to end")
	flags.BoolVar(&o.noLogs, "no-logs", false, noLogsUsage)
	o.request.declare(flags)
}

func (o *runOptions) run(ctx context.Context, c *console, args []string) error {
	c.surviveClosedPipes()
	if o.container.given && o.container.value == "" {
		return errors.New("--container takes a container's name")
	}
	overrides := engine.Overrides{Container: o.container.value}
	if dash := o.flags.ArgsLenAtDash(); dash >= 0 {
		args, overrides.Args = args[:dash], args[dash:]
	}
	if len(args) == 0 {
		return errors.New(`name the job to run, as in "runcue run backup"`)
	}
	for _, setting := range o.env {
		name, value, ok := strings.Cut(setting, "=")
		if !ok || name == "" {
			return errors.New("--env takes NAME=VALUE")
		}
		overrides.Env = append(overrides.Env, &runpb.EnvVar{Name: name, Values: &runpb.EnvVar_Value{Value: value}})
	}
	started, diags := engine.Run(ctx, o.request.build(c, args[1:]), args[0], overrides)
	if err := c.diagnose(diags); err != nil {
		return err
	}
	defer started.Close()
	fmt.Fprintln(c.stdout, report.Plain(started.Name))
	if o.noWait {
		return nil
	}
	execution, err := started.Await(ctx)
	if err != nil {
		return err
	}
	if readiness.OfExecution(execution) == readiness.Succeeded {
		report.Execution(c.stderr, started.Name, execution, nil, c.errStyle)
		return nil
	}
	var lines []string
	if !o.noLogs {
		lines = started.LogLines(ctx, execution)
	}
	report.Execution(c.stderr, started.Name, execution, lines, c.errStyle)
	return exitFailure
}
