package cli

import (
	"io"
	"os"
	"slices"

	"golang.org/x/term"

	"github.com/runcue/runcue/internal/diag"
	"github.com/runcue/runcue/internal/report"
)

// A console is the process's standard streams, and what each can show.
type console struct {
	stdin          *os.File
	stdout, stderr io.Writer
	outStyle       report.Style
	errStyle       report.Style
	// json is set if JSON was asked for. It is read off the raw arguments, so
	// that even a mistake in another flag is answered with a JSON document.
	json bool
}

func newConsole(args []string) *console {
	i := slices.Index(args, "--format")
	return &console{
		stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr,
		outStyle: styleOf(os.Stdout), errStyle: styleOf(os.Stderr),
		json: slices.Contains(args, "--format=json") || i >= 0 && i+1 < len(args) && args[i+1] == "json",
	}
}

func styleOf(f *os.File) report.Style {
	fd := int(f.Fd())
	if !term.IsTerminal(fd) || os.Getenv("TERM") == "dumb" {
		return report.Style{}
	}
	width, _, _ := term.GetSize(fd) // 0 stands for unknown
	return report.Style{Terminal: true, Color: os.Getenv("NO_COLOR") == "", Width: width}
}

// diagnose writes diagnostics as text. If one is an error it returns
// exitFailure, and also writes the JSON document if one is expected.
func (c *console) diagnose(list diag.List) error {
	list = list.Sorted()
	report.Diagnostics(c.stderr, list, c.errStyle)
	if !list.HasErrors() {
		return nil
	}
	if c.json {
		report.Failure(c.stdout, list)
	}
	return exitFailure
}

// fail reports an error that has no place in a file.
func (c *console) fail(err error) exitCode {
	_ = c.diagnose(diag.List{{Severity: diag.Error, Message: err.Error()}})
	return exitFailure
}
