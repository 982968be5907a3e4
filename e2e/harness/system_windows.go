package harness

import (
	"errors"
	"os"
	"os/exec"
	"testing"
)

var errNeedsUnix = errors.New("the scenario tests need Linux or macOS")

func setOwnSession(*exec.Cmd) {}

func setControllingTerminal(*exec.Cmd) {}

func openPTY(int, int) (master, slave *os.File, err error) { return nil, nil, errNeedsUnix }

func setPTYSize(*os.File, int, int) error { return errNeedsUnix }

// RefusingAddr fails the test on Windows.
func RefusingAddr(tb testing.TB) string {
	tb.Helper()
	tb.Fatal(errNeedsUnix)
	return ""
}
