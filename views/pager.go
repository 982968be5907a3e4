package views

import (
	"drover/search"
	"drover/theme"
)

// PagerLine is one line of a text that scrolls, such as a log or a timeline.
type PagerLine struct {
	// Prefix stays in place when the body scrolls sideways, and a wrapped body
	// stays to its right.
	Prefix Line
	Body   Line
}

// PagerLines converts lines for a pager, with nothing in front of them.
func PagerLines(lines []Line) []PagerLine {
	converted := make([]PagerLine, len(lines))
	for i, line := range lines {
		converted[i].Body = line
	}
	return converted
}

// PagerOptions is how a pager shows its lines.
type PagerOptions struct {
	ShouldWrap       bool
	HorizontalOffset int                // cells scrolled out of view; ignored when wrapping
	Highlights       []search.TextQuery // the searches whose matches are highlighted
}

// PagerRows draws one line of a pager as rows of the screen, with a cursor if it is
// the current match.
func (f Frame) PagerRows(line PagerLine, options PagerOptions, isCurrent bool) []Line {
	prefix := line.Prefix
	body := line.Body
	for _, query := range options.Highlights {
		if !query.IsEmpty() {
			prefix = prefix.Highlight(query.Highlight(prefix.String()))
			body = body.Highlight(query.Highlight(body.String()))
		}
	}
	if isCurrent {
		prefix = Join(Text(theme.Accent, f.Theme.Cursor), prefix)
	} else {
		prefix = Join(Spaces(1), prefix)
	}
	if options.ShouldWrap {
		return f.wrapAfterPrefix(prefix, body)
	}
	if options.HorizontalOffset > 0 {
		// The ellipsis covers one more cell.
		if hidden, visible := body.SplitAtWidth(options.HorizontalOffset + 1); len(hidden) > 0 {
			body = Join(dimmed(f.Theme.Ellipsis), visible)
		}
	}
	return []Line{f.Truncate(Join(prefix, body), f.Width)}
}
