package views

import (
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"drover/theme"
)

// firstGrapheme returns what a reader sees as the first character. Terminals
// disagree on the width of some, so it gives the largest.
func firstGrapheme(s string) (char string, width int) {
	// An ASCII byte is a whole character unless a combining mark follows it.
	if s[0] < utf8.RuneSelf && (len(s) == 1 || s[1] < utf8.RuneSelf) {
		return s[:1], 1
	}
	if startsWithDrawingCharacter(s) {
		rest := s[drawingCharacterLen:]
		if rest == "" || rest[0] < utf8.RuneSelf || startsWithDrawingCharacter(rest) {
			return s[:drawingCharacterLen], 1
		}
	}
	char, width = ansi.FirstGraphemeCluster(s, ansi.GraphemeWidth)
	return char, max(width, ansi.StringWidthWc(char), ansi.StringWidth(char))
}

const drawingCharacterLen = len("─")

// startsWithDrawingCharacter finds the lines and blocks that borders and bars are made of,
// from U+2500 to U+259F. A screen of panels has thousands.
func startsWithDrawingCharacter(s string) bool {
	r, _ := utf8.DecodeRuneInString(s)
	return r >= '─' && r <= '▟'
}

// Width returns the number of cells that clean text takes.
func Width(s string) int {
	asciiLen := 0
	for asciiLen+1 < len(s) && s[asciiLen]|s[asciiLen+1] < utf8.RuneSelf {
		asciiLen++
	}
	width := asciiLen
	for rest := s[asciiLen:]; rest != ""; {
		char, charWidth := firstGrapheme(rest)
		width += charWidth
		rest = rest[len(char):]
	}
	return width
}

// Width returns the number of cells that the line takes.
func (l Line) Width() int {
	width := 0
	for _, s := range l {
		width += Width(s.text)
	}
	return width
}

// SplitAtWidth splits the line after at most width cells.
func (l Line) SplitAtWidth(width int) (head, tail Line) {
	used := 0
	for i, s := range l {
		for offset := 0; offset < len(s.text); {
			char, charWidth := firstGrapheme(s.text[offset:])
			used += charWidth
			if used > width {
				return l.splitInSpan(i, offset)
			}
			offset += len(char)
		}
	}
	return l, nil
}

// splitAtByte splits the line at a byte offset of l.String().
func (l Line) splitAtByte(offset int) (head, tail Line) {
	for i, s := range l {
		if offset < len(s.text) {
			return l.splitInSpan(i, offset)
		}
		offset -= len(s.text)
	}
	return l, nil
}

// splitInSpan splits the line at a byte offset of its i-th span.
func (l Line) splitInSpan(i, offset int) (head, tail Line) {
	if offset == 0 {
		return l[:i:i], l[i:]
	}
	s := l[i]
	before := s.slice(0, offset)
	after := s.slice(offset, len(s.text))
	return append(l[:i:i], before), append(Line{after}, l[i+1:]...)
}

// Truncate shortens a line to width, with an ellipsis at its end.
func (f Frame) Truncate(l Line, width int) Line {
	if l.Width() <= width {
		return l
	}
	if width <= 0 {
		return nil
	}
	head, tail := l.SplitAtWidth(width - 1)
	return head.Add(tail[0].style, f.Theme.Ellipsis)
}

// TruncateMiddle shortens a name to width, with an ellipsis inside it. Long names tend
// to share their start and differ in a group, an index or a launch time.
func (f Frame) TruncateMiddle(l Line, width int) Line {
	const minWidth = 5 // for something to remain on both sides
	total := l.Width()
	if total <= width || width < minWidth {
		return f.Truncate(l, width)
	}
	textWidth := width - 1
	head, rest := l.SplitAtWidth(textWidth * 2 / 5)
	tailWidth := textWidth - head.Width()
	_, tail := l.SplitAtWidth(total - tailWidth)
	// A wide character across the split makes the tail too wide.
	for extra := 1; tail.Width() > tailWidth; extra++ {
		_, tail = l.SplitAtWidth(total - tailWidth + extra)
	}
	return Join(head.Add(rest[0].style&^theme.Match, f.Theme.Ellipsis), tail)
}

// PadRight adds spaces to the end of a line, up to width.
func PadRight(l Line, width int) Line { return Join(l, Spaces(width-l.Width())) }

// exactWidth truncates or pads a line to width.
func (f Frame) exactWidth(l Line, width int) Line { return PadRight(f.Truncate(l, width), width) }
