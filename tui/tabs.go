package tui

import (
	"slices"
	"strconv"
	"strings"

	tea "charm.land/bubbletea/v2"

	"drover/views"
)

// The names of the tabs.
const (
	problemsTab = "Problems"
	allocsTab   = "Allocs"
	nodesTab    = "Nodes"
	jobsTab     = "Jobs"
	evalsTab    = "Evals"
	eventsTab   = "Events"
)

// A tab is one of the views named in the header.
type tab struct {
	pane pane
	// summary says what it lists, in the palette.
	summary string
	// drawFigure draws what stands beside its name. It may be nil.
	drawFigure views.TabFigure
}

// newTabs lists the tabs in order. Their number keys, and their places in the
// header and in help, follow from it.
func newTabs() []tab {
	return []tab{
		{pane: problemList(), drawFigure: views.ProblemsFigure, summary: "What is wrong, why, and the fix"},
		{pane: allocList(allocsTab, allAllocs), drawFigure: views.AllocsFigure, summary: "Every allocation"},
		{pane: nodeList(), drawFigure: views.NodesFigure, summary: "Every client node"},
		{pane: jobList(), drawFigure: views.JobsFigure, summary: "Every job, and who is serving"},
		{pane: evalList(), drawFigure: views.BlockedEvalsFigure, summary: "The work of the scheduler"},
		{pane: eventList(), summary: "What changed, the newest first"},
	}
}

func (m *model) tabIndex(name string) int {
	return slices.IndexFunc(m.tabs, func(t tab) bool { return t.pane.title() == name })
}

func tabKeys() []binding {
	var numbers, names []string
	for i, t := range newTabs() {
		numbers = append(numbers, strconv.Itoa(i+1))
		names = append(names, t.pane.title())
	}
	return []binding{
		{
			keys: numbers, keysInHelp: "1-" + numbers[len(numbers)-1], help: strings.Join(names, ", "),
			run: func(m *model) tea.Cmd { return m.switchTab(slices.Index(numbers, m.pressedKey)) },
		},
		{keys: keys("0"), help: "Show the cluster at a glance, on the whole screen", run: (*model).toggleOverview},
		{
			keys: keys("tab"), help: "Next view",
			run: func(m *model) tea.Cmd { return m.switchTab(m.currentTab + 1) },
		},
		{
			keys: keys("shift+tab"), help: "Previous view",
			run: func(m *model) tea.Cmd { return m.switchTab(m.currentTab - 1) },
		},
	}
}

// switchTab closes the open panes and shows a tab, wrapping round at either end.
func (m *model) switchTab(index int) tea.Cmd {
	for len(m.openPanes) > 0 {
		m.popPane()
	}
	m.currentTab = (index + len(m.tabs)) % len(m.tabs)
	return nil
}
