package views

import (
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"drover/theme"
)

// firstCharacter splits off what a reader sees as one character. Terminals
// disagree on the width of some, so it gives the larger.
func firstCharacter(s string) (char string, width int) {
	if s[0] < utf8.RuneSelf && (len(s) == 1 || s[1] < utf8.RuneSelf) {
		return s[:1], 1
	}
	char, width = ansi.FirstGraphemeCluster(s, ansi.GraphemeWidth)
	return char, max(width, ansi.StringWidthWc(char), ansi.StringWidth(char))
}

// Width is the number of cells that clean text takes.
func Width(s string) (width int) {
	for width+1 < len(s) && s[width]|s[width+1] < utf8.RuneSelf {
		width++
	}
	for s = s[width:]; s != ""; {
		char, w := firstCharacter(s)
		s, width = s[len(char):], width+w
	}
	return width
}

// Split parts the line after at most width cells.
func (l Line) Split(width int) (head, tail Line) {
	for i, s := range l {
		for at := 0; at < len(s.text); {
			char, w := firstCharacter(s.text[at:])
			if width -= w; width < 0 {
				return l.splitAt(i, at)
			}
			at += len(char)
		}
	}
	return l, nil
}

func (l Line) splitAt(i, at int) (head, tail Line) {
	if at == 0 {
		return l[:i:i], l[i:]
	}
	s := l[i]
	return append(l[:i:i], span{s.text[:at], s.style}), append(Line{{s.text[at:], s.style}}, l[i+1:]...)
}

func (l Line) splitBytes(n int) (head, tail Line) {
	for i, s := range l {
		if n < len(s.text) {
			return l.splitAt(i, n)
		}
		n -= len(s.text)
	}
	return l, nil
}

// Cut shortens a line to width, and shows that it did.
func (f Frame) Cut(l Line, width int) Line {
	if l.Width() <= width {
		return l
	}
	if width <= 0 {
		return nil
	}
	head, tail := l.Split(width - 1)
	return head.Add(tail[0].style, f.Theme.Ellipsis)
}

// CutMiddle shortens a name to width. Both ends stay: long names tend to share
// their start and differ in a group, an index or a launch time.
func (f Frame) CutMiddle(l Line, width int) Line {
	total := l.Width()
	if total <= width || width < 5 {
		return f.Cut(l, width)
	}
	head, rest := l.Split((width - 1) * 2 / 5)
	room := width - 1 - head.Width()
	_, tail := l.Split(total - room)
	for skip := 1; tail.Width() > room; skip++ {
		_, tail = l.Split(total - room + skip)
	}
	return Join(head.Add(rest[0].style&^theme.Match, f.Theme.Ellipsis), tail)
}

// Pad fills a line with spaces up to width.
func Pad(l Line, width int) Line { return Join(l, Spaces(width-l.Width())) }

// Fit cuts or pads a line to exactly width.
func (f Frame) Fit(l Line, width int) Line { return Pad(f.Cut(l, width), width) }

// Spread puts left and right at the two edges of the frame. Left gives way.
func (f Frame) Spread(left, right Line) Line {
	if len(right) == 0 {
		return f.Cut(left, f.Width)
	}
	room := f.Width - right.Width()
	return Join(Pad(f.Cut(left, room-2), room), right)
}

// Wrap breaks a line between words to fit the frame, and indents the lines
// after the first.
func (f Frame) Wrap(l Line, indent int) []Line {
	if indent > f.Width/2 {
		indent = 0
	}
	var out []Line
	for lead := 0; ; lead = indent {
		head, tail := l.Split(f.Width - lead)
		if len(tail) == 0 || len(head) == 0 {
			return append(out, Join(Spaces(lead), l))
		}
		text := head.String()
		if i := strings.LastIndexByte(text, ' '); tail[0].text[0] != ' ' && i > indent-lead {
			head, tail = l.splitBytes(i)
		}
		out = append(out, Join(Spaces(lead), head))
		for len(tail) > 0 && tail[0].text[0] == ' ' {
			_, tail = tail.splitBytes(1)
		}
		if l = tail; len(l) == 0 {
			return out
		}
	}
}

// Rule draws a horizontal line, with optional captions near its ends.
func (f Frame) Rule(left, right Line) Line {
	stroke := func(n int) Line { return Text(theme.Border, strings.Repeat(f.Theme.Rule, max(n, 0))) }
	if len(right) > 0 {
		right = Join(Spaces(1), right, Spaces(1), stroke(1))
	}
	if len(left) > 0 {
		left = Join(stroke(1), Spaces(1), f.Cut(left, f.Width-right.Width()-4), Spaces(1))
	}
	return Join(left, stroke(f.Width-left.Width()-right.Width()), right)
}

// Bar draws part out of whole. It is empty only at nothing and full only at all.
func (f Frame) Bar(style theme.Style, part, whole, width int) Line {
	full := 0
	switch {
	case part <= 0 || whole <= 0 || width <= 0:
	case part >= whole:
		full = width
	default:
		full = min(max(int(float64(part)/float64(whole)*float64(width)+0.5), 1), width-1)
	}
	return Text(style|theme.Gauge, strings.Repeat(f.Theme.BarFull, full)).
		Add(theme.Border|theme.Gauge, strings.Repeat(f.Theme.BarEmpty, max(width-full, 0)))
}

// Dotted joins the parts that are not empty with dots.
func (f Frame) Dotted(parts ...Line) Line {
	return Separate(Text(theme.Dim, " "+f.Theme.Dot+" "), parts...)
}

// Indent moves lines n cells to the right.
func Indent(n int, lines []Line) []Line {
	out := make([]Line, len(lines))
	for i, l := range lines {
		out[i] = Join(Spaces(n), l)
	}
	return out
}

// Fill cuts or pads lines to exactly height.
func Fill(lines []Line, height int) []Line {
	out := make([]Line, max(height, 0))
	copy(out, lines)
	return out
}

// Empty says, in place of a list, why there is nothing in it.
func (f Frame) Empty(why string) []Line {
	return append([]Line{nil}, Indent(2, f.Sized(f.Width-4, 0).Wrap(Text(theme.Dim, why), 0))...)
}
