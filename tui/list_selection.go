package tui

import (
	"slices"

	"drover/cluster"
)

// take shows new rows, with the cursor on the one that it was on.
func (l *list[T]) take(m *model, got rowsMsg[T]) {
	was, inView := l.built, m.top() == pane(l)
	selected, had := l.current()
	id := l.seek
	if had {
		id = l.listing.ID(selected)
	}
	l.cursor, l.offset, l.shed = l.cursor+l.shed, l.offset+l.shed, 0
	// Until the first load is over, the order of the rows means little.
	atTop := inView && l.cursor == 0 && l.seek == "" && (l.followsTop || !l.moved && !was.loaded)
	l.rows, l.hidden, l.built, l.building, l.outdated = got.Rows, got.Hidden, got.build.recipe, nil, false
	l.countUnlisted()
	sameChoices := was.choices == l.built.choices
	if !sameChoices {
		l.layout = nil
	}
	if searched := was.text != l.built.text && l.built.text != ""; atTop || was.order != l.built.order || searched {
		l.cursor, l.offset, l.chosen = 0, 0, searched
		return
	}
	at := l.cursor
	if i := l.indexOf(id); i >= 0 {
		at, l.chosen = i, l.chosen || l.seek != ""
	} else if had && sameChoices && l.heir != nil {
		at = l.succeed(m, selected, inView)
	}
	if l.offset > 0 {
		l.offset += at - l.cursor // the row stays where the eye is
	}
	l.cursor, l.seek, l.moved = max(min(at, len(l.rows)-1), 0), "", true
}

func (l *list[T]) indexOf(id string) int {
	if id == "" {
		return -1
	}
	if row, ok := l.current(); ok && l.listing.ID(row) == id {
		return l.cursor
	}
	return slices.IndexFunc(l.rows, func(row T) bool { return l.listing.ID(row) == id })
}

// succeed finds a place for a cursor whose row has left the list. It says so to
// an operator who chose that row, and whose next key may still be meant for it.
func (l *list[T]) succeed(m *model, gone T, inView bool) int {
	if !l.chosen {
		return l.cursor
	}
	at, where := l.indexOf(l.heir(m.snap, gone)), "its replacement"
	if at < 0 {
		at, where, l.chosen = l.cursor, "another row", false
	}
	if inView && len(l.rows) > 0 {
		m.warn(l.listing.Subject(gone).Name + " has left the list. Now on " + where + ".")
	}
	return at
}

// noHeir is for rows that nothing replaces.
func noHeir[T any](*cluster.Snapshot, T) string { return "" }

func (l *list[T]) move(_ *model, n int) {
	l.cursor, l.moved, l.chosen = max(min(l.cursor+n, len(l.rows)-1), 0), true, true
}

// Marks outlive their rows. Were they dropped with them, an action meant for
// marked rows could fall on the row under the cursor.
func (l *list[T]) marked() []cluster.Subject { return l.marks }
func (l *list[T]) unlistedMarks() int        { return l.unlisted }
func (l *list[T]) clearMarks()               { l.marks, l.unlisted = nil, 0 }

func (l *list[T]) markOf(s cluster.Subject) int {
	return slices.IndexFunc(l.marks, func(o cluster.Subject) bool {
		return o.ID == s.ID && o.Kind == s.Kind && o.Namespace == s.Namespace
	})
}

func (l *list[T]) toggleMark(m *model) {
	if i := l.markOf(l.subject()); i >= 0 {
		l.marks = slices.Delete(slices.Clone(l.marks), i, i+1)
	} else {
		l.marks = append(slices.Clip(l.marks), l.subject())
	}
	l.move(m, 1)
}

func (l *list[T]) countUnlisted() {
	l.unlisted = len(l.marks)
	ids := make(map[string]bool, len(l.marks))
	for _, s := range l.marks {
		ids[s.ID] = true
	}
	for i := 0; i < len(l.rows) && l.unlisted > 0; i++ {
		if s := l.listing.Subject(l.rows[i]); ids[s.ID] && l.markOf(s) >= 0 {
			l.unlisted--
		}
	}
}
