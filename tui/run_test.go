//go:build unix

package tui

import (
	"context"
	"io"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"
	"golang.org/x/term"

	"drover/cluster"
	"drover/monitor/monitortest"
)

// exploding is a source that panics once it is told to.
type exploding struct {
	*monitortest.Source
	now chan struct{}
}

func (e exploding) Next(context.Context, *cluster.Snapshot) (*cluster.Snapshot, error) {
	<-e.now
	panic("this test's own panic")
}

func TestPanicRestoresTheTerminal(t *testing.T) {
	far, near, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = far.Close() })
	before, _ := term.GetState(int(near.Fd()))
	opts := offline(t, nil)
	source := exploding{monitortest.NewSource(healthy(time.Now()).Snapshot()), make(chan struct{})}
	opts.Source, opts.In, opts.Out = source, near, near

	written := afterOpening(far, func() { close(source.now) })
	_, err = Run(t.Context(), opts)
	after, _ := term.GetState(int(near.Fd()))
	_ = near.Close()

	if err == nil || !strings.Contains(err.Error(), "crashed") {
		t.Errorf("Run returned %v", err)
	}
	if !reflect.DeepEqual(before, after) {
		t.Error("the terminal is still raw")
	}
	if out := <-written; !strings.Contains(out, ansi.ResetModeAltScreenSaveCursor) || !strings.Contains(out, ansi.ShowCursor) {
		t.Errorf("the screen was not left: %q", out)
	}
}

// afterOpening calls then once the dashboard has opened, and gives all that it wrote.
func afterOpening(far io.Reader, then func()) <-chan string {
	written := make(chan string)
	go func() {
		var out strings.Builder
		for !strings.Contains(out.String(), ansi.SetModeAltScreenSaveCursor) {
			if _, err := io.CopyN(&out, far, 1); err != nil {
				break
			}
		}
		then()
		rest, _ := io.ReadAll(far) // it ends with an error when the other side closes
		written <- string(rest)
	}()
	return written
}
