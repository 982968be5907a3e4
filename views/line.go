// Package views draws drover's screens: stateless functions from data and a
// size to lines of styled text.
//
// Text enters a Line only through Text and Add, which clean it, and leaves only
// through Frame.Render, which cuts it to size. So no view can overflow the
// screen or pass on an escape sequence.
package views

import (
	"slices"
	"strings"
	"time"

	"drover/cluster"
	"drover/human"
	"drover/theme"
)

// Frame is what every view is drawn with.
type Frame struct {
	Theme         *theme.Theme
	Snap          *cluster.Snapshot
	Now           time.Time // on the servers' clock
	Width, Height int
}

// Sized is the frame at another size.
func (f Frame) Sized(width, height int) Frame {
	f.Width, f.Height = max(width, 0), max(height, 0)
	return f
}

// Age is the time since t, or nothing if t is unknown.
func (f Frame) Age(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return human.Duration(f.Now.Sub(t))
}

// roughAge is Age in one unit, for a column that should hold still.
func (f Frame) roughAge(t time.Time) Line {
	age := f.Age(t)
	return dimmed(age[:strings.IndexAny(age, "smhd")+1])
}

// Render paints lines, cut to the frame's size.
func (f Frame) Render(lines []Line) string {
	var out strings.Builder
	out.Grow(2 * f.Width * min(len(lines), f.Height))
	for i, line := range lines[:min(len(lines), f.Height)] {
		if i > 0 {
			out.WriteByte('\n')
		}
		for _, s := range f.Cut(line, f.Width) {
			f.Theme.Paint(&out, s.text, s.style)
		}
	}
	return out.String()
}

type span struct {
	text  string
	style theme.Style
}

// Line is one line of styled text. Nil is an empty line. Its methods return new
// lines and leave the old one as it was.
type Line []span

// Text makes a line from raw text.
func Text(style theme.Style, text string) Line { return Line(nil).Add(style, text) }

// Plain makes a line from raw text, in no style.
func Plain(text string) Line { return Text(theme.Plain, text) }

// Spaces makes a blank line n cells wide.
func Spaces(n int) Line { return Line(nil).pad(n) }

// pad appends spaces, in place.
func (l Line) pad(n int) Line {
	if n <= 0 {
		return l
	}
	return append(l, span{strings.Repeat(" ", n), theme.Plain})
}

// Add appends raw text.
func (l Line) Add(style theme.Style, text string) Line {
	if text == "" {
		return l
	}
	return append(slices.Clip(l), span{cluster.Clean(text), style})
}

// Join puts lines end to end.
func Join(parts ...Line) Line { return slices.Concat(parts...) }

// Separate puts the parts that are not empty end to end, with sep between.
func Separate(sep Line, parts ...Line) Line {
	var out Line
	for _, part := range parts {
		if len(out) > 0 && len(part) > 0 {
			out = append(out, sep...)
		}
		out = append(out, part...)
	}
	return out
}

// String is the text without its styles.
func (l Line) String() string {
	if len(l) == 1 {
		return l[0].text
	}
	var out strings.Builder
	for _, s := range l {
		out.WriteString(s.text)
	}
	return out.String()
}

// Width is the number of cells that the line takes.
func (l Line) Width() (width int) {
	for _, s := range l {
		width += Width(s.text)
	}
	return width
}

// With adds an emphasis to the whole line.
func (l Line) With(emphasis theme.Style) Line {
	out := slices.Clone(l)
	for i := range out {
		out[i].style |= emphasis
	}
	return out
}

// Toned gives the whole line one tone, and keeps its emphases.
func (l Line) Toned(tone theme.Style) Line {
	out := slices.Clone(l)
	for i, s := range out {
		out[i].style = s.style - s.style.Tone() + tone
	}
	return out
}

// Highlight marks as matches the characters that start at the given byte
// offsets of l.String().
func (l Line) Highlight(offsets []int) Line {
	if len(offsets) == 0 {
		return l
	}
	offsets = slices.Sorted(slices.Values(offsets))
	var out Line
	at := 0
	for _, s := range l {
		start, style := 0, s.style
		for i := 0; i < len(s.text); {
			char, _ := firstCharacter(s.text[i:])
			now := s.style
			if _, hit := slices.BinarySearch(offsets, at+i); hit {
				now |= theme.Match
			}
			if now != style && i > start {
				out, start = append(out, span{s.text[start:i], style}), i
			}
			style, i = now, i+len(char)
		}
		out = append(out, span{s.text[start:], style})
		at += len(s.text)
	}
	return out
}
