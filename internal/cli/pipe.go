package cli

import (
	"io"
	"os"
	"os/signal"
	"syscall"
)

// surviveClosedPipes lets a command continue after its output pipe is closed, as in "runcue apply --yes | head -1".
// Commands that do not call it exit at that point, like other Unix tools.
func (c *console) surviveClosedPipes() {
	// With a handler for SIGPIPE, a write to a closed pipe returns an error instead of killing the process.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	c.stdout, c.stderr = pipeWriter{c.stdout}, pipeWriter{c.stderr}
}

// A pipeWriter discards output once its pipe is closed. It still returns other errors, such as a full disk.
type pipeWriter struct{ stream io.Writer }

func (w pipeWriter) Write(p []byte) (int, error) {
	n, err := w.stream.Write(p)
	if isClosedPipe(err) {
		return len(p), nil
	}
	return n, err
}
