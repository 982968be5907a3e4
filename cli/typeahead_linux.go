package cli

import (
	"os"

	"golang.org/x/sys/unix"
)

// discardTypeahead drops what has been typed on a terminal and not yet read.
func discardTypeahead(terminal *os.File) error {
	return unix.IoctlSetInt(int(terminal.Fd()), unix.TCFLSH, unix.TCIFLUSH)
}
