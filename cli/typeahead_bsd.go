//go:build darwin || dragonfly || freebsd || netbsd || openbsd

package cli

import (
	"os"

	"golang.org/x/sys/unix"
)

// discardTypeahead drops what has been typed on a terminal and not yet read.
func discardTypeahead(terminal *os.File) error {
	const inputQueue = 1 // FREAD
	return unix.IoctlSetPointerInt(int(terminal.Fd()), unix.TIOCFLUSH, inputQueue)
}
