package views

import "drover/theme"

// HelpSection is a heading with the keys, or the search terms, under it.
type HelpSection struct {
	Heading string
	Entries []HelpEntry
}

// HelpEntry is something to press or type, and what it does.
type HelpEntry struct{ Input, Meaning string }

const (
	helpInputWidth     = 15
	minHelpColumnWidth = 76
)

// Help draws sections in as many columns as fit.
func (f Frame) Help(sections []HelpSection) []Line {
	box := f.Theme.Boxes.Column
	columns := make([][]Line, max(f.Width/minHelpColumnWidth, 1))
	column := f.WithSize(f.Width/len(columns), f.Height)
	for _, section := range sections {
		i := indexOfShortest(columns)
		columns[i] = joinParagraphs(columns[i], column.Inside(box).helpSection(section))
	}
	return column.joinColumns(box, columns)
}

func (f Frame) helpSection(section HelpSection) []Line {
	lines := []Line{Text(theme.Bold, section.Heading)}
	for _, entry := range section.Entries {
		input := PadRight(Text(theme.Accent, "  "+entry.Input+" "), helpInputWidth)
		lines = append(lines, f.wrapAfterPrefix(input, Plain(entry.Meaning))...)
	}
	return lines
}

func indexOfShortest(columns [][]Line) int {
	shortest := 0
	for i := range columns {
		if len(columns[i]) < len(columns[shortest]) {
			shortest = i
		}
	}
	return shortest
}
