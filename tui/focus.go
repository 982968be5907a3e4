package tui

import (
	"slices"

	tea "charm.land/bubbletea/v2"

	"drover/cluster"
)

// maxFocusedAllocs keeps a screen of large jobs from taking the poller's whole budget.
const maxFocusedAllocs = 100

// updateFocus tells the poller what is on screen, at the start, after a key and once a second.
func (m *model) updateFocus(msg tea.Msg) {
	switch msg.(type) {
	case tea.WindowSizeMsg, tea.KeyPressMsg, tickMsg:
	default:
		return
	}
	focus := cluster.Focus{ChecksOf: m.allocIDsOnScreen()}
	if l := m.listInView(); l != nil && m.past == nil {
		focus.UsageOf, focus.Sweep = l.usageFocus()
	}
	m.setFocus(focus)
}

// listInView is the top list, or the one whose row's detail is on top, or else nil.
func (m *model) listInView() listPane {
	if detail, ok := m.topPane().(*detailPane); ok {
		return detail.list
	}
	return m.topList()
}

// allocIDsOnScreen lists the running allocations of the selected row, and then
// those of the other rows in view.
func (m *model) allocIDsOnScreen() []string {
	if m.past != nil {
		return nil
	}
	subjects := []cluster.Subject{m.topPane().subject()}
	if l := m.topList(); l != nil {
		subjects = append(subjects, l.visibleSubjects()...)
	}
	var ids []string
	for _, subject := range subjects {
		if subject.Kind != cluster.KindAlloc && subject.Kind != cluster.KindJob {
			continue
		}
		for _, a := range m.allocsOf(subject) {
			if len(ids) == maxFocusedAllocs {
				return ids
			}
			if a.IsLive() && !slices.Contains(ids, a.ID) {
				ids = append(ids, a.ID)
			}
		}
	}
	return ids
}
