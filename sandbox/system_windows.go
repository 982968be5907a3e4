package sandbox

import (
	"context"
	"errors"
	"io"
	"os/exec"
)

// Supported says why this system cannot run a sandbox, if it cannot.
func Supported() error {
	return errors.New("a throwaway cluster needs Linux or macOS; on Windows, run it in WSL")
}

func detach(*exec.Cmd) {}

func lock(context.Context, string) (io.Closer, error) { return nil, Supported() }

func sameDevice(string, string) bool { return false }
