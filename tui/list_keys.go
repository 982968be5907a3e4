package tui

import (
	tea "charm.land/bubbletea/v2"
)

const scopeList keyScope = "In a list"

func listKeys() []binding {
	return []binding{
		{
			keys: keys("enter"), footerLabel: "open",
			help: "Go in: a problem's subject, a node's or a job's allocations, an allocation's tasks",
			run:  (*model).openSelected, whyDisabled: (*model).whyNoRow,
		},
		{
			keys: keys("/"), footerLabel: "search", isPinned: true, help: "Search, or edit the search",
			run: (*model).promptSearch,
		},
		{
			keys: keys("d"), help: "Show the whole detail of the row",
			run: (*model).openDetail, whyDisabled: (*model).whyNoRow,
		},
		{
			keys: keys("r"), help: "List the problems with the same root cause",
			run: (*model).openRelated, whyDisabled: (*model).whyNoRelated,
		},
		{keys: keys("a"), help: "Show or hide finished rows and hidden problems", run: onTopPane(listPane.toggleHidden)},
		{keys: keys("o"), help: "Sort by a column", run: (*model).pickOrder},
		usageKey(),
		{keys: keys("n"), help: "Choose a namespace", run: (*model).pickNamespace},
		{
			keys: keys("space"), help: "Mark the row for an action or for logs",
			run: onTopPane(listPane.toggleMark), whyDisabled: onTopPane(listPane.whyNoMark),
		},
	}
}

func (m *model) whyNoRow() string { return reasonUnless(m.hasSelection(), "No row is selected.") }

func (m *model) whyNoRelated() string {
	f := m.selectedFinding()
	return reasonUnless(f != nil && len(f.Related) > 0, "This row has no related problems. To restart, press capital R.")
}

func (m *model) promptSearch() tea.Cmd {
	l := m.topList()
	setSearch := func(text string) tea.Cmd {
		l.setSearch(text)
		return nil
	}
	m.openPrompt(prompt{
		label:    "/",
		hint:     "'exact  !not  node:  job:  status:  is:mismatch",
		onChange: setSearch,
		onCancel: func() tea.Cmd { return setSearch("") },
	}, l.searchText())
	return nil
}
