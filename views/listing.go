package views

import (
	"cmp"
	"slices"
	"strings"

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
	// Usage is nil for a listing without columns of usage.
	Usage *ListUsage[T]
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
	// SortName names it in the choice of an order, if its title is too short for that.
	SortName string
	// ShownWith is the title of a column that is shown too while the list is sorted by this one.
	ShownWith  string
	ShowsUsage bool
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
		columns[i] = c.Column
	}
	for i, c := range l.Columns {
		if c.ShowsUsage && !l.Usage.IsShown(f) && !l.IsByUsage(order) {
			hide(columns, i)
		}
	}
	sorted := l.sortedColumn(order)
	if sorted < 0 {
		return columns
	}
	columns[sorted].Title += arrow
	columns[sorted].MinWidth = max(columns[sorted].MinWidth, Width(columns[sorted].Title))
	showFrom(columns, sorted, 0)
	companion := slices.IndexFunc(columns, func(c Column) bool { return c.Title == l.Columns[sorted].ShownWith })
	if companion >= 0 {
		showFrom(columns, companion, minWidthForCompanion)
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

// minWidthForCompanion is the narrowest table with room for a column's ShownWith.
const minWidthForCompanion = 80

// sortedColumn is the index of the column that an order is by, or -1.
func (l *Listing[T]) sortedColumn(order SortOrder) int {
	return slices.IndexFunc(l.Columns, func(c ListColumn[T]) bool { return c.SortKey != nil && c.Title == order.ColumnTitle })
}

// IsByUsage reports whether an order is by a column of usage.
func (l *Listing[T]) IsByUsage(order SortOrder) bool {
	i := l.sortedColumn(order)
	return i >= 0 && l.Columns[i].ShowsUsage
}

// SortChoice is a column that can be sorted by.
type SortChoice struct{ ColumnTitle, Name string }

// SortChoices lists the columns that can be sorted by.
func (l *Listing[T]) SortChoices() []SortChoice {
	var choices []SortChoice
	for _, c := range l.Columns {
		if c.SortKey != nil {
			choices = append(choices, SortChoice{ColumnTitle: c.Title, Name: cmp.Or(c.SortName, strings.ToLower(c.Title))})
		}
	}
	return choices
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
