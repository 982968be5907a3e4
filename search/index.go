package search

import (
	"iter"
	"slices"
)

// Index searches a list that changes little from one search to the next. It
// keeps a few bytes about each row, because reading the records of a large
// cluster from memory costs more than matching them.
//
// Rows that are equal must convert to the same Row: pointers to records that
// never change do. The zero value is empty. It is not safe for concurrent use.
type Index[T comparable] struct {
	current     indexedRows[T]
	spare       indexedRows[T] // empty; Load reuses its memory
	scoredQuery string         // the query that the entries' scores are for
	groups      []rankGroup    // Find reuses its memory
}

// indexedRows is a list of rows, with an entry for each.
type indexedRows[T comparable] struct {
	rows    []T
	entries []indexEntry
}

// indexEntry is what an Index keeps about one row.
type indexEntry struct {
	summary     rowSummary
	score       score
	isScored    bool
	isRequested bool // see matcher.isRowRequested
	hasPriority bool // it comes before other rows with its score
}

func (r *indexedRows[T]) reset() {
	clear(r.rows)
	r.rows = r.rows[:0]
	r.entries = r.entries[:0]
}

// Reset empties the index, so that the next Load converts every row again.
func (x *Index[T]) Reset() { x.current.reset() }

// ForgetPriorities makes the next Load ask again whether each row has priority.
func (x *Index[T]) ForgetPriorities() {
	for i := range x.current.entries {
		x.current.entries[i].hasPriority = true
	}
}

// Load replaces the rows, and calls toRow only for those that are new.
//
// A row for which hasPriority is true comes before others that match equally
// well. Once it has been false for a row, it is not called for that row again.
// It may be nil.
func (x *Index[T]) Load(rows iter.Seq[T], toRow func(T) Row, hasPriority func(T) bool) {
	next := &x.spare
	next.rows = slices.Grow(next.rows, len(x.current.rows))
	next.rows = slices.AppendSeq(next.rows, rows)
	next.entries = slices.Grow(next.entries, len(next.rows))
	previous := rowFinder[T]{rows: x.current.rows}
	for _, row := range next.rows {
		entry := indexEntry{hasPriority: true}
		if i := previous.indexOf(row); i >= 0 {
			entry = x.current.entries[i]
		} else {
			searchRow := toRow(row)
			entry.summary = summarize(&searchRow)
		}
		entry.hasPriority = entry.hasPriority && hasPriority != nil && hasPriority(row)
		next.entries = append(next.entries, entry)
	}
	x.current, x.spare = x.spare, x.current
	x.spare.reset()
}

// rowFinder finds rows in a list, quickly if they are asked for mostly in its order.
type rowFinder[T comparable] struct {
	rows              []T
	expected          int // the index after the row that was found last
	consecutiveMisses int
	indexes           map[T]int // of every row; built on first use
}

// lookAhead is how many rows are scanned from the expected index, and how many
// scans in a row may fail before a map is worth building.
const lookAhead = 64

// indexOf returns the index of a row, or -1. It may miss a row that has moved
// far, which the caller then treats as new.
func (f *rowFinder[T]) indexOf(row T) int {
	nearby := f.rows[f.expected:min(f.expected+lookAhead, len(f.rows))]
	i := slices.Index(nearby, row)
	if i >= 0 {
		i += f.expected
	} else {
		f.consecutiveMisses++
		if f.consecutiveMisses >= lookAhead {
			i = f.indexInMap(row)
		}
	}
	if i >= 0 {
		f.expected = i + 1
		f.consecutiveMisses = 0
	}
	return i
}

func (f *rowFinder[T]) indexInMap(row T) int {
	if f.indexes == nil {
		f.indexes = make(map[T]int, len(f.rows))
		for i, r := range f.rows {
			f.indexes[r] = i
		}
	}
	if i, ok := f.indexes[row]; ok {
		return i
	}
	return -1
}
