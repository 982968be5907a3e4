package views

import (
	"cmp"
	"encoding/binary"
	"slices"
	"time"

	"drover/cluster"
	"drover/human"
)

// SortOrder is a choice of column to sort by. The zero value leaves the rows as
// they come.
type SortOrder struct {
	ColumnTitle string // of the column
	IsReversed  bool
}

// SortKey orders rows by its number, and then by its text.
type SortKey struct {
	Number int64
	Text   string
	// IsUnknown puts the row last, also in a reversed order.
	IsUnknown bool
}

func byText(s string) SortKey         { return SortKey{Text: s} }
func newestFirst(t time.Time) SortKey { return SortKey{Number: -t.UnixMilli()} }
func largestFirst(n int) SortKey      { return SortKey{Number: -int64(n)} }

// byID orders IDs by their first seven bytes. byText would compare their digits
// as numbers.
func byID(id string) SortKey {
	var prefix [8]byte
	copy(prefix[1:], id) // the first byte stays 0, so that the number is positive
	return SortKey{Number: int64(binary.BigEndian.Uint64(prefix[:]))}
}

// Sort orders rows in place. Equal rows keep their order.
func (l *Listing[T]) Sort(snap *cluster.Snapshot, rows []T, order SortOrder) {
	column := l.sortedColumn(order)
	if column < 0 {
		return
	}
	type entry struct {
		number    int64
		textIndex int
		rowIndex  int
		isUnknown bool
	}
	texts := textRanker{indexes: map[string]int{}}
	entries := make([]entry, len(rows))
	for i, row := range rows {
		key := l.Columns[column].SortKey(snap, row)
		entries[i] = entry{number: key.Number, textIndex: texts.add(key.Text), rowIndex: i, isUnknown: key.IsUnknown}
	}
	ranks := texts.ranks()
	slices.SortFunc(entries, func(a, b entry) int {
		switch {
		case a.isUnknown && b.isUnknown:
			return a.rowIndex - b.rowIndex
		case a.isUnknown:
			return 1
		case b.isUnknown:
			return -1
		}
		c := cmp.Or(cmp.Compare(a.number, b.number), ranks[a.textIndex]-ranks[b.textIndex])
		if order.IsReversed {
			c = -c
		}
		return cmp.Or(c, a.rowIndex-b.rowIndex)
	})
	unsorted := slices.Clone(rows)
	for i, e := range entries {
		rows[i] = unsorted[e.rowIndex]
	}
}

// textRanker sorts each distinct text once, because comparing names is slow and
// many rows share one.
type textRanker struct {
	texts   []string
	indexes map[string]int // in the order they were added
}

// add returns the text's index in the result of ranks.
func (r *textRanker) add(text string) int {
	index, ok := r.indexes[text]
	if !ok {
		index = len(r.texts)
		r.indexes[text] = index
		r.texts = append(r.texts, text)
	}
	return index
}

// ranks returns each text's position in sorted order.
func (r *textRanker) ranks() []int {
	slices.SortFunc(r.texts, human.CompareNames)
	ranks := make([]int, len(r.texts))
	for position, text := range r.texts {
		ranks[r.indexes[text]] = position
	}
	return ranks
}
