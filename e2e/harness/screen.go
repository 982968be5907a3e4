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
	*childProcess
}

// Open starts drover on a terminal of the given size.
func (d *Drover) Open(width, height int, args ...string) *Screen {
	d.tb.Helper()
	return d.OpenWithSetup(func(*vt.Emulator) {}, width, height, args...)
}

// OpenWithSetup is Open on a terminal that is first set up, say with a light background.
func (d *Drover) OpenWithSetup(setUp func(*vt.Emulator), width, height int, args ...string) *Screen {
	d.tb.Helper()
	cmd := d.command(args)
	terminal, err := NewTerminal(cmd, width, height)
	Must(d.tb, err)
	terminal.WithEmulator(setUp)
	d.tb.Cleanup(func() {
		terminal.HangUp()
		if _, report, hasRace := strings.Cut(terminal.RawOutput(), raceReportHeader); hasRace {
			d.tb.Errorf("a data race in drover:%s", ansi.Strip(report))
		}
	})
	s := &Screen{Terminal: terminal, childProcess: startChildProcess(d.tb, cmd)}
	terminal.StartIO()
	return s
}

// Fatalf fails the test and prints the screen.
func (s *Screen) Fatalf(format string, args ...any) {
	s.tb.Helper()
	state := "drover is running"
	if !s.IsRunning() {
		state = "drover has ended: " + s.cmd.ProcessState.String()
	}
	framed := "│" + strings.ReplaceAll(s.Text(), "\n", "\n│")
	s.tb.Fatalf("%s\n%s, and the screen shows:\n%s", fmt.Sprintf(format, args...), state, framed)
}

// AwaitThat waits until the screen's text meets a condition, and returns that text.
func (s *Screen) AwaitThat(what string, condition func(text string) bool) string {
	s.tb.Helper()
	var text string
	var isMet bool
	eventually(func() bool {
		// This is read before the text, so that the last output is not missed.
		hasEnded := !s.IsRunning() && isClosed(s.outputEnded)
		text = s.Text()
		isMet = condition(text)
		return isMet || hasEnded
	})
	if !isMet {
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
		for line := range strings.SplitSeq(text, "\n") {
			if containsAll(line, texts) {
				found = line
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

// AwaitCells waits for a text and returns the cells where it first appears, one for each column.
func (s *Screen) AwaitCells(text string) (cells []uv.Cell) {
	s.tb.Helper()
	s.AwaitThat(fmt.Sprintf("%q", text), func(string) bool {
		s.WithEmulator(func(e *vt.Emulator) { cells = findCells(e, text) })
		return cells != nil
	})
	return cells
}

func findCells(e *vt.Emulator, text string) []uv.Cell {
	for y, line := range strings.Split(e.String(), "\n") {
		before, _, found := strings.Cut(line, text)
		if !found {
			continue
		}
		firstColumn := ansi.StringWidth(before)
		var cells []uv.Cell
		for x := range ansi.StringWidth(text) {
			cells = append(cells, *e.CellAt(firstColumn+x, y))
		}
		return cells
	}
	return nil
}

// controlMask turns a letter into the byte that it sends with ctrl.
const controlMask = 0x1f

// keySequences holds what a terminal sends for each named key.
var keySequences = map[string]string{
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
		letter, hasCtrl := strings.CutPrefix(key, "ctrl+")
		switch {
		case keySequences[key] != "":
			s.Type(keySequences[key])
		case hasCtrl && len(letter) == 1:
			s.Send([]byte{letter[0] & controlMask})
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
	s.WithEmulator(func(e *vt.Emulator) { e.Resize(width, height) })
	Must(s.tb, setPTYSize(s.master, width, height))
}

// Wait waits for drover to exit, and returns its exit code, or -1 if a signal ended it.
func (s *Screen) Wait() int {
	s.tb.Helper()
	hasEnded := func() bool {
		// A stalled terminal never reads to the end of the output.
		return !s.IsRunning() && (isClosed(s.outputEnded) || s.isStalled())
	}
	if !eventually(hasEnded) {
		s.Fatalf("gave up waiting for drover to exit")
	}
	return s.cmd.ProcessState.ExitCode()
}
