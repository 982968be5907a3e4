package views

// Column describes one column of a table.
type Column struct {
	Title    string
	MinWidth int
	// MaxWidth, unless it is 0, is passed only when no other column wants the room.
	MaxWidth int
	// MinTableWidth is the narrowest table in which the column is shown.
	MinTableWidth   int
	Priority        WidthPriority
	AlignsRight     bool
	TruncatesMiddle bool // for names, whose ends tell them apart

	isHidden bool // at any width
	// widthOffset is added to MinTableWidth, where other columns are hidden or favoured.
	widthOffset int
}

// WidthPriority is a column's turn when a table's width is shared out.
type WidthPriority uint8

// The priorities.
const (
	GrowsEvenly WidthPriority = iota
	// GrowsFirst gets the width it wants before the others do.
	GrowsFirst
	// TakesLeftover gets only what the others leave, and is hidden if that is too
	// little to read.
	TakesLeftover
)

// Row is one row of a table, with a cell for each column.
type Row struct {
	Cells     []Line
	IsCurrent bool // the cursor is on it
	IsMarked  bool
}

const (
	columnGap        = 2
	tableRightMargin = 1
	minLeftoverWidth = 10
)

// ColumnWidths is the width of each column of a table; 0 for one that is hidden.
type ColumnWidths []int

// SizeColumns shares the frame's width among columns. Each gets its minimum, and
// the rest goes a cell at a time to those whose rows want more. No column wants
// less than it had in previous, so that the columns do not move while scrolling.
func (f Frame) SizeColumns(columns []Column, rows []Row, previous ColumnWidths) ColumnWidths {
	s := columnSizer{
		columns: columns,
		widths:  make(ColumnWidths, len(columns)),
		wanted:  make([]int, len(columns)),
		spare:   roomForColumns(f.Width),
	}
	for i, c := range columns {
		s.wanted[i] = Width(c.Title)
		for _, row := range rows {
			s.wanted[i] = max(s.wanted[i], row.Cells[i].Width())
		}
		if len(previous) == len(columns) {
			s.wanted[i] = max(s.wanted[i], previous[i])
		}
	}
	for i, c := range columns {
		switch {
		case !c.isShownAt(f.Width):
		case c.Priority != TakesLeftover:
			s.show(i, max(c.MinWidth, 1))
		case s.showsLeftover(f.Width):
			s.show(i, min(s.wanted[i], minLeftoverWidth))
		}
	}
	s.grow(func(c *Column, width int) bool { return c.Priority == GrowsFirst && c.isBelowMax(width) })
	s.grow(func(c *Column, width int) bool { return c.Priority != TakesLeftover && c.isBelowMax(width) })
	s.grow(func(c *Column, _ int) bool { return c.Priority == TakesLeftover })
	s.grow(func(*Column, int) bool { return true })
	return s.widths
}

func (c *Column) isBelowMax(width int) bool { return c.MaxWidth == 0 || width < c.MaxWidth }

// columnSizer shares out the width of a table.
type columnSizer struct {
	columns []Column
	widths  []int
	wanted  []int // the width at which nothing in the column is truncated
	spare   int   // cells that no column has yet
}

// show gives the i-th column its first width.
func (s *columnSizer) show(i, width int) {
	s.widths[i] = width
	s.spare -= width + columnGap
}

// grow gives spare cells in turn to the shown columns that want more and may grow.
func (s *columnSizer) grow(mayGrow func(c *Column, width int) bool) {
	for grew := true; grew; {
		grew = false
		for i, width := range s.widths {
			if s.spare > 0 && width > 0 && width < s.wanted[i] && mayGrow(&s.columns[i], width) {
				s.widths[i]++
				s.spare--
				grew = true
			}
		}
	}
}

// Table draws the titles of the columns, and then the rows.
func (f Frame) Table(columns []Column, rows []Row, widths ColumnWidths) []Line {
	titles := Row{Cells: make([]Line, len(columns))}
	for i, c := range columns {
		titles.Cells[i] = dimmed(c.Title)
	}
	lines := []Line{f.tableRow(columns, titles, widths)}
	for _, row := range rows {
		lines = append(lines, f.tableRow(columns, row, widths))
	}
	return lines
}

func (f Frame) tableRow(columns []Column, row Row, widths ColumnWidths) Line {
	line := make(Line, 0, 2*len(columns)+2)
	// All the spaces between two cells become one span. The first cell has no gap.
	pendingSpaces := -columnGap
	for i, c := range columns {
		width := widths[i]
		if width == 0 {
			continue
		}
		cell := row.Cells[i]
		if c.TruncatesMiddle {
			cell = f.TruncateMiddle(cell, width)
		}
		cell = f.Truncate(cell, width)
		padding := width - cell.Width()
		if c.AlignsRight {
			line = appendSpaces(line, pendingSpaces+columnGap+padding)
			pendingSpaces = 0
		} else {
			line = appendSpaces(line, pendingSpaces+columnGap)
			pendingSpaces = padding
		}
		line = append(line, cell...)
	}
	return f.ListItem(appendSpaces(line, pendingSpaces), row.IsCurrent, row.IsMarked)
}
