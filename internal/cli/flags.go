package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/runcue/runcue/internal/api/meaning"
	"github.com/runcue/runcue/internal/config/compile"
	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/engine"
)

// sourceFlags declares the flags of a command that reads CUE. The function that
// it returns gives the source, once the flags are parsed.
func sourceFlags(flags *pflag.FlagSet) func(c *console, paths []string) engine.Source {
	tags := flags.StringArrayP("tag", "t", nil, "set a CUE tag, as `key=value`; may repeat")
	timeout := duration(compile.DefaultTimeout)
	flags.Var(&timeout, "eval-timeout", "refuse CUE that takes longer to evaluate")
	memory := &byteSize{text: fmt.Sprintf("%dGiB", compile.DefaultMemory>>30), bytes: compile.DefaultMemory}
	flags.Var(memory, "eval-memory", "refuse CUE that needs more memory")
	return func(c *console, paths []string) engine.Source {
		src := engine.Source{Paths: paths}
		src.Tags, src.Timeout, src.Memory = *tags, time.Duration(timeout), memory.bytes
		src.Abort = func(d diag.Diagnostic) { // an evaluation cannot be cancelled
			_ = c.diagnose(diag.List{d})
			os.Exit(int(exitFailure))
		}
		return src
	}
}

// selectionFlags declares --only and --with-deps.
func selectionFlags(flags *pflag.FlagSet) *engine.Selection {
	var s engine.Selection
	flags.Var((*keyList)(&s.Only), "only", "only the services with these `keys`, separated by commas; globs are allowed")
	flags.BoolVar(&s.WithDeps, "with-deps", false, "with --only, also what those services depend on")
	return &s
}

// A keyList is a flag of comma-separated keys. It refuses an empty one, since
// --only "$UNSET" must not select everything.
type keyList []string

func (k *keyList) String() string { return strings.Join(*k, ",") }
func (k *keyList) Type() string   { return "keys" }

func (k *keyList) Set(value string) error {
	for key := range strings.SplitSeq(value, ",") {
		if key = strings.TrimSpace(key); key == "" {
			return errors.New("a key is empty")
		}
		*k = append(*k, key)
	}
	return nil
}

// A choice is a flag that takes one of a few words.
type choice struct {
	value   string
	allowed []string
}

// formatFlag declares --format. The first format is the default.
func formatFlag(flags *pflag.FlagSet, formats ...string) *string {
	c := &choice{value: formats[0], allowed: formats}
	flags.Var(c, "format", "output `format`: "+strings.Join(formats, ", "))
	return &c.value
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return "string" }

func (c *choice) Set(value string) error {
	if !slices.Contains(c.allowed, value) {
		return fmt.Errorf("use one of %s", strings.Join(c.allowed, ", "))
	}
	c.value = value
	return nil
}

// A duration is a flag that takes a time above zero.
type duration time.Duration

func (d *duration) String() string { return time.Duration(*d).String() }
func (d *duration) Type() string   { return "duration" }

func (d *duration) Set(value string) error {
	parsed, err := time.ParseDuration(value)
	if err != nil || parsed <= 0 {
		return errors.New("give a time above zero, such as 90s or 5m")
	}
	*d = duration(parsed)
	return nil
}

// A byteSize is a flag such as 512MiB, 512Mi or 2GB.
type byteSize struct {
	text  string
	bytes int64
}

func (b *byteSize) String() string { return b.text }
func (b *byteSize) Type() string   { return "size" }

func (b *byteSize) Set(value string) error {
	milli, ok := meaning.Milli(strings.TrimSuffix(strings.ReplaceAll(value, " ", ""), "B"))
	if !ok || milli < 1000<<20 {
		return errors.New("give a size such as 512MiB or 8GiB")
	}
	b.text, b.bytes = value, milli/1000
	return nil
}
