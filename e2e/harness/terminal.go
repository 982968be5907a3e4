package harness

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
)

// Terminal is a pseudo-terminal with an emulator on its far side. Tests use it
// through Screen. The benchmark uses it directly.
type Terminal struct {
	master, slave *os.File
	rawOutput     lockedBuffer
	input         chan []byte
	// outputEnded is closed once the program's last output has been read.
	outputEnded chan struct{}
	changed     chan struct{}
	hungUp      chan struct{}
	hangUpOnce  sync.Once
	// stallEnded is set during a stall, and closed at its end.
	stallEnded atomic.Pointer[chan struct{}]

	mu        sync.Mutex
	emulator  *vt.Emulator
	title     string
	bellCount int
}

const (
	readBufferSize = 64 << 10
	inputQueueSize = 1024
)

// NewTerminal opens a terminal and makes it cmd's own. Call StartIO once cmd has started.
func NewTerminal(cmd *exec.Cmd, width, height int) (*Terminal, error) {
	master, slave, err := openPTY(width, height)
	if err != nil {
		return nil, err
	}
	cmd.Stdin = slave
	cmd.Stdout = slave
	cmd.Stderr = slave
	setControllingTerminal(cmd)
	t := &Terminal{
		master:      master,
		slave:       slave,
		emulator:    vt.NewEmulator(width, height),
		input:       make(chan []byte, inputQueueSize),
		outputEnded: make(chan struct{}),
		changed:     make(chan struct{}, 1),
		hungUp:      make(chan struct{}),
	}
	// The emulator calls these during a write, so t.mu is held.
	t.emulator.SetCallbacks(vt.Callbacks{
		Bell:  func() { t.bellCount++ },
		Title: func(title string) { t.title = unescapeTitle(title) },
	})
	return t, nil
}

// StartIO begins to read what the program writes, and to send it input.
func (t *Terminal) StartIO() {
	_ = t.slave.Close()
	go t.readOutput()
	go t.forwardEmulatorReplies()
	go t.writeInput()
}

func (t *Terminal) readOutput() {
	defer close(t.outputEnded)
	var escaper titleEscaper
	buf := make([]byte, readBufferSize)
	for {
		n, err := t.master.Read(buf)
		output := buf[:n]
		t.awaitEndOfStall()
		_, _ = t.rawOutput.Write(output)
		escaper.escape(output)
		t.mu.Lock()
		_, _ = t.emulator.Write(output)
		t.mu.Unlock()
		select {
		case t.changed <- struct{}{}:
		default:
		}
		if err != nil {
			return
		}
	}
}

func (t *Terminal) isStalled() bool { return t.stallEnded.Load() != nil }

func (t *Terminal) awaitEndOfStall() {
	if stallEnded := t.stallEnded.Load(); stallEnded != nil {
		select {
		case <-*stallEnded:
		case <-t.hungUp:
		}
	}
}

// forwardEmulatorReplies sends the program the emulator's answers to its queries.
// Unread, they would block the emulator.
func (t *Terminal) forwardEmulatorReplies() {
	buf := make([]byte, readBufferSize)
	for {
		n, err := t.emulator.Read(buf)
		if err != nil {
			return
		}
		t.Send(bytes.Clone(buf[:n]))
	}
}

func (t *Terminal) writeInput() {
	for {
		select {
		case data := <-t.input:
			_, _ = t.master.Write(data)
		case <-t.hungUp:
			return
		}
	}
}

// Send queues bytes for the program to read.
func (t *Terminal) Send(data []byte) {
	select {
	case t.input <- data:
	case <-t.hungUp:
	}
}

// Type sends text as if it were typed, all at once.
func (t *Terminal) Type(text string) { t.Send([]byte(text)) }

// Paste sends text as a paste, which is bracketed if the program asked for that.
func (t *Terminal) Paste(text string) {
	raw := t.RawOutput()
	enabledAt := strings.LastIndex(raw, ansi.SetModeBracketedPaste)
	disabledAt := strings.LastIndex(raw, ansi.ResetModeBracketedPaste)
	if enabledAt > disabledAt {
		text = ansi.BracketedPasteStart + text + ansi.BracketedPasteEnd
	}
	t.Type(text)
}

// Changed receives after the program has written something.
func (t *Terminal) Changed() <-chan struct{} { return t.changed }

// WithEmulator calls use with the emulator, for what has no method here, such as
// setting a light background or reading the cursor.
func (t *Terminal) WithEmulator(use func(*vt.Emulator)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	use(t.emulator)
}

// Text is what the screen shows, without styles or trailing spaces.
func (t *Terminal) Text() (text string) {
	t.WithEmulator(func(e *vt.Emulator) { text = e.String() })
	return text
}

// StyledText is what the screen shows, with its styles as escape sequences.
func (t *Terminal) StyledText() (text string) {
	t.WithEmulator(func(e *vt.Emulator) { text = e.Render() })
	return text
}

// Cell is the character and style at a column and a row, counted from 0.
func (t *Terminal) Cell(x, y int) (cell uv.Cell) {
	t.WithEmulator(func(e *vt.Emulator) {
		if at := e.CellAt(x, y); at != nil {
			cell = *at
		}
	})
	return cell
}

// IsOnAltScreen reports whether the program is on the alternate screen.
func (t *Terminal) IsOnAltScreen() (on bool) {
	t.WithEmulator(func(e *vt.Emulator) { on = e.IsAltScreen() })
	return on
}

// Title is the terminal's title.
func (t *Terminal) Title() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.title
}

// BellCount counts how often the bell has rung.
func (t *Terminal) BellCount() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.bellCount
}

// RawOutput is every byte that the program has written.
func (t *Terminal) RawOutput() string { return t.rawOutput.String() }

// BytesWritten counts the bytes that the program has written.
func (t *Terminal) BytesWritten() int { return t.rawOutput.Len() }

// StopReading stalls the terminal, as a dead SSH link does. The program's
// writes block once the kernel's buffer is full. Keys still reach it.
func (t *Terminal) StopReading() { t.stallEnded.CompareAndSwap(nil, new(make(chan struct{}))) }

// ResumeReading ends a stall.
func (t *Terminal) ResumeReading() {
	if stallEnded := t.stallEnded.Swap(nil); stallEnded != nil {
		close(*stallEnded)
	}
}

// HangUp closes the terminal, so that the kernel sends the program SIGHUP.
func (t *Terminal) HangUp() {
	t.hangUpOnce.Do(func() {
		close(t.hungUp)
		_ = t.master.Close()
		_ = t.slave.Close()
		// The emulator's own Close races with its Read.
		if pipe, ok := t.emulator.InputPipe().(io.Closer); ok {
			_ = pipe.Close()
		}
	})
}
