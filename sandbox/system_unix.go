//go:build unix

package sandbox

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"syscall"

	"drover/clock"
)

// CheckSupported returns an error if this system cannot run a sandbox.
func CheckSupported() error { return nil }

// detachFromTerminal keeps the terminal's ctrl-c and hang-up away from cmd.
func detachFromTerminal(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }

// lockDir waits for an exclusive lock on dir. The lock ends with Close or with the process.
func lockDir(ctx context.Context, dir string) (io.Closer, error) {
	f, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	for {
		err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return f, nil
		}
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, errors.Join(err, f.Close())
		}
		if err := clock.Sleep(ctx, pollInterval); err != nil {
			return nil, errors.Join(err, f.Close())
		}
	}
}

func areOnSameDevice(a, b string) bool {
	var first, second syscall.Stat_t
	return syscall.Stat(a, &first) == nil && syscall.Stat(b, &second) == nil && first.Dev == second.Dev
}
