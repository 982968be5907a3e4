package views

import (
	"slices"
	"strings"

	"drover/cluster"
	"drover/theme"
)

// span is a piece of clean text in one style.
type span struct {
	text  string
	style theme.Style
}

// slice returns the bytes [start:end] of the span.
func (s span) slice(start, end int) span { return span{text: s.text[start:end], style: s.style} }

// Line is one line of styled text. Nil is an empty line. Its exported methods
// return new lines and leave the old one as it was.
type Line []span

// Text makes a line from raw text.
func Text(style theme.Style, text string) Line { return Line(nil).Add(style, text) }

// Plain makes a line from raw text, in no style.
func Plain(text string) Line { return Text(theme.Plain, text) }

// dimmed makes a line from raw text, in the Dim tone.
func dimmed(text string) Line { return Text(theme.Dim, text) }

// Spaces makes a blank line n cells wide.
func Spaces(n int) Line { return appendSpaces(nil, n) }

// appendSpaces appends n spaces. Like append, it may reuse the line's memory.
func appendSpaces(l Line, n int) Line {
	if n <= 0 {
		return l
	}
	return append(l, span{text: strings.Repeat(" ", n)})
}

// Add appends raw text.
func (l Line) Add(style theme.Style, text string) Line {
	if text == "" {
		return l
	}
	return append(slices.Clip(l), span{text: cluster.Clean(text), style: style})
}

// Join puts lines end to end.
func Join(parts ...Line) Line { return slices.Concat(parts...) }

// JoinNonEmpty puts the parts that are not empty end to end, with sep between.
func JoinNonEmpty(sep Line, parts ...Line) Line {
	var out Line
	for _, part := range parts {
		if len(out) > 0 && len(part) > 0 {
			out = append(out, sep...)
		}
		out = append(out, part...)
	}
	return out
}

// String returns the text without its styles.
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

// WithEmphasis adds an emphasis to the whole line.
func (l Line) WithEmphasis(emphasis theme.Style) Line {
	out := slices.Clone(l)
	for i := range out {
		out[i].style |= emphasis
	}
	return out
}

// WithTone gives the whole line one tone, and keeps its emphases.
func (l Line) WithTone(tone theme.Style) Line {
	out := slices.Clone(l)
	for i := range out {
		out[i].style = out[i].style.WithTone(tone)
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
	spanOffset := 0
	for _, s := range l {
		// Split the span into pieces wherever a match starts or ends.
		pieceStart := 0
		pieceStyle := s.style
		for i := 0; i < len(s.text); {
			style := s.style
			if _, isMatch := slices.BinarySearch(offsets, spanOffset+i); isMatch {
				style |= theme.Match
			}
			if style != pieceStyle && i > pieceStart {
				out = append(out, span{text: s.text[pieceStart:i], style: pieceStyle})
				pieceStart = i
			}
			pieceStyle = style
			char, _ := firstGrapheme(s.text[i:])
			i += len(char)
		}
		out = append(out, span{text: s.text[pieceStart:], style: pieceStyle})
		spanOffset += len(s.text)
	}
	return out
}

// HasMatch reports whether any of the line is highlighted as a match.
func (l Line) HasMatch() bool {
	return slices.ContainsFunc(l, func(s span) bool { return s.style.Has(theme.Match) })
}
