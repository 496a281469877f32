package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/runcue/runcue/internal/api/addr"
	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/engine"
	"github.com/runcue/runcue/internal/google/logging"
	"github.com/runcue/runcue/internal/report"
)

type logsOptions struct {
	request requestFlags
	format  choice
	query   logging.Query
	limit   int
	follow  bool
}

func logsCommand() command {
	o := new(logsOptions)
	return command{
		name: "logs", args: "KEY... [PATH]", summary: "Print the logs of services, jobs and worker pools",
		details: `
Logs prints container output, Cloud Run's own messages and requests, oldest first.
The entries of several keys are merged by time. A key may be a glob. Values that
look like credentials are hidden. JSON output has one object on each line.

With full resource names in place of keys, no CUE is read.
If a PATH could be mistaken for a key, write it with a slash, as in ./shop.`,
		declare: o.declare, run: o.run,
	}
}

func (o *logsOptions) declare(flags *pflag.FlagSet) {
	const sinceUsage = "start at this `time`, such as 10m, 7d or 2026-03-01T02:00:00Z (default 24h, or when --revision or --execution began)"
	flags.Func("since", sinceUsage, func(text string) (err error) {
		o.query.Since, err = parseSince(text, time.Now())
		return err
	})
	flags.BoolVarP(&o.follow, "follow", "f", false, "keep printing new entries until Ctrl-C")
	flags.Func("severity", "only entries of this `level` or higher, such as warning or error", func(text string) (err error) {
		o.query.Severity, err = parseSeverity(text)
		return err
	})
	flags.Func("revision", "only the entries of the revision with this `name`", setShortName(&o.query.Revision))
	flags.Func("execution", "only the entries of the execution with this `name`", setShortName(&o.query.Execution))
	flags.IntVar(&o.limit, "limit", 500, "print only the newest `N` existing entries; 0 prints all")
	declareFormat(flags, &o.format, "text", "json")
	o.request.declare(flags)
}

func (o *logsOptions) run(ctx context.Context, c *console, args []string) error {
	keys, paths := keysAndPaths(args)
	switch {
	case len(keys) == 0:
		return errors.New(`name a service, a job or a worker pool, as in "runcue logs web"`)
	case o.limit < 0:
		return errors.New("--limit takes a number of entries, or 0 for all")
	case o.query.Revision != "" && o.query.Execution != "":
		return errors.New("give either --revision or --execution")
	}
	request := o.request.build(c, paths)
	request.Selection.Only = keys
	stream, diags := engine.Logs(ctx, request, o.query)
	if err := c.diagnose(diags); err != nil {
		return err
	}
	defer stream.Close()
	err := o.print(ctx, c, stream)
	if o.follow && ctx.Err() != nil {
		return exitInterrupted // Ctrl-C is the normal way to stop, so print no error
	}
	return err
}

func (o *logsOptions) print(ctx context.Context, c *console, stream *engine.LogStream) error {
	write := func(entries []logging.Entry) error {
		if o.format.value == "json" {
			return report.LogEntriesJSON(c.stdout, entries, stream.Keys)
		}
		return report.LogEntries(c.stdout, entries, stream.Keys, c.outStyle)
	}
	entries, truncated, err := stream.Recent(ctx, o.limit)
	if err == nil {
		err = write(entries)
	}
	switch {
	case err != nil:
		return err
	case o.follow:
		return stream.Follow(ctx, write, func(err error) {
			_ = c.diagnose(diag.List{{Severity: diag.Warning, Message: "still trying: " + err.Error()}}) // a warning is no error
		})
	case truncated:
		fmt.Fprintf(c.stderr, "Older entries are left out by --limit %d. Pass --limit 0 for all.\n", o.limit)
	case len(entries) == 0:
		fmt.Fprintf(c.stderr, "No matching entries since %s UTC.\n", stream.Since.UTC().Format(time.DateTime))
	}
	return nil
}

// parseSince parses an age, such as 10m or 7d, or a past time. A time without a zone is in UTC, like the times that runcue prints.
func parseSince(text string, now time.Time) (time.Time, error) {
	if days, err := strconv.ParseUint(strings.TrimSuffix(text, "d"), 10, 12); err == nil && days > 0 && strings.HasSuffix(text, "d") {
		return now.Add(-time.Duration(days) * 24 * time.Hour), nil
	}
	if age, err := time.ParseDuration(text); err == nil && age > 0 {
		return now.Add(-age), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateTime + " UTC", time.DateTime, time.DateOnly} {
		if t, err := time.Parse(layout, text); err == nil && t.Unix() >= 0 && !t.After(now) {
			return t, nil
		}
	}
	return time.Time{}, errors.New("give an age such as 10m or 7d, or a past time such as 2026-03-01T02:00:00Z")
}

func parseSeverity(text string) (logging.Severity, error) {
	level := logging.Severity(strings.ToUpper(text))
	if slices.Contains(logging.Severities, level) {
		return level, nil
	}
	var names []string
	for _, s := range logging.Severities {
		names = append(names, strings.ToLower(string(s)))
	}
	return "", fmt.Errorf("use one of %s", strings.Join(names, ", "))
}

// setShortName returns a flag's setter for a short or a full name. It rejects "", because an unset variable must not select everything.
func setShortName(name *string) func(string) error {
	return func(text string) error {
		if text == "" {
			return errors.New("the name is empty")
		}
		if strings.HasPrefix(text, "projects/") {
			text = addr.ShortName(text)
		}
		*name = text
		return nil
	}
}
