package tui

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	uv "github.com/charmbracelet/ultraviolet"
	"golang.org/x/term"

	"drover/actions"
	"drover/clock"
	"drover/cluster"
	"drover/nomad"
)

var errDisconnected = errors.New("disconnected")

// terminalDefaults undoes what a program in the shell may have left on: styles,
// another character set, a scroll region, mouse reports and its own screen.
const terminalDefaults = "\x1b[m\x1b(B\x1b7\x1b[r\x1b8\x1b[?7h\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\x1b[?1047l"

// shellSession has the terminal while a shell is open. It is a tea.ExecCommand.
type shellSession struct {
	ctx      context.Context
	executor *actions.Executor
	shell    actions.Shell
	in       io.Reader
	out      io.Writer

	exitCode int
	err      error
}

func (s *shellSession) SetStdin(in io.Reader)   { s.in = in }
func (s *shellSession) SetStdout(out io.Writer) { s.out = out }
func (s *shellSession) SetStderr(io.Writer)     {}

// Run fails only if the terminal does. How the shell went is in exitCode and err.
func (s *shellSession) Run() error {
	if fd, ok := terminalFD(s.in); ok {
		before, err := term.MakeRaw(fd)
		if err != nil {
			return err
		}
		defer func() { _ = term.Restore(fd, before) }()
	}
	// A plain read would outlive the shell and swallow the dashboard's next key.
	keyboard, err := uv.NewCancelReader(s.in)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(s.ctx)
	typed := make(chan []byte, 256)
	sizes := make(chan nomad.TerminalSize)
	screen := &closableWriter{out: s.out}
	var relays sync.WaitGroup
	relays.Go(func() { cancel(relayKeys(ctx, keyboard, typed)) })
	relays.Go(func() { s.relaySizes(ctx, sizes) })

	a := s.shell.Alloc
	banner := fmt.Sprintf("Shell in task %s of %s on %s.", s.shell.Task, actions.Target(a.Subject()), a.NodeName)
	fmt.Fprintf(screen, "\r\n%s\r\n", cluster.Clean(banner))
	fmt.Fprint(screen, "Type exit to return to drover. If it hangs, type enter, ~ and a dot.\r\n")
	terminal := nomad.Terminal{In: &keyReader{ctx: ctx, typed: typed}, Out: screen, Sizes: sizes}
	s.exitCode, s.err = s.executor.Shell(ctx, s.shell, terminal)

	cancel(nil)
	screen.closeWith(terminalDefaults + "\r\n")
	if keyboard.Cancel() {
		relays.Wait()
	}
	return keyboard.Close()
}

func terminalFD(stream any) (fd int, isTerminal bool) {
	if file, ok := stream.(interface{ Fd() uintptr }); ok {
		fd = int(file.Fd())
		return fd, term.IsTerminal(fd)
	}
	return 0, false
}

// relaySizes polls, since Windows has no signal for a resize.
func (s *shellSession) relaySizes(ctx context.Context, sizes chan<- nomad.TerminalSize) {
	const pollInterval = 200 * time.Millisecond
	fd, isTerminal := terminalFD(s.out)
	if !isTerminal {
		return
	}
	var last nomad.TerminalSize
	for {
		width, height, err := term.GetSize(fd)
		size := nomad.TerminalSize{Width: width, Height: height}
		if err == nil && size != last {
			select {
			case sizes <- size:
				last = size
			case <-ctx.Done():
			}
		}
		if clock.Sleep(ctx, pollInterval) != nil {
			return
		}
	}
}

// relayKeys reads apart from the connection, so that ssh's way out of a hung
// one works: a tilde at the start of a line, then a dot.
func relayKeys(ctx context.Context, keyboard io.Reader, typed chan<- []byte) error {
	buf := make([]byte, 4096)
	atLineStart := true
	afterTilde := false // which began a line, and has not been sent
	for {
		n, err := keyboard.Read(buf)
		if err != nil {
			return errDisconnected
		}
		var keys []byte
		for _, c := range buf[:n] {
			switch {
			case afterTilde && c == '.':
				return errDisconnected
			case afterTilde && c != '~':
				keys = append(keys, '~', c)
			case !atLineStart || c != '~':
				keys = append(keys, c)
			}
			afterTilde = atLineStart && c == '~'
			atLineStart = c == '\r' || c == '\n'
		}
		select {
		case typed <- keys:
		case <-ctx.Done():
			return nil
		}
	}
}

// keyReader hands out what relayKeys has read.
type keyReader struct {
	ctx   context.Context
	typed <-chan []byte
	rest  []byte
}

func (r *keyReader) Read(p []byte) (int, error) {
	for len(r.rest) == 0 {
		select {
		case r.rest = <-r.typed:
		case <-r.ctx.Done():
			return 0, io.EOF
		}
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}

// A closableWriter keeps output that arrives late from landing on the dashboard.
type closableWriter struct {
	mu  sync.Mutex
	out io.Writer
}

func (w *closableWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.out.Write(p)
}

func (w *closableWriter) closeWith(finalOutput string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	_, _ = io.WriteString(w.out, finalOutput)
	w.out = io.Discard
}
