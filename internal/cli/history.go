package cli

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/runcue/runcue/internal/engine"
	"github.com/runcue/runcue/internal/report"
)

type historyOptions struct {
	request requestFlags
	format  choice
}

func historyCommand() command {
	o := new(historyOptions)
	return command{
		name: "history", args: "[KEY] [PATH]", summary: "List the releases and rollbacks, newest first",
		details: `
History shows when each release was made and by whom, its commit and message, the
images that it deployed, and what became of them. Each resource remembers its
last ten releases and its last five rollbacks.

With a full resource name in place of a key, no CUE is read.
If a PATH could be mistaken for a key, write it with a slash, as in ./shop.`,
		declare: o.declare, run: o.run,
	}
}

func (o *historyOptions) declare(flags *pflag.FlagSet) {
	declareFormat(flags, &o.format, "text", "json")
	o.request.declare(flags)
}

func (o *historyOptions) run(ctx context.Context, c *console, args []string) error {
	keys, paths := keysAndPaths(args)
	request := o.request.build(c, paths)
	request.Selection.Only = keys
	history, diags := engine.History(ctx, request)
	if err := c.diagnose(diags); err != nil {
		return err
	}
	if o.format.value == "json" {
		return report.HistoryJSON(c.stdout, history, diags.Sorted())
	}
	return report.History(c.stdout, history, c.outStyle)
}
