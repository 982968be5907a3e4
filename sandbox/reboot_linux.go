package sandbox

import (
	"context"
	"fmt"
	"os/exec"

	"golang.org/x/sys/unix"
)

// Reboot is Restart, but in a new time namespace, so that the agent's machine seems to have
// just booted. Its tasks run on, so drain it first. It needs util-linux's unshare, Linux 6.1,
// and user namespaces for unprivileged users.
func (a *Agent) Reboot(ctx context.Context) error {
	unshare, err := exec.LookPath("unshare")
	if err != nil {
		return err
	}
	var uptime unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime); err != nil {
		return err
	}
	a.launcher = []string{unshare, "--map-current-user", "--time", fmt.Sprintf("--boottime=-%d", uptime.Sec)}
	return a.Restart(ctx)
}
