package tui

import (
	tea "charm.land/bubbletea/v2"

	"drover/cluster"
	"drover/views"
)

// A detailSection fetches something about the selected row, for its detail.
type detailSection interface {
	// update runs after every message, keys included, and so sees each change of
	// m.top().subject().
	update(m *model, msg tea.Msg) tea.Cmd
	// lines is what it has on the subject, or nothing.
	lines(f views.Frame, subject cluster.Subject) []views.Line
}

func newDetailSections() []detailSection {
	return []detailSection{&failureSection{}, &usageSection{}, &lossSection{}}
}

// detailSubject is the subject whose detail is in view, or zero.
func (m *model) detailSubject() cluster.Subject {
	switch top := m.topPane().(type) {
	case listPane, *detailPane:
		return top.subject()
	}
	return cluster.Subject{}
}

// detailPane gives the whole screen to the detail of a list's selected row.
type detailPane struct {
	scroll
	list     listPane
	openedOn cluster.Subject
}

func (m *model) openDetail() tea.Cmd {
	m.pushPane(&detailPane{list: m.topList(), openedOn: m.topPane().subject()})
	return nil
}

func (d *detailPane) keyScope() keyScope             { return scopeNone }
func (d *detailPane) title() string                  { return d.openedOn.ShownName() }
func (d *detailPane) update(*model, tea.Msg) tea.Cmd { return nil }

// rowHasLeft reports whether the row has gone, and the list's cursor is on another.
func (d *detailPane) rowHasLeft() bool { return d.list.subject() != d.openedOn }

func (d *detailPane) subject() cluster.Subject {
	if d.rowHasLeft() {
		return cluster.Subject{}
	}
	return d.openedOn
}

func (d *detailPane) refresh(m *model, _ bool) tea.Cmd { return d.list.refresh(m, false) }

func (d *detailPane) view(m *model, f views.Frame) []views.Line {
	if d.rowHasLeft() {
		return f.EmptyListMessage(d.openedOn.ShownName() + " has left the list. Press esc to go back.")
	}
	box := f.Theme.Boxes.Inset
	inside := f.Inside(box)
	lines := inside.WholeDetail(d.list.detail(m, inside))
	return d.visibleLines(views.Boxed(box, lines), f.Height)
}
