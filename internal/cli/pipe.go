package cli

import (
	"context"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/pflag"
)

// survivingClosedPipes makes a command carry on when the reader of its output has
// gone, as in "runcue apply --yes | head -1". Other commands end there, as Unix tools do.
func survivingClosedPipes(cmd command) command {
	setup := cmd.setup
	cmd.setup = func(flags *pflag.FlagSet) action {
		run := setup(flags)
		return func(ctx context.Context, c *console, args []string) error {
			// Once someone asks for the signal, it no longer ends the process, and the write fails instead.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
			c.stdout, c.stderr = pipeWriter{c.stdout}, pipeWriter{c.stderr}
			return run(ctx, c, args)
		}
	}
	return cmd
}

// A pipeWriter drops what nobody is left to read. Other failures, such as a full disk, stay failures.
type pipeWriter struct{ stream io.Writer }

func (w pipeWriter) Write(p []byte) (int, error) {
	n, err := w.stream.Write(p)
	if isClosedPipe(err) {
		return len(p), nil
	}
	return n, err
}
