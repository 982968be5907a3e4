package config

import (
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"
)

// detachFromTerminal gives a command no console.
func detachFromTerminal(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS}
}
