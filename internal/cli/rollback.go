package cli

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/runcue/runcue/internal/config/compile"
	"github.com/runcue/runcue/internal/deploy/rollback"
	"github.com/runcue/runcue/internal/engine"
)

type rollbackOptions struct {
	apply   applyOptions
	to      optional
	release bool
	last    bool
}

func rollbackCommand() command {
	o := new(rollbackOptions)
	return command{
		name: "rollback", args: "KEY... [PATH]", summary: "Go back to the last good revision",
		details: `
Rollback sends all traffic to the newest earlier revision that served and was not
rejected. A job gets its previous images. The version that you roll back from is
then rejected: apply is blocked until the configuration has a fix, or until
--release ends the rollback.
"runcue rollback --last [PATH]" takes no key, and undoes the last release.
With a full resource name in place of a key, no CUE is read.
If a PATH could be mistaken for a key, write it with a slash, as in ./shop.`,
		declare: o.declare, run: o.run,
	}
}

func (o *rollbackOptions) declare(flags *pflag.FlagSet) {
	flags.Var(&o.to, "to", "the `revision` to send the traffic to")
	flags.BoolVar(&o.release, "release", false, "end a rollback: traffic goes as declared, or to the latest revision")
	flags.BoolVar(&o.last, "last", false, "undo the last release: roll back every resource that got a new revision or image in it")
	o.apply.request.declareTakeOver(flags)
	o.apply.declareApproval(flags)
	o.apply.declareExecution(flags)
	o.apply.request.declare(flags)
}

func (o *rollbackOptions) run(ctx context.Context, c *console, args []string) error {
	c.surviveClosedPipes()
	keys, paths := keysAndPaths(args)
	switch {
	case o.last && (len(keys) > 0 || o.to.given || o.release):
		return errors.New("--last undoes a whole release, so it takes no key, --to or --release; write a path as ./DIR")
	case len(keys) == 0 && !o.last:
		return errors.New(`name the service to roll back, as in "runcue rollback web", or pass --last`)
	case o.to.given && (o.to.value == "" || o.release):
		return errors.New("--to takes a revision's name, and does not go with --release")
	}
	request, err := o.apply.checkedRequest(c, paths)
	if err != nil {
		return err
	}
	request.Selection.Only = keys
	proposal, diags := engine.Rollback(ctx, request, rollback.Options{To: o.to.value, Release: o.release, Last: o.last})
	if err := c.diagnose(diags); err != nil {
		return err
	}
	defer proposal.Close()
	return o.apply.execute(ctx, c, proposal, diags.Sorted(), o.apply.approve)
}

// keysAndPaths splits positional arguments into resource keys and paths.
func keysAndPaths(args []string) (keys, paths []string) {
	for _, arg := range args {
		if first, _, _ := strings.Cut(arg, ","); engine.IsFullName(first) {
			keys = append(keys, strings.Split(arg, ",")...)
		} else if looksLikePath(arg) || onlyData(paths) && isFleetDir(arg) {
			paths = append(paths, arg)
		} else {
			keys = append(keys, strings.Split(arg, ",")...)
		}
	}
	return keys, paths
}

func looksLikePath(arg string) bool {
	onlyDots := arg != "" && strings.Trim(arg, ".") == ""
	return onlyDots || strings.ContainsAny(arg, `/\`) || strings.HasSuffix(arg, ".cue") || compile.IsDataFile(arg)
}

func onlyData(paths []string) bool {
	return !slices.ContainsFunc(paths, func(path string) bool { return !compile.IsDataFile(path) })
}

// isFleetDir reports whether word names a directory that contains CUE files, and the working directory contains none.
func isFleetDir(word string) bool {
	return !strings.ContainsAny(word, "*?[") && hasCUE(word) && !hasCUE(".")
}

func hasCUE(dir string) bool {
	files, _ := filepath.Glob(filepath.Join(dir, "*.cue")) // a malformed pattern matches nothing
	return len(files) > 0
}
