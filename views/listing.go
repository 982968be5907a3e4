package views

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"
	"time"

	"drover/cluster"
	"drover/human"
	"drover/rules"
	"drover/search"
	"drover/theme"
)

// Listing says how one kind of record is listed, searched and explained. The
// rows of a list are the records themselves, and only those in view are drawn.
type Listing[T any] struct {
	Noun   string
	Fields []Field[T]
	// ID identifies a row across snapshots.
	ID       func(T) string
	Subject  func(T) cluster.Subject
	Describe func(*cluster.Snapshot, T) search.Row
	// Basis is all that Describe reads of the snapshot. While it stays the same, a
	// record is described once. Without it, each snapshot describes every row.
	Basis  func(*cluster.Snapshot) []string
	Detail func(Frame, T, rules.Result) Detail
}

// Field is one column of a listing.
type Field[T any] struct {
	Column
	Cell func(Frame, T) Line
	// Searched is the part of the search row that the cell shows, if any.
	Searched search.Field
	// Key sorts by the column. Without it the column cannot be sorted by.
	Key func(*cluster.Snapshot, T) SortKey
}

// SortKey orders rows by its number, and then by its text.
type SortKey struct {
	Number int64
	Text   string
}

func byText(s string) SortKey   { return SortKey{Text: s} }
func byAge(t time.Time) SortKey { return SortKey{Number: -t.UnixMilli()} }
func byMostFirst(n int) SortKey { return SortKey{Number: -int64(n)} }
func shortID(id string) Line    { return Text(theme.Dim, cluster.ShortID(id)) }
func dimmed(text string) Line   { return Text(theme.Dim, text) }

// byID orders IDs as text: their digits are not numbers to count with.
func byID(id string) SortKey {
	var start [8]byte
	copy(start[1:], id)
	return SortKey{Number: int64(binary.BigEndian.Uint64(start[:]))}
}

// Order is a choice of column to sort by. The zero value leaves the rows as
// they come.
type Order struct {
	Title    string
	Reversed bool
}

// Sort orders rows in place. Equal rows stay as they were.
func (l *Listing[T]) Sort(snap *cluster.Snapshot, rows []T, order Order) {
	i := slices.IndexFunc(l.Fields, func(f Field[T]) bool { return f.Title == order.Title && f.Key != nil })
	if i < 0 {
		return
	}
	type keyed struct {
		number   int64
		text, at int
	}
	// Comparing names is slow and many rows share one, so each is ranked once.
	var texts []string
	seen := map[string]int{}
	keys := make([]keyed, len(rows))
	for at, row := range rows {
		key := l.Fields[i].Key(snap, row)
		n, ok := seen[key.Text]
		if !ok {
			n, seen[key.Text], texts = len(texts), len(texts), append(texts, key.Text)
		}
		keys[at] = keyed{key.Number, n, at}
	}
	slices.SortFunc(texts, human.CompareNames)
	rank := make([]int, len(texts))
	for place, text := range texts {
		rank[seen[text]] = place
	}
	slices.SortFunc(keys, func(a, b keyed) int {
		c := cmp.Or(cmp.Compare(a.number, b.number), rank[a.text]-rank[b.text])
		if order.Reversed {
			c = -c
		}
		return cmp.Or(c, a.at-b.at)
	})
	unsorted := slices.Clone(rows)
	for at, key := range keys {
		rows[at] = unsorted[key.at]
	}
}

// Columns lists the columns, with an arrow on the one sorted by.
func (l *Listing[T]) Columns(f Frame, order Order) []Column {
	columns := make([]Column, len(l.Fields))
	for i, field := range l.Fields {
		columns[i] = field.Column
		if field.Key == nil || field.Title != order.Title {
			continue
		}
		arrow := f.Theme.Down
		if order.Reversed {
			arrow = f.Theme.Up
		}
		columns[i].Title += arrow
		columns[i].Min = max(field.Min, Width(columns[i].Title))
		columns[i].From = 0
	}
	return columns
}

// Cells draws one row, with what the query matches in it marked.
func (l *Listing[T]) Cells(f Frame, row T, query search.Query) []Line {
	cells := make([]Line, len(l.Fields))
	for i, field := range l.Fields {
		cells[i] = field.Cell(f, row)
		if field.Searched != 0 && !query.Empty() {
			cells[i] = cells[i].Highlight(query.Highlight(field.Searched, cells[i].String()))
		}
	}
	return cells
}

// named writes a name with its namespace, unless that goes without saying.
func (f Frame) named(name, namespace string) Line {
	if namespace == "" || namespace == cluster.DefaultNamespace || namespace == f.Snap.Scope {
		return Plain(name)
	}
	return Plain(name).Add(theme.Dim, "@"+namespace)
}

// nodeName leaves out the domain, which every node shares, unless the name is
// an address.
func nodeName(name string) Line {
	if host, _, ok := strings.Cut(name, "."); ok && len(name) > 16 && strings.Trim(host, "0123456789") != "" {
		return Plain(host)
	}
	return Plain(name)
}
