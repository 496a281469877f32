//go:build !windows

package cli

import (
	"errors"
	"os"
	"syscall"
)

// enableEscapeCodes has nothing to do: these terminals always obey them.
func enableEscapeCodes(*os.File) error { return nil }

func isClosedPipe(err error) bool { return errors.Is(err, syscall.EPIPE) }
