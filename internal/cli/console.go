package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/term"

	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/report"
)

// A console holds the process's standard streams and their display capabilities.
type console struct {
	stdin          *os.File
	stdout, stderr io.Writer
	outStyle       report.Style
	errStyle       report.Style
	// format is the value of --format, taken from the raw arguments.
	// That way, even a flag parsing error is reported in the format that a script expects.
	format string
}

func newConsole(args []string) *console {
	c := &console{
		stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr,
		outStyle: styleOf(os.Stdout), errStyle: styleOf(os.Stderr),
	}
	if dash := slices.Index(args, "--"); dash >= 0 {
		args = args[:dash]
	}
	for i, arg := range args {
		if value, joined := strings.CutPrefix(arg, "--format="); joined {
			c.format = value
		} else if i > 0 && args[i-1] == "--format" {
			c.format = arg
		}
	}
	return c
}

func styleOf(f *os.File) report.Style {
	plain := report.Style{Width: widthOf(f)}
	if !term.IsTerminal(int(f.Fd())) || os.Getenv("TERM") == "dumb" {
		return plain
	}
	if err := enableEscapeCodes(f); err != nil {
		return plain
	}
	return report.Style{Terminal: true, Color: os.Getenv("NO_COLOR") == "", Width: plain.Width}
}

// widthOf returns $COLUMNS if that is a positive number, else the terminal's width, else 0.
func widthOf(f *os.File) int {
	if columns, err := strconv.Atoi(os.Getenv("COLUMNS")); err == nil && columns > 0 {
		return columns
	}
	width, _, err := term.GetSize(int(f.Fd()))
	if err != nil {
		return 0
	}
	return width
}

// diagnose writes diagnostics to stderr as text. If any is an error, it returns exitFailure.
// It then also writes them to stdout as JSON or Markdown, if --format asks for that.
func (c *console) diagnose(list diag.List) error {
	list = list.Sorted()
	report.Diagnostics(c.stderr, list, c.errStyle)
	if !list.HasErrors() {
		return nil
	}
	switch c.format { // ignore write errors, since the command fails anyway
	case "json":
		_ = report.DiagnosticsJSON(c.stdout, list)
	case "markdown":
		_ = report.DiagnosticsMarkdown(c.stdout, list)
	}
	return exitFailure
}

// fail reports an error that has no source position.
func (c *console) fail(err error) exitCode {
	_ = c.diagnose(diag.List{{Severity: diag.Error, Message: err.Error()}})
	return exitFailure
}

func (c *console) canAsk() bool { return term.IsTerminal(int(c.stdin.Fd())) }

// ask prompts with a yes-or-no question, and reports whether the user answered yes.
func (c *console) ask(ctx context.Context, question string) bool {
	answer := strings.ToLower(c.prompt(ctx, question+" [y/N]"))
	return answer == "y" || answer == "yes"
}

// prompt prints the question and returns the line that the user types. It returns "" at the end of input or when ctx is done.
func (c *console) prompt(ctx context.Context, question string) string {
	fmt.Fprintf(c.stderr, "\n%s ", question)
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(c.stdin).ReadString('\n')
		answers <- strings.TrimSpace(line)
	}()
	select {
	case answer := <-answers:
		return answer
	case <-ctx.Done():
		fmt.Fprintln(c.stderr)
		return ""
	}
}
