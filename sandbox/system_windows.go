package sandbox

import (
	"context"
	"errors"
	"io"
	"os/exec"
)

func supported() error {
	return errors.New("a throwaway cluster needs Linux or macOS; on Windows, run it in WSL")
}

func detach(*exec.Cmd) {}

func lock(context.Context, string) (io.Closer, error) { return nil, supported() }

func sameDevice(string, string) bool { return false }
