package tui

import tea "charm.land/bubbletea/v2"

const (
	scopeEverywhere scope = "Everywhere"
	scopeSubject    scope = "On an allocation, a node or a job"
)

// keyTable is every key there is. A, B and C stay unbound, since a slow link
// splits arrow keys into them; so do ctrl-a, b, h, j, k and l, which
// multiplexers take.
func keyTable() []section {
	return []section{
		{scopeEverywhere, everywhereKeys()},
		{scopeSubject, subjectKeys()},
	}
}

func everywhereKeys() []binding {
	by := func(lines int) func(*model) tea.Cmd {
		return func(m *model) tea.Cmd { m.top().move(m, lines); return nil }
	}
	return []binding{
		{keys: keys("j", "down"), help: "Move down", run: by(1)},
		{keys: keys("k", "up"), help: "Move up", run: by(-1)},
		{keys: keys("g", "home"), help: "Go to the top", run: by(-toEnd)},
		{keys: keys("G", "end"), help: "Go to the bottom", run: by(toEnd)},
		{keys: keys("esc"), label: "back", help: "Clear the search or the marks, or go back", run: (*model).back},
	}
}

func subjectKeys() []binding {
	return []binding{}
}
