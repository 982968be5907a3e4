package views

// A wider table shows every column that a narrower one does, and a list gives room to a
// detail at its side only once it has room for all of its own columns.

// minFullWidthWithLeftover is the least width from which a column that takes the
// leftover is sure of some.
const minFullWidthWithLeftover = 88

// fullWidth is the narrowest table that shows every column.
func fullWidth(columns []Column) int {
	width := 0
	for _, c := range columns {
		width = max(width, c.MinTableWidth)
		if c.Priority == TakesLeftover {
			width = max(width, minFullWidthWithLeftover)
		}
	}
	return width
}

func (c *Column) shownFrom() int { return c.MinTableWidth + c.widthOffset }

func (c *Column) isShownAt(tableWidth int) bool { return !c.isHidden && tableWidth >= c.shownFrom() }

// hide leaves out the i-th column, so that those that would have come after it come sooner.
func hide(columns []Column, i int) {
	hidden := &columns[i]
	hidden.isHidden = true
	for j := range columns {
		if columns[j].MinTableWidth > hidden.MinTableWidth {
			columns[j].widthOffset -= hidden.MinWidth + columnGap
		}
	}
}

// showFrom shows the i-th column from a width on. The optional columns that it overtakes
// then wait for a wider table.
func showFrom(columns []Column, i, tableWidth int) {
	shown := &columns[i]
	before := shown.shownFrom()
	for j := range columns {
		c := &columns[j]
		if c.shownFrom() > 0 && c.shownFrom() < before {
			c.widthOffset = min(c.shownFrom()+shown.MinWidth+columnGap, fullWidth(columns)) - c.MinTableWidth
		}
	}
	shown.widthOffset = min(before, tableWidth) - shown.MinTableWidth
}

// showsLeftover reports whether the column that takes the leftover is shown: if the others
// leave it enough, or did in a narrower table that had fewer of them.
func (s *columnSizer) showsLeftover(tableWidth int) bool {
	if tableWidth >= fullWidth(s.columns) || s.hasRoomForLeftover(tableWidth) {
		return true
	}
	for _, c := range s.columns {
		if c.isShownAt(tableWidth) && s.hasRoomForLeftover(c.shownFrom()-1) {
			return true
		}
	}
	return false
}

func (s *columnSizer) hasRoomForLeftover(tableWidth int) bool {
	spare := roomForColumns(tableWidth)
	for i, c := range s.columns {
		if !c.isShownAt(tableWidth) {
			continue
		}
		width := max(s.wanted[i], c.MinWidth)
		if c.Priority == TakesLeftover {
			width = min(width, minLeftoverWidth)
		} else if c.MaxWidth > 0 {
			width = min(width, max(c.MaxWidth, c.MinWidth))
		}
		spare -= width + columnGap
	}
	return spare >= 0
}

// roomForColumns charges each column for a gap, though the last has none.
func roomForColumns(tableWidth int) int {
	return tableWidth - gutterWidth - tableRightMargin + columnGap
}
