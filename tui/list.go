package tui

import (
	"context"
	"iter"
	"time"

	tea "charm.land/bubbletea/v2"

	"drover/cluster"
	"drover/search"
	"drover/views"
)

const scopeList scope = "In a list"

// A table is a list of any kind of row.
type table interface {
	pane
	refresher
	// page is the number of rows in view.
	page() int
	// pending reports whether the rows have yet to follow the operator's last key.
	pending() bool
	// busy reports whether new rows are being built.
	busy() bool
	search(text string)
	query() string
	toggleHidden()
	toggleMark(m *model)
	marked() []cluster.Subject
	unlistedMarks() int
	clearMarks()
	sortings() (titles []string, order views.Order)
	sortBy(views.Order)
	detail(m *model, f views.Frame) views.Detail
}

// table is the top pane if that is a list, or else nil.
func (m *model) table() table {
	t, _ := m.top().(table)
	return t
}

// A recipe is everything that decides a list's rows.
type recipe struct {
	choices
	revision, extra uint64
	loaded          bool
}

// choices are the operator's part of a recipe.
type choices struct {
	text       string
	showHidden bool
	order      views.Order
	namespace  string
}

// list is a table with a detail. Its rows are gathered, searched and sorted off
// the UI goroutine, and only while it is in view.
type list[T comparable] struct {
	name    string
	listing *views.Listing[T]
	gather  func(world) iter.Seq[T]
	// first picks the rows that go before the others. It may be nil. Time may make
	// it let go of a record, but never pick one.
	first func(world, T) bool
	index rowIndex[T]
	// heir gives the ID of the row that takes the place of one that leaves, or
	// nothing. It is nil in a list where rows that leave need no mention.
	heir func(*cluster.Snapshot, T) string
	// version changes with whatever gather reads besides the snapshot. It may be nil.
	version func(*model) uint64
	// whyEmpty explains a list with nothing in it, before any search.
	whyEmpty func(*model, views.Frame) []views.Line
	// trailer stands under the rows. It may be nil.
	trailer     func(*model, views.Frame) []views.Line
	hiddenAs    string // the word for rows that are left out until asked for
	detailShare int    // percent of the height
	followsTop  bool   // whether a cursor on the first row stays there

	choices
	parsed search.Query

	rows      []T
	hidden    int
	built     recipe
	building  *build
	restUntil time.Time // before which a change in the cluster starts no build
	outdated  bool      // the rows are from before the list was last out of view
	inView    time.Time // when it last was; zero once it has shed its rows
	shed      int       // how many of those were above the screen

	cursor, offset int
	seek           string // the ID of the row to start on
	moved          bool
	chosen         bool // the operator has put the cursor where it is
	layout         views.Layout
	layoutWidth    int
	height         int // in rows, as last drawn
	marks          []cluster.Subject
	unlisted       int // marks whose rows are not in the list
}

type build struct {
	recipe
	cancel context.CancelFunc
}

type rowsMsg[T any] struct {
	build *build
	cost  time.Duration
	search.Result[T]
}

func (l *list[T]) scope() scope  { return scopeList }
func (l *list[T]) title() string { return l.name }

func (l *list[T]) current() (row T, ok bool) {
	if l.cursor < len(l.rows) {
		return l.rows[l.cursor], true
	}
	return row, false
}

func (l *list[T]) subject() cluster.Subject {
	if row, ok := l.current(); ok {
		return l.listing.Subject(row)
	}
	return cluster.Subject{}
}

func (l *list[T]) pending() bool { return l.outdated || l.built.choices != l.choices }

func (l *list[T]) busy() bool { return l.building != nil }

func (l *list[T]) refresh(m *model, revealed bool) tea.Cmd {
	l.namespace, l.inView = m.snap.Scope, m.clock()
	want := recipe{choices: l.choices, revision: m.snap.Revision + 1, loaded: m.diagnosis.loaded}
	if l.version != nil {
		want.extra = l.version(m)
	}
	l.outdated = (l.outdated || revealed) && want != l.built
	if l.building != nil {
		if l.building.choices == l.choices {
			return nil // a busy cluster must not keep a build from ever ending
		}
		l.close()
	}
	if want == l.built || !l.pending() && m.clock().Before(l.restUntil) {
		return nil
	}
	ctx, cancel := context.WithCancel(m.ctx)
	b := &build{want, cancel}
	l.building = b
	w, query := world{m.snap, m.diagnosis.result, m.history.events, m.snap.Now(m.clock())}, l.parsed
	if l.showHidden {
		query = search.Parse("is:all " + l.text)
	}
	return func() tea.Msg {
		defer cancel()
		began := time.Now()
		found, err := l.sift(ctx, w, b.recipe, query)
		if err != nil {
			return nil
		}
		l.listing.Sort(w.snap, found.Rows, b.order)
		return rowsMsg[T]{b, time.Since(began), found}
	}
}

func (l *list[T]) close() {
	if l.building != nil {
		l.building.cancel()
		l.building = nil
	}
}

func (l *list[T]) update(m *model, msg tea.Msg) tea.Cmd {
	if _, ok := msg.(tickMsg); ok {
		l.shedRows(m)
	}
	got, ok := msg.(rowsMsg[T])
	if !ok || got.build != l.building {
		return nil
	}
	l.take(m, got)
	// An ordinary list is built long before the next snapshot. A huge sorted one
	// rests, so that it takes about a tenth of a core at most.
	rest := min(10*got.cost, time.Second)
	if rest < 200*time.Millisecond {
		return nil
	}
	l.restUntil = m.clock().Add(rest)
	return wakeAfter(rest)
}

func (l *list[T]) search(text string)   { l.text, l.parsed = text, search.Parse(text) }
func (l *list[T]) page() int            { return max(l.height, 1) }
func (l *list[T]) query() string        { return l.text }
func (l *list[T]) toggleHidden()        { l.showHidden = !l.showHidden }
func (l *list[T]) sortBy(o views.Order) { l.order = o }

func (l *list[T]) sortings() (titles []string, order views.Order) {
	for _, field := range l.listing.Fields {
		if field.Key != nil {
			titles = append(titles, field.Title)
		}
	}
	return titles, l.order
}

func (l *list[T]) undo(*model) bool {
	switch {
	case l.text != "":
		l.search("")
	case len(l.marks) > 0:
		l.clearMarks()
	default:
		return false
	}
	return true
}
