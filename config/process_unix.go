//go:build unix

package config

import (
	"os/exec"
	"syscall"
)

// detachFromTerminal gives a command a session of its own, in which /dev/tty does not open.
func detachFromTerminal(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
