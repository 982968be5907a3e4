package tui

import (
	tea "charm.land/bubbletea/v2"

	"drover/cluster"
	"drover/views"
)

// A pane fills the screen between the header and the footer. Panes stack: the
// top one is drawn and gets the keys of its scope, and esc closes it.
type pane interface {
	// scope picks the pane's section of the key table.
	scope() scope
	// title names the pane in the trail above it.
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

// A closer is a pane with work to end when it leaves the stack.
type closer interface{ close() }

// An undoer is a pane in which esc first undoes something, such as a search.
type undoer interface {
	undo(m *model) (undone bool)
}

// A captioned pane says how it stands at the right of the rule above it.
type captioned interface {
	caption(m *model) views.Line
}

// A refresher is a pane that starts work only while it is on top. Refresh runs
// after every message, and revealed is set the first time after it came to the top.
type refresher interface {
	refresh(m *model, revealed bool) tea.Cmd
}

// An extra fetches something about the selected row for the detail pane.
type extra interface {
	// update runs after every message, keys included, and so sees each change of
	// m.top().subject().
	update(m *model, msg tea.Msg) tea.Cmd
	// lines is what it has on the subject, or nothing.
	lines(f views.Frame, subject cluster.Subject) []views.Line
}

const toEnd = 1 << 30

func (m *model) top() pane {
	if len(m.stack) > 0 {
		return m.stack[len(m.stack)-1]
	}
	return m.tabs[m.tab]
}

func (m *model) push(p pane) { m.stack = append(m.stack, p) }

func (m *model) pop() {
	if c, ok := m.top().(closer); ok {
		c.close()
	}
	m.stack = m.stack[:len(m.stack)-1]
}

// back undoes one thing: a search, the marks, or the opening of a pane.
func (m *model) back() tea.Cmd {
	if u, ok := m.top().(undoer); ok && u.undo(m) {
		return nil
	}
	if len(m.stack) > 0 {
		m.pop()
	}
	return nil
}

// scroll is the position of a pane that shows more lines than fit.
type scroll struct{ offset, below int }

func (s *scroll) move(_ *model, n int) { s.offset = max(min(s.offset+n, toEnd), 0) }

// window returns the lines in view.
func (s *scroll) window(lines []views.Line, height int) []views.Line {
	s.offset = max(min(s.offset, len(lines)-height), 0)
	s.below = max(len(lines)-s.offset-height, 0)
	return lines[s.offset:min(s.offset+height, len(lines))]
}
