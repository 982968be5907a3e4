package tui

import (
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"drover/cluster"
	"drover/views"
)

// A list that is sorted by usage takes in new readings often at first, while they come
// in, and then seldom: each new order may send every row to the terminal again.
const (
	minReorderPeriod     = time.Second
	reorderPeriodPerRow  = 1500 * time.Millisecond
	settledReorderPeriod = 10 * time.Second // at the least
)

// usageOrder is the state of a list that is sorted by usage. Its cells show the latest
// readings, but its order follows those of one moment, so that rows do not jump about.
type usageOrder struct {
	order    views.SortOrder // that the rest is for
	chosenAt time.Time
	readings cluster.UsageReadings
	takenAt  time.Time
	// isHeld is set while the operator has the cursor away from the top.
	isHeld bool
	usageOfRows
}

// usageOfRows is what a build finds out about the usage of its rows.
type usageOfRows struct {
	coverage views.UsageCoverage
	ids      []string
}

func usageKey() binding {
	return binding{
		keys: keys("u"), help: "Sort by usage: memory, then memory against the limit, then CPU",
		run: (*model).sortByNextUsage,
	}
}

// sortByNextUsage steps through the top list's columns of usage, and then back to its
// default order. From a list without any, it goes to the allocations.
func (m *model) sortByNextUsage() tea.Cmd {
	if len(m.topList().usageColumns()) == 0 {
		m.switchTab(m.tabIndex(allocsTab))
		m.topList().setSortOrder(views.SortOrder{})
	}
	l := m.topList()
	titles := l.usageColumns()
	var order views.SortOrder
	if next := slices.Index(titles, l.sortOrder().ColumnTitle) + 1; next < len(titles) {
		order.ColumnTitle = titles[next]
	}
	l.setSortOrder(order)
	return nil
}

func (l *list[T]) usageColumns() []string {
	if l.listing.Usage == nil {
		return nil
	}
	return l.listing.Usage.ColumnTitles
}

func (l *list[T]) isOrderHeld() bool { return l.usage.isHeld || len(l.marks) > 0 }

// takeReadingsIfDue chooses the readings that the next build sorts by.
func (l *list[T]) takeReadingsIfDue(m *model) {
	u := &l.usage
	now := m.clock()
	switch {
	case !l.listing.IsByUsage(l.order):
		*u = usageOrder{}
		return
	case u.order != l.order || l.builtFor.momentID != m.momentID:
		*u = usageOrder{order: l.order, chosenAt: now, usageOfRows: u.usageOfRows}
	case l.isOrderHeld() || m.topPane() != pane(l) || now.Sub(u.takenAt) < minReorderPeriod:
		return
	case now.Sub(u.takenAt) < l.reorderPeriod() && !l.isOrderContradicted(m.snap):
		return
	}
	u.readings = m.snap.Usage
	u.takenAt = now
}

// isOrderContradicted reports whether a row on screen has gained or lost its reading since
// the order was made.
func (l *list[T]) isOrderContradicted(snap *cluster.Snapshot) bool {
	sortedBy := snap.WithUsage(l.usage.readings)
	for i := max(l.offset, 0); i < min(l.offset+l.height, len(l.rows)); i++ {
		_, _, whyUnknown := l.listing.Usage.LastRead(snap, l.rows[i])
		_, _, whyUnsorted := l.listing.Usage.LastRead(sortedBy, l.rows[i])
		if (whyUnknown == "") != (whyUnsorted == "") {
			return true
		}
	}
	return false
}

// reorderPeriod doubles with each new order, until it has settled.
func (l *list[T]) reorderPeriod() time.Duration {
	settled := max(settledReorderPeriod, time.Duration(min(l.height, len(l.rows)))*reorderPeriodPerRow)
	return min(max(l.usage.takenAt.Sub(l.usage.chosenAt), minReorderPeriod), settled)
}

// usageOf runs off the UI goroutine.
func (l *list[T]) usageOf(snap *cluster.Snapshot, rows []T, order views.SortOrder) usageOfRows {
	if !l.listing.IsByUsage(order) {
		return usageOfRows{}
	}
	ids := make([]string, len(rows))
	for i, row := range rows {
		ids[i] = l.listing.ID(row)
	}
	return usageOfRows{coverage: l.listing.Usage.Coverage(snap, rows), ids: ids}
}

// cursorAfterReorder keeps the cursor on its row, which new readings have moved to an index.
// It goes back to the top only where it would take the screen away from the largest users.
func (l *list[T]) cursorAfterReorder(m *model, index int, hadReading bool) int {
	switch {
	case l.isOrderHeld() || index == 0:
		return index
	case !hadReading:
		return 0
	case index < l.pageSize():
		return index
	}
	m.showWarning(l.listing.Subject(l.rows[index]).ShownName() + " has moved down the list. Now on the first row.")
	return 0
}

// usageFocus lists the rows whose usage is on screen, and those that the sort waits for.
func (l *list[T]) usageFocus() (visible, sweep []string) {
	if l.listing.Usage == nil {
		return nil, nil
	}
	for _, subject := range l.visibleSubjects() {
		visible = append(visible, subject.ID)
	}
	return visible, l.usage.ids
}

// usageSortLine stands above a list that is sorted by usage. It is empty until the rows are in.
func (l *list[T]) usageSortLine(f views.Frame) views.Line {
	if !l.listing.IsByUsage(l.builtFor.order) {
		return nil
	}
	return f.UsageSortLine(l.usage.coverage, l.usage.isHeld && len(l.marks) == 0)
}

// usageHint says what u does next, in a list that has usage.
func (l *list[T]) usageHint(f views.Frame) views.Line {
	switch {
	case l.listing.Usage == nil || f.IsPast || len(l.rows) == 0:
		return nil
	case l.listing.IsByUsage(l.order):
		return views.StateAndKey("next sort", "u")
	}
	return views.StateAndKey("sort by usage", "u")
}
