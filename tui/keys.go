package tui

import (
	"strings"

	tea "charm.land/bubbletea/v2"

	"drover/cluster"
	"drover/rules"
)

const (
	scopeEverywhere scope = "Everywhere"
	scopeSubject    scope = "On the selected row"
)

// keyTable is every key there is. A, B and C stay unbound, since a slow link
// splits arrow keys into them; so do ctrl-a, b, h, j, k and l, which
// multiplexers take.
func keyTable() []section {
	return []section{
		{scopeList, listKeys()},
		{scopeAction, actionKeys()},
		{scopeSubject, append(subjectKeys(), investigateKeys()...)},
		{scopeEverywhere, everywhereKeys()},
		{scopeText, textKeys()},
		{scopeLogs, logKeys()},
		{scopeTimeline, chainKeys()},
		{scopeJSON, jsonKeys()},
		{scopePlan, planKeys()},
		{scopeProgress, progressKeys()},
		{scopeQuit, quitKeys()},
	}
}

func everywhereKeys() []binding {
	by := func(lines, pages int) func(*model) tea.Cmd {
		return func(m *model) tea.Cmd {
			page := m.frame().Height - 1
			if t := m.table(); t != nil {
				page = t.page()
			}
			m.top().move(m, lines+pages*page)
			return nil
		}
	}
	return []binding{
		{keys: keys("1", "2", "3", "4", "5", "6"), shown: "1-6", help: "Problems, Allocs, Nodes, Jobs, Evals, Events", run: func(m *model) tea.Cmd {
			return m.switchTab(int(m.key[0] - '1'))
		}},
		{keys: keys("tab"), help: "Next view", run: func(m *model) tea.Cmd { return m.switchTab(m.tab + 1) }},
		{keys: keys("shift+tab"), help: "Previous view", run: func(m *model) tea.Cmd { return m.switchTab(m.tab - 1) }},
		{keys: keys("j", "down"), help: "Move down", run: by(1, 0)},
		{keys: keys("k", "up"), help: "Move up", run: by(-1, 0)},
		{keys: keys("pgdown", "ctrl+d", "ctrl+f"), shown: "pgdn ctrl+d", help: "Page down", run: by(0, 1)},
		{keys: keys("pgup", "ctrl+u"), help: "Page up", run: by(0, -1)},
		{keys: keys("g", "home"), help: "Go to the top", run: by(-toEnd, 0)},
		{keys: keys("G", "end"), help: "Go to the bottom", run: by(toEnd, 0)},
		{keys: keys("p"), help: "Show the progress of actions, and how they ended", run: (*model).openProgress, disabled: (*model).whyNoProgress},
		{keys: keys("esc"), label: "back", pinned: true, help: "Clear the search, then the marks, then go back", run: (*model).back, relevant: func(m *model) bool {
			return len(m.stack) > 0
		}},
		{keys: keys("?"), label: "help", pinned: true, help: "Show or close help", run: (*model).toggleHelp},
		{keys: keys("q", "ctrl+c"), label: "quit", pinned: true, help: "Quit; asks first while an action runs", run: (*model).quit},
	}
}

func listKeys() []binding {
	do := func(act func(table, *model)) func(*model) tea.Cmd {
		return on(func(t table, m *model) tea.Cmd { act(t, m); return nil })
	}
	noRow := func(m *model) string { return unless(m.top().subject().Kind != "", "No row is selected.") }
	return []binding{
		{keys: keys("enter"), label: "open", help: "Go in: a problem's subject, a node's or a job's allocations, an allocation's tasks", run: (*model).open, disabled: noRow},
		{keys: keys("/"), label: "search", pinned: true, help: "Search, or edit the search", run: (*model).askSearch},
		{keys: keys("d"), help: "Show the whole detail of the row", run: (*model).openDetail, disabled: noRow},
		{keys: keys("r"), help: "List the problems with the same root cause", run: (*model).openRelated, disabled: func(m *model) string {
			return unless(m.finding() != nil && len(m.finding().Related) > 0, "This row has no related problems. To restart, press capital R.")
		}},
		{keys: keys("a"), help: "Show or hide finished rows and hidden problems", run: do(func(t table, _ *model) { t.toggleHidden() })},
		{keys: keys("o"), help: "Sort by a column", run: (*model).pickOrder},
		{keys: keys("n"), help: "Choose a namespace", run: (*model).pickNamespace},
		{keys: keys("space"), help: "Mark the row for an action or for logs", run: do(table.toggleMark), disabled: func(m *model) string {
			switch m.top().(type) {
			case *list[*cluster.Event], *list[*cluster.Eval], *list[*rules.Finding]:
				return "Allocations, nodes and jobs can be marked, in their own views."
			}
			return noRow(m)
		}},
	}
}

func subjectKeys() []binding {
	return []binding{
		{keys: keys("y"), label: "copy", help: "Copy the ID, or a problem's fix command", run: (*model).copySubject, relevant: func(m *model) bool {
			return m.finding() != nil && m.finding().Fix.Command != ""
		}},
		{keys: keys("m"), label: "mute", help: "Mute a problem until it gets worse, or unmute it", run: (*model).toggleMute, disabled: (*model).whyNoMute},
	}
}

// unless gives a reason why a key is disabled, unless it is fine.
func unless(fine bool, reason string) string {
	if fine {
		return ""
	}
	return reason
}

func (m *model) askSearch() tea.Cmd {
	t := m.table()
	set := func(text string) tea.Cmd { t.search(text); return nil }
	before := t.query()
	m.ask(prompt{
		label: "/", hint: "'exact  !not  node:  job:  status:  is:mismatch",
		change: set, cancel: func() tea.Cmd { return set("") },
	}, before)
	return nil
}

func (m *model) copySubject() tea.Cmd {
	if f := m.finding(); f != nil && f.Fix.Command != "" {
		return m.copyText(f.Fix.Command)
	}
	var ids []string
	for _, target := range m.targets() {
		ids = append(ids, target.ID)
	}
	return m.copyText(strings.Join(ids, " "))
}
