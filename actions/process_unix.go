//go:build unix

package actions

import (
	"errors"
	"os/exec"
	"syscall"
)

// isProcessRunning also knows of another user's process.
func isProcessRunning(pid int) bool {
	if pid <= 0 {
		return false
	}
	err := syscall.Kill(pid, 0)
	return err == nil || errors.Is(err, syscall.EPERM)
}

// detachFromTerminal makes a command fail where it would prompt, and makes the end of
// its context send SIGTERM to all that it has started.
func detachFromTerminal(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
}
