package tui

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
)

const (
	scopeEverywhere keyScope = "Everywhere"
	scopeSubject    keyScope = "On the selected row"
)

// keyTable is every key there is. A, B and C stay unbound, since a slow link
// splits arrow keys into them; so do ctrl-a, b, h, j, k and l, which
// multiplexers take.
func keyTable() []keySection {
	return []keySection{
		{scopeList, listKeys()},
		{scopeAction, actionKeys()},
		// The menu follows the logs, so that a narrow footer has room for both.
		{scopeSubject, slices.Concat(subjectKeys(), slices.Insert(investigateKeys(), 1, actionMenuKey()))},
		{scopeEverywhere, slices.Concat(tabKeys(), movementKeys(), globalKeys())},
		{scopeTime, timeKeys()},
		{scopeText, pagerKeys()},
		{scopeLogs, logKeys()},
		{scopeTimeline, replacementKeys()},
		{scopeJSON, jsonKeys()},
		{scopeVersions, versionKeys()},
		{scopeDirectory, directoryKeys()},
		{scopeFile, fileKeys()},
		{scopePlan, planKeys()},
		{scopeProgress, progressKeys()},
		{scopeClusters, clusterKeys()},
		{scopeQuit, quitKeys()},
	}
}

func movementKeys() []binding {
	return []binding{
		{keys: keys("j", "down"), help: "Move down", run: moveLines(1)},
		{keys: keys("k", "up"), help: "Move up", run: moveLines(-1)},
		{keys: keys("pgdown", "ctrl+d", "ctrl+f"), keysInHelp: "pgdn ctrl+d", help: "Page down", run: movePages(1)},
		{keys: keys("pgup", "ctrl+u"), help: "Page up", run: movePages(-1)},
		{keys: keys("g", "home"), help: "Go to the top", run: moveLines(-toEnd)},
		{keys: keys("G", "end"), help: "Go to the bottom", run: moveLines(toEnd)},
	}
}

func moveLines(n int) func(*model) tea.Cmd {
	return func(m *model) tea.Cmd {
		m.topPane().move(m, n)
		return nil
	}
}

func movePages(n int) func(*model) tea.Cmd {
	return func(m *model) tea.Cmd {
		pageSize := m.paneFrame().Height - 1
		if l := m.topList(); l != nil {
			pageSize = l.pageSize()
		}
		m.topPane().move(m, n*pageSize)
		return nil
	}
}

func globalKeys() []binding {
	return []binding{
		{
			keys: keys("p"), help: "Show the progress of actions, and how they ended",
			run: (*model).openProgress, whyDisabled: (*model).whyNoProgress,
		},
		switcherKey(),
		{
			keys: keys("esc"), footerLabel: "back", isPinned: true, help: "Clear the search, then the marks, then go back",
			run: (*model).goBack, isRelevant: func(m *model) bool { return len(m.openPanes) > 0 },
		},
		paletteKey(),
		{
			keys: keys("?"), footerLabel: "help", isPinned: true, help: "Show or close help",
			run: (*model).toggleHelp,
		},
		{
			keys: keys("q", "ctrl+c"), footerLabel: "quit", isPinned: true, help: "Quit; asks first while an action runs",
			run: (*model).quit,
		},
	}
}

func subjectKeys() []binding {
	return []binding{
		{
			keys: keys("y"), footerLabel: "copy", help: "Copy the ID, or a problem's fix command",
			run: (*model).copySubject, isRelevant: (*model).hasFixCommand,
		},
		{
			keys: keys("m"), footerLabel: "mute", help: "Mute a problem until it gets worse, or unmute it",
			run: (*model).toggleMute, whyDisabled: (*model).whyNoMute,
		},
	}
}

func (m *model) hasFixCommand() bool {
	f := m.selectedFinding()
	return f != nil && f.Fix.Command != "" && m.past == nil
}

func (m *model) copySubject() tea.Cmd {
	if m.hasFixCommand() {
		return m.copyText(m.selectedFinding().Fix.BestCommand())
	}
	var ids []string
	for _, target := range m.targets() {
		ids = append(ids, target.ID)
	}
	return m.copyText(strings.Join(ids, " "))
}
