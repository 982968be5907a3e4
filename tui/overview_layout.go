package tui

import (
	"drover/cluster"
	"drover/overview"
	"drover/theme"
	"drover/views"
)

// minHeightForPanels is the terminal's height from which the short lists of other views get panels too.
const minHeightForPanels = 50

// listAbovePanels is the list on top if the panels may have the room that it leaves, or else nil.
func (m *model) listAbovePanels() listPane {
	if len(m.openPanes) > 0 {
		return nil
	}
	switch m.topPane().title() {
	case problemsTab:
		return m.topList()
	case allocsTab, nodesTab, jobsTab:
		if m.height >= minHeightForPanels {
			return m.topList()
		}
	}
	return nil
}

// drawTopPane draws a list with the panels in the room that it leaves, and any other pane as it is.
func (m *model) drawTopPane(f views.Frame) []views.Line {
	l := m.listAbovePanels()
	if l == nil || l.searchText() != "" {
		return m.topPane().view(m, f)
	}
	if l.listHeight(m, f) == 0 {
		message := l.view(m, f)
		// Any other list is mostly empty because its rows are on their way.
		m.overview.hasNoRoom = l.title() != problemsTab || !f.HasRoomForOverview(len(message))
		if m.overview.hasNoRoom {
			return message
		}
		return m.panelsIn(f, f.RoomBelow(len(message))).Around(message)
	}
	top := f.WithSize(f.Width, m.heightAbovePanels(l, f))
	m.overview.hasNoRoom = !f.HasRoomForOverview(top.Height)
	if m.overview.hasNoRoom {
		return l.view(m, f)
	}
	lines := views.ExactHeight(l.view(m, top), top.Height)
	return m.panelsIn(f, f.RoomAround(l.split(m, top), top.Height, l.listHeight(m, top))).Around(lines)
}

func (m *model) heightAbovePanels(l listPane, f views.Frame) int {
	state := &m.overview
	shape := listShape{tab: m.currentTab, rows: l.listHeight(m, f), width: f.Width, height: f.Height}
	if shape != state.listHeightFor {
		state.listHeightFor = shape
		state.listHeight = 0
	}
	state.listHeight = max(state.listHeight, l.wholeHeight(m, f))
	return state.listHeight
}

// panelsInput is what the panels were drawn from. The little that they take from the
// snapshot itself follows within the second.
type panelsInput struct {
	room       views.Room
	theme      *theme.Theme
	second     int64
	connection cluster.ConnectionState
	ownEvents  uint64
	summary    *overview.Summary
	losses     *triedLosses
	memoryUse  *overview.MemoryUse
	graphs     *views.Graphs
}

// panelsIn draws the panels again only if their input has changed. They cost more than the
// rest of a frame, and a busy cluster has ten frames a second.
func (m *model) panelsIn(f views.Frame, room views.Room) views.Panels {
	state := &m.overview
	input := panelsInput{
		room: room, theme: f.Theme, second: f.Now.Unix(), connection: f.Snap.Connection.State, ownEvents: m.ownEvents.added,
		summary: state.summary.value, losses: state.losses.value, memoryUse: state.memoryUse.value, graphs: state.graphs.value,
	}
	if input != state.panelsFor {
		state.panelsFor = input
		state.panels = f.PanelsIn(room, m.shownOverview())
	}
	return state.panels
}
