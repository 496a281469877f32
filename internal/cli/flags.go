package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/runcue/runcue/internal/api/meaning"
)

// An optional is a string flag that distinguishes an empty value from an unset flag.
type optional struct {
	value string
	given bool
}

func (o *optional) String() string { return o.value }
func (o *optional) Type() string   { return "string" }

func (o *optional) Set(value string) error {
	*o = optional{value: value, given: true}
	return nil
}

// A keyList is a flag that takes comma-separated keys. It rejects an empty key, because --only "$UNSET" must not select everything.
type keyList []string

func (k *keyList) String() string { return strings.Join(*k, ",") }
func (k *keyList) Type() string   { return "keys" }

func (k *keyList) Set(value string) error {
	for key := range strings.SplitSeq(value, ",") {
		key = strings.TrimSpace(key)
		if key == "" {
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

// declareFormat declares --format. The first format is the default.
func declareFormat(flags *pflag.FlagSet, c *choice, formats ...string) {
	*c = choice{value: formats[0], allowed: formats}
	flags.Var(c, "format", "output `format`: "+strings.Join(formats, ", "))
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

// A duration is a flag that takes a positive duration.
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
	bytes := milli / 1000
	if !ok || bytes < 1<<20 {
		return errors.New("give a size such as 512MiB or 8GiB")
	}
	b.text, b.bytes = value, bytes
	return nil
}
