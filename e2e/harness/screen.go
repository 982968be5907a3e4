package harness

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
)

// Screen is drover running on a pseudo-terminal. A wait that fails prints the screen.
type Screen struct {
	*Terminal
	*child
}

// Open starts drover on a terminal of the given size.
func (d *Drover) Open(width, height int, args ...string) *Screen {
	d.tb.Helper()
	return d.OpenOn(func(*vt.Emulator) {}, width, height, args...)
}

// OpenOn is Open on a terminal that is first set up, say with a light background.
func (d *Drover) OpenOn(setUp func(*vt.Emulator), width, height int, args ...string) *Screen {
	d.tb.Helper()
	cmd := d.command(args)
	terminal, err := NewTerminal(cmd, width, height)
	Must(d.tb, err)
	terminal.Emulate(setUp)
	d.tb.Cleanup(func() {
		terminal.HangUp()
		if _, report, raced := strings.Cut(terminal.Raw(), raceReport); raced {
			d.tb.Errorf("a data race in drover:%s", ansi.Strip(report))
		}
	})
	s := &Screen{Terminal: terminal, child: startChild(d.tb, cmd)}
	terminal.Started()
	return s
}

// Fatalf fails the test and prints the screen.
func (s *Screen) Fatalf(format string, args ...any) {
	s.tb.Helper()
	state := "drover is running"
	if !s.Running() {
		state = "drover has ended: " + s.cmd.ProcessState.String()
	}
	s.tb.Fatalf("%s\n%s, and the screen shows:\n│%s", fmt.Sprintf(format, args...), state, strings.ReplaceAll(s.Text(), "\n", "\n│"))
}

// AwaitThat waits until the screen's text meets a condition, and returns that text.
func (s *Screen) AwaitThat(what string, holds func(text string) bool) string {
	s.tb.Helper()
	var text string
	var met bool
	eventually(func() bool {
		over := !s.Running() && closed(s.drained)
		text = s.Text()
		met = holds(text)
		return met || over
	})
	if !met {
		s.Fatalf("gave up waiting for %s", what)
	}
	return text
}

// Await waits until the screen shows all the texts at once.
func (s *Screen) Await(texts ...string) {
	s.tb.Helper()
	s.AwaitThat(fmt.Sprintf("%q", texts), func(text string) bool { return containsAll(text, texts) })
}

// AwaitGone waits until the screen shows none of the texts. A blank screen does
// too, so first await what should be there.
func (s *Screen) AwaitGone(texts ...string) {
	s.tb.Helper()
	s.AwaitThat(fmt.Sprintf("%q to go", texts), func(text string) bool { return !containsAny(text, texts) })
}

// AwaitLine waits until one line shows all the texts, and returns it.
func (s *Screen) AwaitLine(texts ...string) (found string) {
	s.tb.Helper()
	s.AwaitThat(fmt.Sprintf("a line with %q", texts), func(text string) bool {
		for found = range strings.SplitSeq(text, "\n") {
			if containsAll(found, texts) {
				return true
			}
		}
		return false
	})
	return found
}

// AwaitMatch waits until a regular expression matches, and returns the match and its groups.
func (s *Screen) AwaitMatch(pattern string) []string {
	s.tb.Helper()
	re := regexp.MustCompile(pattern)
	return re.FindStringSubmatch(s.AwaitThat("a match of "+pattern, re.MatchString))
}

// Cells waits for a text and returns the cells where it first appears, one for each column.
func (s *Screen) Cells(text string) (cells []uv.Cell) {
	s.tb.Helper()
	s.AwaitThat(fmt.Sprintf("%q", text), func(string) bool {
		s.Emulate(func(e *vt.Emulator) {
			for y, line := range strings.Split(e.String(), "\n") {
				if before, _, found := strings.Cut(line, text); found {
					for x := range ansi.StringWidth(text) {
						cells = append(cells, *e.CellAt(ansi.StringWidth(before)+x, y))
					}
					return
				}
			}
		})
		return cells != nil
	})
	return cells
}

var keyBytes = map[string]string{
	"enter": "\r", "tab": "\t", "shift+tab": "\x1b[Z", "space": " ", "backspace": "\x7f", "delete": "\x1b[3~",
	"up": "\x1b[A", "down": "\x1b[B", "right": "\x1b[C", "left": "\x1b[D",
	"home": "\x1b[H", "end": "\x1b[F", "pgup": "\x1b[5~", "pgdown": "\x1b[6~",
	// A bare escape byte and the next key would read as one key with alt, depending on timing.
	"esc": "\x1b[27u",
}

// Press sends keys: single characters, "ctrl+c" and the like, or one of enter, esc,
// tab, shift+tab, space, backspace, delete, up, down, left, right, home, end, pgup, pgdown.
func (s *Screen) Press(keys ...string) {
	s.tb.Helper()
	for _, key := range keys {
		letter, control := strings.CutPrefix(key, "ctrl+")
		switch {
		case keyBytes[key] != "":
			s.Type(keyBytes[key])
		case control && len(letter) == 1:
			s.Send([]byte{letter[0] & 0x1f})
		case utf8.RuneCountInString(key) == 1:
			s.Type(key)
		default:
			s.tb.Fatalf("no key is called %q; use Type for text", key)
		}
	}
}

// Resize changes the terminal's size.
func (s *Screen) Resize(width, height int) {
	s.tb.Helper()
	s.Emulate(func(e *vt.Emulator) { e.Resize(width, height) })
	Must(s.tb, setSize(s.master, width, height))
}

// Wait waits for drover to exit, and returns its exit code, or -1 if a signal ended it.
func (s *Screen) Wait() int {
	s.tb.Helper()
	if !eventually(func() bool { return !s.Running() && (closed(s.drained) || s.stalled.Load() != nil) }) {
		s.Fatalf("gave up waiting for drover to exit")
	}
	return s.cmd.ProcessState.ExitCode()
}
