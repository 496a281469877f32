//go:build !windows

package cli

import (
	"errors"
	"os"
	"syscall"
)

// enableEscapeCodes does nothing. Outside Windows, terminals always interpret escape codes.
func enableEscapeCodes(*os.File) error { return nil }

func isClosedPipe(err error) bool { return errors.Is(err, syscall.EPIPE) }
