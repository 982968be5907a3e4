package tui

import (
	tea "charm.land/bubbletea/v2"
)

const scopeList scope = "In a list"

func listKeys() []binding {
	return []binding{
		{
			keys: keys("enter"), label: "open",
			help: "Go in: a problem's subject, a node's or a job's allocations, an allocation's tasks",
			run:  (*model).openSelected, disabled: (*model).whyNoRow,
		},
		{
			keys: keys("/"), label: "search", pinned: true, help: "Search, or edit the search",
			run: (*model).promptSearch,
		},
		{
			keys: keys("d"), help: "Show the whole detail of the row",
			run: (*model).openDetail, disabled: (*model).whyNoRow,
		},
		{
			keys: keys("r"), help: "List the problems with the same root cause",
			run: (*model).openRelated, disabled: (*model).whyNoRelated,
		},
		{keys: keys("a"), help: "Show or hide finished rows and hidden problems", run: on(listPane.toggleHidden)},
		{keys: keys("o"), help: "Sort by a column", run: (*model).pickOrder},
		{keys: keys("n"), help: "Choose a namespace", run: (*model).pickNamespace},
		{
			keys: keys("space"), help: "Mark the row for an action or for logs",
			run: on(listPane.toggleMark), disabled: on(listPane.whyNoMark),
		},
	}
}

func (m *model) whyNoRow() string { return unless(m.hasSelection(), "No row is selected.") }

func (m *model) whyNoRelated() string {
	f := m.finding()
	return unless(f != nil && len(f.Related) > 0, "This row has no related problems. To restart, press capital R.")
}

func (m *model) promptSearch() tea.Cmd {
	l := m.table()
	setSearch := func(text string) tea.Cmd {
		l.setSearch(text)
		return nil
	}
	m.ask(prompt{
		label:  "/",
		hint:   "'exact  !not  node:  job:  status:  is:mismatch",
		change: setSearch,
		cancel: func() tea.Cmd { return setSearch("") },
	}, l.searchText())
	return nil
}
