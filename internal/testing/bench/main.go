//go:build unix

// Bench measures runcue on a generated fleet, beside stock cue and OpenTofu, and
// prints the measurements and their targets as Markdown. Run it from the repository:
//
//	go run ./internal/testing/bench [--rows vet,plan] [--services 1000]
//
// Every tool talks to an emulator in this process. OpenTofu runs only in a network
// namespace that has nothing but loopback, because its provider calls Google's
// hosts whatever endpoint it is given. docs/performance.md describes the method.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/pflag"
)

// options are the command's flags.
type options struct {
	rows     []string
	growth   []string // the shapes to measure in place of the rows
	services int
	runs     int
	tofu     string // the program, or empty to leave OpenTofu out
	mirror   string
	workDir  string // the folder that holds the built programs and the fleets
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("bench: ")
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:])
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, args []string) error {
	if len(args) > 0 && args[0] == launchCommand {
		return launch(ctx, args[1:])
	}
	opts, err := parseOptions(args)
	if err != nil {
		return err
	}
	if opts.workDir != "" {
		return measureRows(ctx, opts)
	}
	opts.workDir, err = os.MkdirTemp("", "runcue-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(opts.workDir)

	log.Print("building runcue and cue")
	build := exec.CommandContext(ctx, "go", "build", "-o", opts.workDir, "github.com/runcue/runcue/cmd/runcue", "cuelang.org/go/cmd/cue")
	build.Stderr = os.Stderr
	if err := build.Run(); err != nil {
		return fmt.Errorf("building: %w", err)
	}
	if opts.tofu != "" && !confined() && canConfine(ctx) {
		return rerunConfined(ctx, append(args, "--work", opts.workDir))
	}
	return measureRows(ctx, opts)
}

func parseOptions(args []string) (options, error) {
	var names, shapeNames []string
	for _, sh := range shapes() {
		shapeNames = append(shapeNames, sh.name)
	}
	for _, r := range rows() {
		names = append(names, r.name)
	}
	var opts options
	flags := pflag.NewFlagSet("bench", pflag.ExitOnError)
	flags.StringSliceVar(&opts.rows, "rows", names, "the rows to measure")
	flags.StringSliceVar(&opts.growth, "growth", nil, "measure every command on these kinds of fleet at two sizes, in place of the rows")
	flags.Lookup("growth").NoOptDefVal = strings.Join(shapeNames, ",")
	flags.IntVar(&opts.services, "services", 1000, "the size of the fleet; some rows use a tenth of it, or ten times it")
	flags.IntVar(&opts.runs, "runs", 5, "runs of each command that writes nothing, of which the median counts")
	flags.StringVar(&opts.tofu, "tofu", "tofu", "the OpenTofu program, or empty to leave it out")
	flags.StringVar(&opts.mirror, "mirror", "", "a filesystem mirror with the Google provider (default: ../plugins from the program's folder)")
	flags.StringVar(&opts.workDir, "work", "", "")
	flags.Lookup("work").Hidden = true
	if err := flags.Parse(args); err != nil {
		return opts, err
	}
	if err := errors.Join(checkNames("row", opts.rows, names), checkNames("kind of fleet", opts.growth, shapeNames)); err != nil {
		return opts, err
	}
	if opts.services < 10*layers || opts.runs < 1 || flags.NArg() > 0 {
		return opts, errors.New("want only flags, with --services at least 40 and --runs at least 1")
	}
	found, err := exec.LookPath(opts.tofu)
	if err != nil {
		if opts.tofu != "" && flags.Changed("tofu") {
			return opts, err
		}
		opts.tofu = ""
		return opts, nil
	}
	opts.tofu, err = filepath.Abs(found)
	if err != nil {
		return opts, err
	}
	if opts.mirror == "" {
		opts.mirror = filepath.Join(opts.tofu, "..", "..", "plugins")
	}
	opts.mirror, err = filepath.Abs(opts.mirror)
	return opts, err
}

func checkNames(noun string, given, known []string) error {
	for _, name := range given {
		if !slices.Contains(known, name) {
			return fmt.Errorf("unknown %s %q; use any of %s", noun, name, strings.Join(known, ","))
		}
	}
	return nil
}

// measureRows prints each row as soon as it is measured.
func measureRows(ctx context.Context, opts options) error {
	switch {
	case opts.tofu == "":
		log.Print("leaving out OpenTofu: there is no tofu to run")
	case !confined():
		log.Print(`leaving out OpenTofu: "unshare -rn" and "ip" cannot confine it to loopback here`)
		opts.tofu = ""
	}
	b := newBench(opts)
	defer b.close()
	if len(opts.growth) > 0 {
		return b.measureGrowth(ctx, os.Stdout)
	}
	writeHeader(os.Stdout)
	for _, r := range rows() {
		if !slices.Contains(opts.rows, r.name) {
			continue
		}
		log.Print("measuring ", r.name)
		measured, err := r.measure(b, ctx)
		if err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
		measured.write(os.Stdout)
	}
	return nil
}
