package views

import (
	"drover/search"
	"drover/theme"
)

// Passage is one line of a text that scrolls, such as a log or a timeline.
type Passage struct {
	// Lead stays in place when the body scrolls sideways, and a wrapped body
	// stays to its right.
	Lead Line
	Body Line
}

// Passages converts lines for a pager, with nothing in front of them.
func Passages(lines []Line) []Passage {
	converted := make([]Passage, len(lines))
	for i, line := range lines {
		converted[i].Body = line
	}
	return converted
}

// TextLayout is how a pager shows its lines.
type TextLayout struct {
	Wrap  bool
	Left  int            // cells scrolled out of view; ignored when wrapping
	Marks []search.Words // the searches whose matches are highlighted
}

// Rows draws one line of a pager as rows of the screen, with a cursor if it is
// the current match.
func (f Frame) Rows(line Passage, options TextLayout, isCurrent bool) []Line {
	prefix := line.Lead
	body := line.Body
	for _, query := range options.Marks {
		if !query.Empty() {
			prefix = prefix.Highlight(query.Highlight(prefix.String()))
			body = body.Highlight(query.Highlight(body.String()))
		}
	}
	if isCurrent {
		prefix = Join(Text(theme.Accent, f.Theme.Cursor), prefix)
	} else {
		prefix = Join(Spaces(1), prefix)
	}
	if options.Wrap {
		return f.hang(prefix, body)
	}
	if options.Left > 0 {
		// The ellipsis covers one more cell.
		if hidden, visible := body.Split(options.Left + 1); len(hidden) > 0 {
			body = Join(dimmed(f.Theme.Ellipsis), visible)
		}
	}
	return []Line{f.Cut(Join(prefix, body), f.Width)}
}
