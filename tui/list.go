package tui

import (
	"iter"
	"time"

	tea "charm.land/bubbletea/v2"

	"drover/cluster"
	"drover/search"
	"drover/views"
)

// A listPane is a list, whatever the type of its rows.
type listPane interface {
	pane
	refresher
	// pageSize is the number of rows in view.
	pageSize() int
	visibleSubjects() []cluster.Subject
	// rowsPending reports whether the rows have yet to follow the operator's last key.
	rowsPending() bool
	isBuilding() bool

	searchText() string
	setSearch(text string)
	toggleHidden(m *model) tea.Cmd
	sortChoices() []views.SortChoice
	sortOrder() views.SortOrder
	setSortOrder(views.SortOrder)
	usageColumns() []string
	usageFocus() (visible, sweep []string)

	whyNoMark(m *model) string
	toggleMark(m *model) tea.Cmd
	markedSubjects() []cluster.Subject
	unlistedMarks() int
	clearMarks()

	detail(m *model, f views.Frame) views.Detail
	listHeight(m *model, f views.Frame) int
	wholeHeight(m *model, f views.Frame) int
	split(m *model, f views.Frame) views.SplitLayout
}

// topList is the top pane if that is a list, or else nil.
func (m *model) topList() listPane {
	l, _ := m.topPane().(listPane)
	return l
}

// listSpec is what tells one list from another.
type listSpec[T comparable] struct {
	name    string
	listing *views.Listing[T]
	// allRows yields the rows before any search, in their default order.
	allRows func(listInput) iter.Seq[T]
	// inputVersion changes with whatever allRows reads besides the snapshot. It may be nil.
	inputVersion func(*model) uint64
	// sortsFirst picks the rows that go before the others. It may be nil. For one
	// record, its answer may turn from true to false as time passes, never the reverse.
	sortsFirst func(listInput, T) bool
	// whyEmpty explains a list with nothing in it, before any search.
	whyEmpty func(*model, views.Frame) []views.Line
	// linesBelow stand under the rows. It may be nil.
	linesBelow    func(*model, views.Frame) []views.Line
	hiddenAs      string // the word for rows that are left out until asked for
	detailPercent int    // of the height
	followsTop    bool   // whether a cursor on the first row stays there
	isMarkable    bool
	hasTimes      bool // whether since: and until: narrow it; such a list hides no rows

	// warnWhenRowLeaves tells the operator when the row that they chose is gone.
	warnWhenRowLeaves bool
	// replacementID is the row that the cursor then moves to, or empty. It may be nil.
	replacementID func(*cluster.Snapshot, T) string
}

// listOptions are the operator's choices for a list.
type listOptions struct {
	search     string
	showHidden bool
	order      views.SortOrder
	namespace  string
}

// list is a table with a detail. Its rows are gathered, searched and sorted off
// the UI goroutine, and only while it is in view.
type list[T comparable] struct {
	listSpec[T]
	listOptions
	query search.Query // the search, parsed

	rows         []T
	hiddenCount  int
	cache        rowCache[T]
	usage        usageOrder
	builtFor     buildKey   // what rows were built from
	currentBuild *rowsBuild // nil unless one is under way
	pausedUntil  time.Time  // before which a change in the cluster starts no build
	isOutdated   bool       // the rows are from before the list was last out of view, or moved in time

	lastInView   time.Time
	isTrimmed    bool // only the rows that were on screen are kept
	trimmedAbove int  // how many were dropped before the first of them

	cursor       int
	offset       int    // the first row on screen
	startAtID    string // the row to put the cursor on once there are rows
	cursorPlaced bool   // the cursor follows its row, even from the top while loading
	cursorChosen bool   // the operator has put the cursor where it is
	layout       views.ColumnWidths
	layoutWidth  int
	height       int // in rows, as last drawn

	marks             []cluster.Subject
	unlistedMarkCount int // marks whose rows are not in the list
}

func (l *list[T]) keyScope() keyScope { return scopeList }
func (l *list[T]) title() string      { return l.name }

func (l *list[T]) selectedRow() (row T, ok bool) {
	if l.cursor < len(l.rows) {
		return l.rows[l.cursor], true
	}
	return row, false
}

func (l *list[T]) subject() cluster.Subject {
	if row, ok := l.selectedRow(); ok {
		return l.listing.Subject(row)
	}
	return cluster.Subject{}
}

func (l *list[T]) visibleSubjects() []cluster.Subject {
	var subjects []cluster.Subject
	for i := max(l.offset, 0); i < min(l.offset+l.height, len(l.rows)); i++ {
		subjects = append(subjects, l.listing.Subject(l.rows[i]))
	}
	return subjects
}

func (l *list[T]) update(m *model, msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case tickMsg:
		l.trimIfOutOfView(m)
	case rowsMsg[T]:
		if msg.build == l.currentBuild {
			l.setRows(m, msg)
			return l.pauseAfterBuild(m, msg.took)
		}
	}
	return nil
}

func (l *list[T]) pageSize() int      { return max(l.height, 1) }
func (l *list[T]) searchText() string { return l.search }

func (l *list[T]) setSearch(text string) {
	l.search = text
	l.query = search.Parse(text)
}

func (l *list[T]) toggleHidden(*model) tea.Cmd {
	l.showHidden = !l.showHidden
	return nil
}

func (l *list[T]) sortOrder() views.SortOrder         { return l.order }
func (l *list[T]) setSortOrder(order views.SortOrder) { l.order = order }

func (l *list[T]) sortChoices() []views.SortChoice { return l.listing.SortChoices() }

func (l *list[T]) undo(*model) bool {
	switch {
	case l.search != "":
		l.setSearch("")
	case len(l.marks) > 0:
		l.clearMarks()
	default:
		return false
	}
	return true
}
