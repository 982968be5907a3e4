package cli

import (
	"os"

	"golang.org/x/sys/windows"
)

// discardTypeahead drops what has been typed on a terminal and not yet read.
func discardTypeahead(terminal *os.File) error {
	return windows.FlushConsoleInputBuffer(windows.Handle(terminal.Fd()))
}
