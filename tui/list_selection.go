package tui

import (
	"slices"

	tea "charm.land/bubbletea/v2"

	"drover/cluster"
)

// setRows shows new rows, with the cursor on the one that it was on.
func (l *list[T]) setRows(m *model, built rowsMsg[T]) {
	before := l.builtFor
	after := built.build.key
	selected, hadSelection := l.selectedRow()
	selectedID := l.startAtID
	if hadSelection {
		selectedID = l.listing.ID(selected)
	}
	l.cursor += l.trimmedAbove
	l.offset += l.trimmedAbove
	l.trimmedAbove = 0

	hadReading := l.cursor < l.usage.coverage.Read
	l.usage.usageOfRows = built.usage
	l.rows = built.Rows
	l.hiddenCount = built.HiddenCount
	l.builtFor = after
	l.currentBuild = nil
	l.isOutdated = false
	l.countUnlistedMarks()
	sameOptions := before.listOptions == after.listOptions
	if !sameOptions {
		l.layout = nil
	}

	newSearch := before.search != after.search && after.search != ""
	if newSearch || before.order != after.order || l.cursorStaysAtTop(m, before) {
		l.cursor = 0
		l.offset = 0
		l.cursorChosen = newSearch
		l.usage.isHeld = false
		return
	}
	cursor := l.indexOf(selectedID)
	switch {
	case cursor >= 0 && before.usageRevision != after.usageRevision && l.offset == 0:
		cursor = l.cursorAfterReorder(m, cursor, hadReading)
	case cursor >= 0:
		l.cursorChosen = l.cursorChosen || l.startAtID != ""
	case hadSelection && sameOptions && l.warnWhenRowLeaves && l.cursorChosen:
		cursor = l.handleChosenRowLeaving(m, selected)
	default:
		cursor = l.cursor
	}
	if l.offset > 0 {
		l.offset += cursor - l.cursor // the row keeps its place on the screen
	}
	l.cursor = clampIndex(cursor, len(l.rows))
	l.cursorPlaced = true
	l.startAtID = ""
}

// cursorStaysAtTop reports whether the cursor keeps to the first row, and does not
// follow the record that was there.
func (l *list[T]) cursorStaysAtTop(m *model, before buildKey) bool {
	if m.topPane() != pane(l) || l.cursor != 0 || l.startAtID != "" {
		return false
	}
	// Until the first load is over, the order of the rows means little.
	stillLoading := !l.cursorPlaced && !before.loaded
	return l.followsTop || stillLoading
}

func (l *list[T]) indexOf(id string) int {
	if id == "" {
		return -1
	}
	if row, ok := l.selectedRow(); ok && l.listing.ID(row) == id {
		return l.cursor
	}
	return slices.IndexFunc(l.rows, func(row T) bool { return l.listing.ID(row) == id })
}

// handleChosenRowLeaving finds a new place for the cursor. It tells the operator,
// whose next key may still be meant for the row that has gone.
func (l *list[T]) handleChosenRowLeaving(m *model, gone T) (cursor int) {
	cursor = -1
	if l.replacementID != nil {
		cursor = l.indexOf(l.replacementID(m.snap, gone))
	}
	nowOn := "its replacement"
	if cursor < 0 {
		cursor = l.cursor
		nowOn = "another row"
		l.cursorChosen = false
	}
	if m.topPane() == pane(l) && len(l.rows) > 0 {
		m.showWarning(l.listing.Subject(gone).ShownName() + " has left the list. Now on " + nowOn + ".")
	}
	return cursor
}

func (l *list[T]) move(_ *model, n int) {
	l.cursor = clampIndex(l.cursor+n, len(l.rows))
	l.usage.isHeld = l.cursor > 0
	l.cursorPlaced = true
	l.cursorChosen = true
}

// clampIndex is the nearest valid index in a slice of some length, or 0 if it is empty.
func clampIndex(index, length int) int { return max(min(index, length-1), 0) }

// markedSubjects includes marks whose rows have gone. Were they dropped with them, an
// action meant for marked rows could fall on the row under the cursor.
func (l *list[T]) markedSubjects() []cluster.Subject { return l.marks }

func (l *list[T]) unlistedMarks() int { return l.unlistedMarkCount }

func (l *list[T]) clearMarks() {
	l.marks = nil
	l.unlistedMarkCount = 0
}

func (l *list[T]) markIndex(s cluster.Subject) int {
	return slices.IndexFunc(l.marks, func(mark cluster.Subject) bool {
		return mark.ID == s.ID && mark.Kind == s.Kind && mark.Namespace == s.Namespace
	})
}

func (l *list[T]) whyNoMark(m *model) string {
	if !l.isMarkable {
		return "Allocations, nodes and jobs can be marked, in their own views."
	}
	return m.whyNoRow()
}

func (l *list[T]) toggleMark(m *model) tea.Cmd {
	if i := l.markIndex(l.subject()); i >= 0 {
		l.marks = slices.Delete(slices.Clone(l.marks), i, i+1)
	} else {
		l.marks = append(slices.Clip(l.marks), l.subject())
	}
	l.move(m, 1)
	return nil
}

func (l *list[T]) countUnlistedMarks() {
	l.unlistedMarkCount = len(l.marks)
	markedIDs := make(map[string]bool, len(l.marks))
	for _, mark := range l.marks {
		markedIDs[mark.ID] = true
	}
	for _, row := range l.rows {
		if l.unlistedMarkCount == 0 {
			return
		}
		if s := l.listing.Subject(row); markedIDs[s.ID] && l.markIndex(s) >= 0 {
			l.unlistedMarkCount--
		}
	}
}
