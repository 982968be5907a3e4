package views

import (
	"drover/theme"
)

// Column describes one column of a table.
type Column struct {
	Title    string
	Min, Max int  // cells; it passes Max, if it has one, only when no other column wants the room
	Right    bool // aligned to the right
	Name     bool // cut in the middle, not at the end
	Whole    bool // gets the room it wants before the others
	Last     bool // gets only the room that the others leave, and none if that is too little to read
	From     int  // the narrowest table that has room for it
}

// Row is one row of a table, with a cell for each column.
type Row struct {
	Cells           []Line
	Current, Marked bool
}

const (
	gutter  = 2 // the cursor and the mark
	gap     = 2
	legible = 10
)

// Layout is the width of each column of a table; 0 for one that is left out.
type Layout []int

// Arrange shares the frame's width among columns. Each gets its minimum, and
// the rest goes a cell at a time to those whose rows want more. No column wants
// less than in before, so that a table holds still while it scrolls.
func (f Frame) Arrange(columns []Column, rows []Row, before Layout) Layout {
	widths, wants := make(Layout, len(columns)), make([]int, len(columns))
	room := f.Width - gutter - 1 + gap
	for i, c := range columns {
		if f.Width < c.From {
			continue
		}
		if !c.Last {
			widths[i] = max(c.Min, 1)
			room -= widths[i] + gap
		}
		wants[i] = Width(c.Title)
		for _, row := range rows {
			wants[i] = max(wants[i], row.Cells[i].Width())
		}
		if len(before) == len(columns) {
			wants[i] = max(wants[i], before[i])
		}
	}
	grow := func(may func(c Column, width int) bool) {
		for grew := true; grew; {
			grew = false
			for i, c := range columns {
				if room > 0 && widths[i] > 0 && widths[i] < wants[i] && may(c, widths[i]) {
					widths[i]++
					room--
					grew = true
				}
			}
		}
	}
	belowMax := func(c Column, width int) bool { return c.Max == 0 || width < c.Max }
	grow(func(c Column, width int) bool { return c.Whole && belowMax(c, width) })
	grow(belowMax)
	for i, c := range columns {
		if c.Last && room-gap >= min(wants[i], legible) {
			widths[i] = min(wants[i], room-gap)
			room -= widths[i] + gap
		}
	}
	grow(func(Column, int) bool { return true })
	return widths
}

// Table draws the titles of the columns, and then the rows.
func (f Frame) Table(columns []Column, rows []Row, layout Layout) []Line {
	titles := Row{Cells: make([]Line, len(columns))}
	for i, c := range columns {
		titles.Cells[i] = Text(theme.Dim, c.Title)
	}
	lines := []Line{f.row(columns, titles, layout)}
	for _, row := range rows {
		lines = append(lines, f.row(columns, row, layout))
	}
	return lines
}

func (f Frame) row(columns []Column, row Row, layout Layout) Line {
	line := make(Line, 0, 2*len(columns)+2)
	owed := -gap // spaces since the last text
	for i, c := range columns {
		cell, width := row.Cells[i], layout[i]
		if width == 0 {
			continue
		}
		if c.Name {
			cell = f.CutMiddle(cell, width)
		}
		cell = f.Cut(cell, width)
		before, after := 0, width-cell.Width()
		if c.Right {
			before, after = after, before
		}
		line, owed = append(line.pad(owed+gap+before), cell...), after
	}
	return f.Choice(line.pad(owed), row.Current, row.Marked)
}

// Choice draws one line of a list, after a gutter for the cursor and the mark.
func (f Frame) Choice(l Line, current, marked bool) Line {
	mark := Spaces(1)
	if marked {
		mark = Text(theme.Accent|theme.Bold, f.Theme.Mark)
	}
	if !current {
		return Join(Spaces(1), mark, l)
	}
	return Join(Text(theme.Accent, f.Theme.Cursor), f.Fit(Join(mark, l), f.Width-1).With(theme.Selected))
}
