package tui

import (
	tea "charm.land/bubbletea/v2"

	"drover/cluster"
	"drover/human"
	"drover/theme"
	"drover/views"
)

// A pane fills the screen between the header and the footer. Panes stack: the
// top one is drawn and gets the keys of its scope, and esc closes it.
type pane interface {
	// keyScope picks the pane's section of the key table.
	keyScope() keyScope
	// title names the pane in the breadcrumbs above it.
	title() string
	// subject is what keys such as l and v mean here; zero if nothing.
	subject() cluster.Subject
	// update sees every message but keys, also while the pane is covered. After
	// a snapshotMsg, m.snap is the new snapshot; a tickMsg comes every second.
	update(m *model, msg tea.Msg) tea.Cmd
	// move scrolls or moves the cursor by n lines; toEnd and -toEnd go all the way.
	move(m *model, n int)
	// view draws the pane. What exceeds the frame is cut.
	view(m *model, f views.Frame) []views.Line
}

// scopeNone is for a pane with no keys of its own.
const scopeNone keyScope = ""

// toEnd is more lines than any pane has.
const toEnd = 1 << 30

// A closer is a pane with work to end when it leaves the stack.
type closer interface{ close() }

// An undoer is a pane in which esc first undoes something, such as a search.
type undoer interface {
	undo(m *model) (undone bool)
}

// A captioned pane shows its state at the right of the divider above it.
type captioned interface {
	caption(m *model) views.Line
}

// A refresher is a pane that starts work only while it is on top. Refresh runs
// after every message, and revealed is set the first time after it came to the top.
type refresher interface {
	refresh(m *model, revealed bool) tea.Cmd
}

func (m *model) topPane() pane {
	if len(m.openPanes) > 0 {
		return m.openPanes[len(m.openPanes)-1]
	}
	return m.tabs[m.currentTab].pane
}

// allPanes lists the tabs, in view or not, and then the panes opened over them.
func (m *model) allPanes() []pane {
	panes := make([]pane, 0, len(m.tabs)+len(m.openPanes))
	for _, t := range m.tabs {
		panes = append(panes, t.pane)
	}
	return append(panes, m.openPanes...)
}

func (m *model) pushPane(p pane) { m.openPanes = append(m.openPanes, p) }

func (m *model) popPane() {
	if c, ok := m.topPane().(closer); ok {
		c.close()
	}
	m.openPanes = m.openPanes[:len(m.openPanes)-1]
}

// goBack undoes one thing: a search, the marks, or the opening of a pane.
func (m *model) goBack() tea.Cmd {
	if u, ok := m.topPane().(undoer); ok && u.undo(m) {
		return nil
	}
	if len(m.openPanes) > 0 {
		m.popPane()
	}
	return nil
}

// scroll is the position of a pane that shows more lines than fit.
type scroll struct {
	offset     int
	linesBelow int
}

func (s *scroll) move(_ *model, n int) { s.offset = clampIndex(s.offset+n, toEnd) }

// visibleLines returns the lines in view.
func (s *scroll) visibleLines(lines []views.Line, height int) []views.Line {
	s.offset = max(min(s.offset, len(lines)-height), 0)
	end := min(s.offset+height, len(lines))
	s.linesBelow = len(lines) - end
	return lines[s.offset:end]
}

// caption says how much lies below, in a pane that has any.
func (s *scroll) caption(m *model) views.Line {
	if s.linesBelow == 0 {
		return nil
	}
	return views.Text(theme.Accent, m.theme.Down).Add(theme.Dim, " "+human.Count(s.linesBelow, "more line"))
}
