package sandbox

import (
	"context"
	"errors"
	"io"
	"os/exec"
)

// CheckSupported returns an error if this system cannot run a sandbox.
func CheckSupported() error {
	return errors.New("a throwaway cluster needs Linux or macOS; on Windows, run it in WSL")
}

func detachFromTerminal(*exec.Cmd) {}

func lockDir(context.Context, string) (io.Closer, error) { return nil, CheckSupported() }

func areOnSameDevice(string, string) bool { return false }
