package views

import (
	"drover/search"
	"drover/theme"
)

// Passage is one line of a text that scrolls. Its lead stays in place when the
// body moves sideways, and a wrapped body hangs beside it.
type Passage struct{ Lead, Body Line }

// Passages makes a text of lines.
func Passages(lines []Line) []Passage {
	text := make([]Passage, len(lines))
	for i, line := range lines {
		text[i].Body = line
	}
	return text
}

// TextLayout is how a text is laid out in a frame.
type TextLayout struct {
	Wrap bool
	Left int // cells scrolled out of view, unless wrapped
	// Marks are the searches whose matches stand out.
	Marks []search.Words
}

// Rows draws a passage, with a cursor if it is the current match.
func (f Frame) Rows(p Passage, layout TextLayout, current bool) []Line {
	for _, words := range layout.Marks {
		if !words.Empty() {
			p = Passage{p.Lead.Highlight(words.Highlight(p.Lead.String())), p.Body.Highlight(words.Highlight(p.Body.String()))}
		}
	}
	lead := Join(Spaces(1), p.Lead)
	if current {
		lead = Join(Text(theme.Accent, f.Theme.Cursor), p.Lead)
	}
	if !layout.Wrap {
		if hidden, rest := p.Body.Split(layout.Left + 1); layout.Left > 0 && len(hidden) > 0 {
			p.Body = Join(Text(theme.Dim, f.Theme.Ellipsis), rest)
		}
		return []Line{f.Cut(Join(lead, p.Body), f.Width)}
	}
	rows := f.Sized(f.Width-lead.Width(), 0).Wrap(p.Body, 0)
	hang := Spaces(lead.Width())
	for i := range rows {
		rows[i], lead = Join(lead, rows[i]), hang
	}
	return rows
}

// Matched reports whether a search has marked any of the line.
func (l Line) Matched() bool {
	for _, s := range l {
		if s.style&theme.Match != 0 {
			return true
		}
	}
	return false
}

// Notice draws a remark that stands above a text.
func (f Frame) Notice(style theme.Style, text string) []Line {
	return Indent(1, f.Sized(f.Width-2, 0).Wrap(Text(style, text), 0))
}
