package search

// ReloadVolatile converts again the rows whose Row.IsVolatile is set, and forgets their cells and scores.
func (x *Index[T]) ReloadVolatile(toRow func(T) Row) {
	for i := range x.current.entries {
		entry := &x.current.entries[i]
		if entry.summary.isVolatile {
			row := toRow(x.current.rows[i])
			entry.summary = summarize(&row)
			entry.isScored = false
		}
	}
}
