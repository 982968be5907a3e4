package sandbox

import (
	"context"
	"errors"
	"io"
	"os/exec"
)

// CheckSupported returns an error if this system cannot run a sandbox.
func Supported() error {
	return errors.New("a throwaway cluster needs Linux or macOS; on Windows, run it in WSL")
}

func detachFromTerminal(*exec.Cmd) {}

func lockDir(context.Context, string) (io.Closer, error) { return nil, Supported() }

func areOnSameDevice(string, string) bool { return false }
