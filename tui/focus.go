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
	m.setFocus(cluster.Focus{ChecksOf: m.allocIDsOnScreen()})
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
