package actions

import (
	"os"
	"os/exec"
)

func isProcessRunning(pid int) bool {
	process, err := os.FindProcess(pid)
	return err == nil && process.Release() == nil
}

// detachFromTerminal has nothing to do: Windows has no sessions of that kind.
func detachFromTerminal(*exec.Cmd) {}
