//go:build unix

package cli

import (
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// isBlocked reports whether a write would wait, as for a full pipe or a stopped terminal.
func isBlocked(f *os.File) bool {
	fds := []unix.PollFd{{Fd: int32(f.Fd()), Events: unix.POLLOUT}}
	ready, err := unix.Poll(fds, 0)
	return err == nil && ready == 0
}

// isInBackground reports whether the shell has given the terminal to another job.
func isInBackground(terminal *os.File) bool {
	foreground, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	own, _ := unix.Getpgid(0)
	return err == nil && foreground != own
}

// raise returns only if the signal did not end the process, as in a container's first one.
func raise(sig syscall.Signal) {
	if os.Getpid() != 1 && syscall.Kill(os.Getpid(), sig) == nil {
		time.Sleep(time.Second)
	}
}
