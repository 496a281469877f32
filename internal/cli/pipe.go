package cli

import (
	"io"
	"os"
	"os/signal"
	"syscall"
)

// surviveClosedPipes makes a command carry on when the reader of its output has
// gone, as in "runcue apply --yes | head -1". Other commands end there, as Unix tools do.
func (c *console) surviveClosedPipes() {
	// While SIGPIPE is subscribed to, it does not end the process, and the write fails instead.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	c.stdout, c.stderr = pipeWriter{c.stdout}, pipeWriter{c.stderr}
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
