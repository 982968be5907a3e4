package views

import (
	"drover/cluster"
	"drover/rules"
	"drover/search"
)

// Listing says how one kind of record is listed, searched and explained. The
// rows of a list are the records themselves, and only those in view are drawn.
type Listing[T any] struct {
	Noun   string
	Fields []ListColumn[T]
	// ID identifies a row across snapshots.
	ID      func(T) string
	Subject func(T) cluster.Subject
	// Describe returns what a search can match in a record.
	Describe func(*cluster.Snapshot, T) search.Row
	// Basis returns everything in the snapshot, besides the record, that a search
	// row depends on. While that stays the same, each record is converted only
	// once. If it is nil, every snapshot converts every record again.
	Basis  func(*cluster.Snapshot) []string
	Detail func(Frame, T, rules.Result) Detail
}

// ListColumn is one column of a listing.
type ListColumn[T any] struct {
	Column
	Cell func(Frame, T) Line
	// SearchField is the part of the search row that the cell shows, if any.
	SearchField search.Field
	// Key is nil for a column that cannot be sorted by.
	Key func(*cluster.Snapshot, T) SortKey
}

func (c *ListColumn[T]) isSortedBy(order Order) bool { return c.Key != nil && c.Title == order.Title }

// Columns returns the columns for a table. The one sorted by has an arrow, and is
// shown at any width.
func (l *Listing[T]) Columns(f Frame, order Order) []Column {
	arrow := f.Theme.Down
	if order.Reversed {
		arrow = f.Theme.Up
	}
	columns := make([]Column, len(l.Fields))
	for i, c := range l.Fields {
		if c.isSortedBy(order) {
			c.Title += arrow
			c.MinWidth = max(c.MinWidth, Width(c.Title))
			c.MinTableWidth = 0
		}
		columns[i] = c.Column
	}
	return columns
}

// Cells draws one row, and highlights what the query matches in it.
func (l *Listing[T]) Cells(f Frame, row T, query search.Query) []Line {
	cells := make([]Line, len(l.Fields))
	for i, c := range l.Fields {
		cell := c.Cell(f, row)
		if c.SearchField != 0 && !query.Empty() {
			cell = cell.Highlight(query.Highlight(c.SearchField, cell.String()))
		}
		cells[i] = cell
	}
	return cells
}
