package tui

import (
	"context"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"drover/cluster"
	"drover/history"
	"drover/overview"
	"drover/rules"
	"drover/views"
)

const (
	minLossesInterval = 2 * time.Second
	// lossesPauseFactor keeps the trying of losses to a 500th of a core.
	lossesPauseFactor = 500
	maxLossesInterval = time.Minute
)

// overviewState is what the panels need besides the summary that comes with each report.
// It is kept up to date only while they are on screen.
type overviewState struct {
	losses    lookup[overviewKey, triedLosses]
	memoryUse lookup[overviewKey, overview.MemoryUse]
	graphs    lookup[overviewKey, views.Graphs]
	// isDrawn means that the last frame had panels under Problems.
	isDrawn bool
	// The height of Problems only grows while its rows and the screen stay the same, so that
	// the panels do not move with the cursor.
	problemsHeight    int
	problemsHeightFor problemsShape
}

type overviewKey struct {
	isInView   bool
	momentID   uint64
	scope      string
	isComplete bool
}

type problemsShape struct{ rows, width, height int }

type triedLosses struct {
	overview.Losses
	revision uint64 // of the snapshot
}

func (m *model) updateOverview(msg tea.Msg) tea.Cmd {
	state := &m.overview
	_, hasWholeScreen := m.topPane().(*overviewPane)
	var key overviewKey
	if hasWholeScreen || state.isDrawn && m.problemsOnTop() != nil {
		key = overviewKey{isInView: true, momentID: m.momentID, scope: m.snap.Scope, isComplete: len(m.snap.Incomplete()) == 0}
	}
	return tea.Batch(
		state.losses.update(m, msg, key, m.tryLosses()),
		state.memoryUse.update(m, msg, key, m.readMemoryUse()),
		state.graphs.update(m, msg, key, m.readGraphs()),
	)
}

func (m *model) tryLosses() fetchFunc[triedLosses] {
	latest := m.latestShown()
	previous := m.overview.losses.value
	return func(context.Context) (triedLosses, time.Duration) {
		snap := latest()
		if previous != nil && previous.revision == snap.Revision {
			return *previous, minLossesInterval
		}
		began := time.Now()
		tried := triedLosses{Losses: overview.TryLosses(snap), revision: snap.Revision}
		return tried, min(max(lossesPauseFactor*time.Since(began), minLossesInterval), maxLossesInterval)
	}
}

func (m *model) readMemoryUse() fetchFunc[overview.MemoryUse] {
	const interval = 3 * time.Second
	latest := m.latestShown()
	scope := m.snap.Scope
	return func(context.Context) (overview.MemoryUse, time.Duration) {
		snap := latest().WithScope(scope)
		return overview.MemoryUseOf(snap, snap.ServerTime(m.clock())), interval
	}
}

func (m *model) readGraphs() fetchFunc[views.Graphs] {
	dir := m.seeker.dir
	latest := m.latestShown()
	now := func() time.Time { return latest().ServerTime(m.clock()) }
	interval := history.SampleInterval / 2
	if past := m.past; past != nil {
		now = func() time.Time { return past.at }
		interval = 0
	}
	return func(context.Context) (views.Graphs, time.Duration) {
		if dir == "" {
			return views.Graphs{WhyNone: "History is off, so there are no graphs."}, 0
		}
		graphs := views.Graphs{Until: now(), WhyNone: "Nothing is recorded yet."}
		var err error
		graphs.Samples, err = history.ReadSamples(dir, history.Span{From: graphs.Until.Add(-views.GraphSpan), To: graphs.Until})
		if err != nil {
			graphs.WhyNone = "Cannot read history: " + err.Error()
		}
		return graphs, interval
	}
}

// shownOverview is false until the rules have run on what is on screen.
func (m *model) shownOverview() (o views.Overview, ok bool) {
	d := &m.diagnosis
	if d.summary == nil || d.namespace != m.snap.Scope || m.snap.Connection.State == cluster.Connecting {
		return o, false
	}
	o = views.Overview{Summary: d.summary, OwnEvents: m.shownOwnEvents(), MemoryUse: m.overview.memoryUse.value}
	if tried := m.overview.losses.value; tried != nil {
		o.Losses = &tried.Losses
	}
	if graphs := m.overview.graphs.value; graphs != nil {
		o.Graphs = *graphs
	}
	return o, true
}

// problemsOnTop is nil unless the Problems tab is in view.
func (m *model) problemsOnTop() *list[*rules.Finding] {
	if len(m.openPanes) > 0 {
		return nil
	}
	problems, _ := m.topPane().(*list[*rules.Finding])
	return problems
}

// drawTopPane draws Problems with the panels in the room that it leaves, and any other pane as it is.
func (m *model) drawTopPane(f views.Frame) []views.Line {
	o, ok := m.shownOverview()
	m.overview.isDrawn = false
	problems := m.problemsOnTop()
	if !ok || problems == nil || problems.search != "" {
		return m.topPane().view(m, f)
	}
	if problems.listHeight(m, f) == 0 {
		message := problems.view(m, f)
		m.overview.isDrawn = f.HasRoomForOverview(len(message))
		return slices.Concat(message, f.WithSize(f.Width, f.Height-len(message)).Overview(o))
	}
	top := f.WithSize(f.Width, m.problemsHeight(problems, f))
	if !f.HasRoomForOverview(top.Height) {
		return problems.view(m, f)
	}
	m.overview.isDrawn = true
	lines := views.ExactHeight(problems.view(m, top), top.Height)
	return f.OverviewAround(o, lines, problems.split(m, top), problems.listHeight(m, top))
}

func (m *model) problemsHeight(problems *list[*rules.Finding], f views.Frame) int {
	state := &m.overview
	shape := problemsShape{rows: problems.listHeight(m, f), width: f.Width, height: f.Height}
	if shape != state.problemsHeightFor {
		state.problemsHeightFor = shape
		state.problemsHeight = 0
	}
	state.problemsHeight = max(state.problemsHeight, problems.wholeHeight(m, f))
	return state.problemsHeight
}

// overviewPane gives the panels the whole screen, for when Problems leaves them no room.
type overviewPane struct{}

func (m *model) toggleOverview() tea.Cmd {
	if _, isOpen := m.topPane().(*overviewPane); isOpen {
		m.popPane()
	} else {
		m.pushPane(&overviewPane{})
	}
	return nil
}

func (*overviewPane) keyScope() keyScope             { return scopeNone }
func (*overviewPane) title() string                  { return "At a glance" }
func (*overviewPane) subject() cluster.Subject       { return cluster.Subject{} }
func (*overviewPane) update(*model, tea.Msg) tea.Cmd { return nil }
func (*overviewPane) move(*model, int)               {}

func (*overviewPane) view(m *model, f views.Frame) []views.Line {
	o, ok := m.shownOverview()
	if !ok {
		return f.EmptyListMessage("Checking" + f.Theme.Ellipsis)
	}
	return f.Overview(o)
}
