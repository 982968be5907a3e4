package views

import (
	"slices"

	"drover/theme"
)

// HelpSection is a heading with the keys, or the search terms, under it.
type HelpSection struct {
	Heading string
	Entries []HelpEntry
}

// HelpEntry is something to press or type, and what it does.
type HelpEntry struct{ Input, Meaning string }

// Help draws sections in as many columns as fit.
func (f Frame) Help(sections []HelpSection) []Line {
	const inputWidth, columnWidth = 15, 76
	columns := make([][]Line, max(f.Width/columnWidth, 1))
	column := f.Sized(f.Width/len(columns)-2, 0)
	for _, s := range sections {
		lines := []Line{Text(theme.Bold, s.Heading)}
		for _, e := range s.Entries {
			lines = append(lines, column.hang(Pad(Text(theme.Accent, "  "+e.Input+" "), inputWidth), Plain(e.Meaning))...)
		}
		shortest := 0
		for i := range columns {
			if len(columns[i]) < len(columns[shortest]) {
				shortest = i
			}
		}
		columns[shortest] = paragraphs(columns[shortest], lines)
	}
	page := make([]Line, len(slices.MaxFunc(columns, func(a, b []Line) int { return len(a) - len(b) })))
	for _, lines := range columns {
		for i, line := range Fill(lines, len(page)) {
			page[i] = Join(page[i], Spaces(1), f.Fit(line, column.Width+1))
		}
	}
	return page
}
