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
	raw           lockedBuffer
	input         chan []byte
	drained       chan struct{}
	changed       chan struct{}
	hungUp        chan struct{}
	hangUp        sync.Once
	stalled       atomic.Pointer[chan struct{}]

	mu       sync.Mutex
	emulator *vt.Emulator
	title    string
	bells    int
}

// NewTerminal opens a terminal and makes it cmd's own. Call Started once cmd has started.
func NewTerminal(cmd *exec.Cmd, width, height int) (*Terminal, error) {
	master, slave, err := openPTY(width, height)
	if err != nil {
		return nil, err
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = slave, slave, slave
	ownSession(cmd, true)
	t := &Terminal{
		master: master, slave: slave, emulator: vt.NewEmulator(width, height), input: make(chan []byte, 1024),
		drained: make(chan struct{}), changed: make(chan struct{}, 1), hungUp: make(chan struct{}),
	}
	t.emulator.SetCallbacks(vt.Callbacks{
		Bell:  func() { t.bells++ },
		Title: func(title string) { t.title = strings.ReplaceAll(title, "\xff", "\x9c") },
	})
	return t, nil
}

// Started begins to read what the program writes.
func (t *Terminal) Started() {
	_ = t.slave.Close()
	go t.readOutput()
	go t.readReplies()
	go t.writeInput()
}

func (t *Terminal) readOutput() {
	defer close(t.drained)
	var guard titleGuard
	for buf := make([]byte, 64<<10); ; {
		n, err := t.master.Read(buf)
		if resume := t.stalled.Load(); resume != nil {
			select {
			case <-*resume:
			case <-t.hungUp:
			}
		}
		_, _ = t.raw.Write(buf[:n])
		guard.mask(buf[:n])
		t.mu.Lock()
		_, _ = t.emulator.Write(buf[:n])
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

// titleGuard hides the byte 0x9c in a title from the emulator, which takes it
// for the title's end even in the middle of a character such as ✖.
type titleGuard struct {
	last   byte
	inside bool
}

func (g *titleGuard) mask(data []byte) {
	for i, b := range data {
		switch {
		case g.last == ansi.ESC:
			g.inside = b == ']'
		case b == ansi.BEL:
			g.inside = false
		case b == ansi.ST && g.inside:
			data[i] = 0xff
		}
		g.last = b
	}
}

// readReplies passes on the emulator's answers to queries. Unread, they would block it.
func (t *Terminal) readReplies() {
	for buf := make([]byte, 64<<10); ; {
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
	raw := t.Raw()
	if strings.LastIndex(raw, "\x1b[?2004h") > strings.LastIndex(raw, "\x1b[?2004l") {
		text = "\x1b[200~" + text + "\x1b[201~"
	}
	t.Type(text)
}

// Changed receives after the program has written something.
func (t *Terminal) Changed() <-chan struct{} { return t.changed }

// Emulate calls use with the emulator, for what has no method here, such as
// setting a light background or reading the cursor.
func (t *Terminal) Emulate(use func(*vt.Emulator)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	use(t.emulator)
}

// Text is what the screen shows, without styles or trailing spaces.
func (t *Terminal) Text() (text string) {
	t.Emulate(func(e *vt.Emulator) { text = e.String() })
	return text
}

// Styled is what the screen shows, with its styles as escape sequences.
func (t *Terminal) Styled() (text string) {
	t.Emulate(func(e *vt.Emulator) { text = e.Render() })
	return text
}

// Cell is the character and style at a column and a row, counted from 0.
func (t *Terminal) Cell(x, y int) (cell uv.Cell) {
	t.Emulate(func(e *vt.Emulator) {
		if at := e.CellAt(x, y); at != nil {
			cell = *at
		}
	})
	return cell
}

// AltScreen reports whether the program is on the alternate screen.
func (t *Terminal) AltScreen() (on bool) {
	t.Emulate(func(e *vt.Emulator) { on = e.IsAltScreen() })
	return on
}

// Title is the terminal's title.
func (t *Terminal) Title() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.title
}

// Bells counts how often the bell has rung.
func (t *Terminal) Bells() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.bells
}

// Raw is every byte that the program has written.
func (t *Terminal) Raw() string { return t.raw.String() }

// BytesWritten counts the bytes that the program has written.
func (t *Terminal) BytesWritten() int { return t.raw.Len() }

// StopReading stalls the terminal, as a dead SSH link does. The program's
// writes block once the kernel's buffer is full. Keys still reach it.
func (t *Terminal) StopReading() { t.stalled.CompareAndSwap(nil, new(make(chan struct{}))) }

// ResumeReading ends a stall.
func (t *Terminal) ResumeReading() {
	if resume := t.stalled.Swap(nil); resume != nil {
		close(*resume)
	}
}

// HangUp closes the terminal, so that the kernel sends the program SIGHUP.
func (t *Terminal) HangUp() {
	t.hangUp.Do(func() {
		close(t.hungUp)
		_ = t.master.Close()
		_ = t.slave.Close()
		// The emulator's own Close races with its Read.
		if pipe, ok := t.emulator.InputPipe().(io.Closer); ok {
			_ = pipe.Close()
		}
	})
}
