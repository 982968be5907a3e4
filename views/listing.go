package views

import (
	"cmp"

	"drover/cluster"
	"drover/rules"
	"drover/search"
)

// Listing says how one kind of record is listed, searched and explained. The
// rows of a list are the records themselves, and only those in view are drawn.
type Listing[T any] struct {
	Noun    string
	Columns []ListColumn[T]
	// ID identifies a row across snapshots.
	ID      func(T) string
	Subject func(T) cluster.Subject
	// SearchRow returns what a search can match in a record.
	SearchRow func(*cluster.Snapshot, T) search.Row
	// SearchDependencies returns everything in the snapshot, besides the record, that a search
	// row and its cells depend on. While that stays the same, each record is converted only
	// once, unless its row is volatile. If it is nil, every snapshot converts every record again.
	SearchDependencies func(*cluster.Snapshot) []string
	Detail             func(Frame, T, rules.Result) Detail
}

// ListColumn is one column of a listing.
type ListColumn[T any] struct {
	Column
	Cell func(Frame, T) Line
	// SearchField is the part of the search row that the cell shows. Without one, a search
	// matches the text of the cell itself.
	SearchField search.Field
	// IsMeasure leaves out of searches a figure that changes by itself, such as an age or usage.
	IsMeasure bool
	// SortKey is nil for a column that cannot be sorted by.
	SortKey func(*cluster.Snapshot, T) SortKey
}

func (c *ListColumn[T]) isSortedBy(order SortOrder) bool {
	return c.SortKey != nil && c.Title == order.ColumnTitle
}

// TableColumns returns the columns for a table. The one sorted by has an arrow, and is
// shown at any width.
func (l *Listing[T]) TableColumns(f Frame, order SortOrder) []Column {
	arrow := f.Theme.Down
	if order.IsReversed {
		arrow = f.Theme.Up
	}
	columns := make([]Column, len(l.Columns))
	for i, c := range l.Columns {
		if c.isSortedBy(order) {
			c.Title += arrow
			c.MinWidth = max(c.MinWidth, Width(c.Title))
			c.MinTableWidth = 0
		}
		columns[i] = c.Column
	}
	return columns
}

// CellText returns what a search can match in a row besides its SearchRow.
func (l *Listing[T]) CellText(f Frame, row T) string {
	var text string
	for i := range l.Columns {
		c := &l.Columns[i]
		if c.SearchField != 0 || c.IsMeasure {
			continue
		}
		if cell := c.Cell(f, row).String(); text == "" {
			text = cell
		} else if cell != "" {
			text += "\n" + cell
		}
	}
	return text
}

// Cells draws one row, and highlights what the query matches in it.
func (l *Listing[T]) Cells(f Frame, row T, query search.Query) []Line {
	cells := make([]Line, len(l.Columns))
	for i, c := range l.Columns {
		cell := c.Cell(f, row)
		if !c.IsMeasure && !query.IsEmpty() {
			cell = cell.Highlight(query.Highlight(cmp.Or(c.SearchField, search.Cell), cell.String()))
		}
		cells[i] = cell
	}
	return cells
}
