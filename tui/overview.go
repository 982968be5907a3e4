package tui

import (
	"context"
	"time"

	tea "charm.land/bubbletea/v2"

	"drover/cluster"
	"drover/history"
	"drover/overview"
	"drover/views"
)

const (
	minLossesInterval = 2 * time.Second
	// lossesPauseFactor keeps the trying of losses to a 500th of a core.
	lossesPauseFactor = 500
	maxLookupInterval = time.Minute
)

// overviewState is what the panels are drawn from. It is kept only while they are on screen.
type overviewState struct {
	summary   summaryBuilder
	losses    lookup[overviewKey, triedLosses]
	memoryUse lookup[overviewKey, overview.MemoryUse]
	graphs    lookup[overviewKey, views.Graphs]
	panels    views.Panels
	panelsFor panelsInput
	// hasNoRoom means that the list on top filled its last frame.
	hasNoRoom bool
	// The list's height only grows while its rows and the screen stay the same, so that the
	// panels do not move with the cursor.
	listHeight    int
	listHeightFor listShape
}

type overviewKey struct {
	isInView   bool
	momentID   uint64
	scope      string
	isComplete bool
}

type listShape struct{ tab, rows, width, height int }

type triedLosses struct {
	overview.Losses
	revision uint64 // of the snapshot
}

func (m *model) updateOverview(msg tea.Msg) tea.Cmd {
	state := &m.overview
	_, hasWholeScreen := m.topPane().(*overviewPane)
	var key overviewKey
	if hasWholeScreen || m.listAbovePanels() != nil && !state.hasNoRoom {
		key = overviewKey{isInView: true, momentID: m.momentID, scope: m.snap.Scope, isComplete: len(m.snap.Incomplete()) == 0}
	}
	return tea.Batch(
		state.summary.update(m, msg, key),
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
		return tried, min(max(lossesPauseFactor*time.Since(began), minLossesInterval), maxLookupInterval)
	}
}

func (m *model) readMemoryUse() fetchFunc[overview.MemoryUse] {
	const (
		minInterval = 3 * time.Second
		pauseFactor = 1000
	)
	latest := m.latestShown()
	scope := m.snap.Scope
	return func(context.Context) (overview.MemoryUse, time.Duration) {
		snap := latest().WithScope(scope)
		began := time.Now()
		use := overview.MemoryUseOf(snap, snap.ServerTime(m.clock()))
		return use, min(max(pauseFactor*time.Since(began), minInterval), maxLookupInterval)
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

// shownOverview has no Summary until one has been made of what is on screen.
func (m *model) shownOverview() views.Overview {
	o := views.Overview{Summary: m.overview.summary.value, OwnEvents: m.shownOwnEvents(), MemoryUse: m.overview.memoryUse.value}
	if tried := m.overview.losses.value; tried != nil {
		o.Losses = &tried.Losses
	}
	if graphs := m.overview.graphs.value; graphs != nil {
		o.Graphs = *graphs
	}
	return o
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
	return m.panelsIn(f, f.RoomBelow(0)).Around(nil)
}
