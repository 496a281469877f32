package cli

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

// enableEscapeCodes makes a Windows console interpret escape codes instead of printing them. It fails on old consoles.
func enableEscapeCodes(terminal *os.File) error {
	handle := windows.Handle(terminal.Fd())
	var mode uint32
	if err := windows.GetConsoleMode(handle, &mode); err != nil {
		return err
	}
	return windows.SetConsoleMode(handle, mode|windows.ENABLE_PROCESSED_OUTPUT|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING)
}

func isClosedPipe(err error) bool {
	return errors.Is(err, windows.ERROR_BROKEN_PIPE) || errors.Is(err, windows.ERROR_NO_DATA)
}
