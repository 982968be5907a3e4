//go:build unix

package tui

import (
	"io"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"
	"golang.org/x/term"

	"drover/crash"
)

// The test runs itself again as the program that crashes, which it does when
// its third file descriptor closes.
func TestPanicOutsideTheDashboardRestoresTheTerminal(t *testing.T) {
	if os.Getenv("DROVER_TEST_CRASH") != "" {
		go func() {
			defer crash.Guard()
			_, _ = io.Copy(io.Discard, os.NewFile(3, "fuse"))
			panic("the mirror broke")
		}()
		opts := offline(t, healthy(time.Now()).Snapshot())
		opts.In, opts.Out = os.Stdin, os.Stdout
		_, _ = Run(t.Context(), opts)
		return
	}

	far, near, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = far.Close() }()
	fuse, light, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	before, _ := term.GetState(int(near.Fd()))
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), "DROVER_TEST_CRASH=1")
	child.Stdin, child.Stdout, child.Stderr, child.ExtraFiles = near, near, near, []*os.File{fuse}
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	written := afterOpening(far, func() { _ = light.Close() })
	err = child.Wait()
	after, _ := term.GetState(int(near.Fd()))
	_, _ = near.Close(), fuse.Close()

	_, afterLeaving, _ := strings.Cut(<-written, ansi.ResetModeAltScreenSaveCursor)
	if err == nil || !reflect.DeepEqual(before, after) || !strings.Contains(afterLeaving, "panic: the mirror broke") {
		t.Errorf("exit %v, raw %t, and on the ordinary screen: %q", err, !reflect.DeepEqual(before, after), afterLeaving)
	}
}
