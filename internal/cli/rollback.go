package cli

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"

	"github.com/runcue/runcue/internal/deploy/plan"
	"github.com/runcue/runcue/internal/engine"
)

func rollbackCommand() command {
	return command{
		name: "rollback", args: "KEY... [PATH]", summary: "Move traffic back to the previous revision",
		details: `
Rollback pins all traffic to the previous ready revision. It makes no revision,
and keeps all tags. The pin outranks declared traffic, until an apply changes an
image or --release ends it.

Write a PATH that could be taken for a key with a slash, as in ./shop.`,
		setup: func(flags *pflag.FlagSet) action {
			var rollback plan.Rollback
			flags.StringVar(&rollback.To, "to", "", "the `revision` to move to")
			flags.BoolVar(&rollback.Release, "release", false, "end a rollback: traffic goes as declared, or to the latest revision")
			takeOver := takeOverFlag(flags)
			e := executionFlags(flags)
			request := requestFlags(flags)
			return func(ctx context.Context, c *console, args []string) error {
				keys, paths := keysAndPaths(args)
				switch {
				case len(keys) == 0:
					return errors.New("name the service to roll back, as in \"runcue rollback web\"")
				case flags.Changed("to") && (rollback.To == "" || rollback.Release):
					return errors.New("--to takes a revision's name, and does not go with --release")
				}
				r := request(c, paths)
				r.Selection.Only, r.TakeOver = keys, *takeOver
				return e.execute(ctx, c, r, func(ctx context.Context, r engine.Request) *engine.Session {
					return engine.Rollback(ctx, r, rollback)
				})
			}
		},
	}
}

// keysAndPaths tells the two kinds of argument apart. A bare word is a path
// only if it has CUE files and the working directory has none.
func keysAndPaths(args []string) (keys, paths []string) {
	hasCUE := func(dir string) bool {
		files, _ := filepath.Glob(filepath.Join(dir, "*.cue")) // a malformed pattern matches nothing
		return len(files) > 0
	}
	for _, arg := range args {
		if strings.ContainsAny(arg, `/\`) || strings.Trim(arg, ".") == "" && arg != "" || strings.HasSuffix(arg, ".cue") ||
			len(paths) == 0 && !strings.ContainsAny(arg, "*?[") && hasCUE(arg) && !hasCUE(".") {
			paths = append(paths, arg)
		} else {
			keys = append(keys, strings.Split(arg, ",")...)
		}
	}
	return keys, paths
}
