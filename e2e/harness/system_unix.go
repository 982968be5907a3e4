//go:build unix

package harness

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// setOwnSession detaches cmd from the terminal that runs the tests.
func setOwnSession(cmd *exec.Cmd) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setsid = true
}

// setControllingTerminal makes cmd's standard input its controlling terminal.
func setControllingTerminal(cmd *exec.Cmd) {
	setOwnSession(cmd)
	cmd.SysProcAttr.Setctty = true
}

// openPTY returns a master that does not block. Otherwise a pending read would
// keep it open after Close, and there would be no hang-up.
func openPTY(width, height int) (master, slave *os.File, err error) {
	blocking, slave, err := pty.Open()
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = blocking.Close() }()
	fd, err := unix.FcntlInt(blocking.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, nil, errors.Join(err, slave.Close())
	}
	err = unix.SetNonblock(fd, true)
	master = os.NewFile(uintptr(fd), "pty")
	return master, slave, errors.Join(err, setPTYSize(master, width, height))
}

func setPTYSize(master *os.File, width, height int) error {
	conn, err := master.SyscallConn()
	if err != nil {
		return err
	}
	var ioctlErr error
	err = conn.Control(func(fd uintptr) {
		size := &unix.Winsize{Col: uint16(width), Row: uint16(height)}
		ioctlErr = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, size)
	})
	return errors.Join(err, ioctlErr)
}

// RefusingAddr returns the URL of a loopback port that refuses connections. The
// port is bound without listening, so that nothing else takes it during the test.
func RefusingAddr(tb testing.TB) string {
	tb.Helper()
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
	Must(tb, err)
	unix.CloseOnExec(fd)
	tb.Cleanup(func() { _ = unix.Close(fd) })
	Must(tb, unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	bound, err := unix.Getsockname(fd)
	Must(tb, err)
	addr, _ := bound.(*unix.SockaddrInet4)
	return "http://127.0.0.1:" + strconv.Itoa(addr.Port)
}
