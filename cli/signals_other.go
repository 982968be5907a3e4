//go:build !unix

package cli

import (
	"os"
	"syscall"
)

// isBlocked cannot tell here, so blocked output takes stopTimeout or a second signal.
func isBlocked(*os.File) bool { return false }

// isInBackground is false where shells have no job control.
func isInBackground(*os.File) bool { return false }

// raise does nothing where a process cannot signal itself.
func raise(syscall.Signal) {}
