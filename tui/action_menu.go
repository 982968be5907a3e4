package tui

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"drover/actions"
	"drover/cluster"
	"drover/human"
)

func actionMenuKey() binding {
	return binding{
		keys: keys("M"), footerLabel: "actions", changesCluster: true,
		help: "Open the menu of every action: also scale, stop, start, revert, promote, abort, pause, resume and rerun",
		run:  (*model).openActionMenu,
		isRelevant: func(m *model) bool {
			return m.selectedFinding() == nil && jobOf(m.snap, m.topPane().subject()) != cluster.JobKey{}
		},
	}
}

// openActionMenu lists what can be done to the selection, and then what cannot, with the reason.
func (m *model) openActionMenu() tea.Cmd {
	selection := m.actionSelection()
	req, whyOff := m.fixRequest()
	keyed := []choice{m.actionChoice(fixKey.Label, fixKey.Help+" ("+fixKey.Name+")", req, whyOff)}
	var choices []choice
	for _, action := range actions.All() {
		if action.Menu == "" && action.Key == nil {
			continue
		}
		req, whyOff := action.FromSelection(selection)
		if key := action.Key; key != nil {
			keyed = append(keyed, m.actionChoice(action.Name, key.Help+" ("+key.Name+")", req, whyOff))
		} else {
			name := strings.TrimSuffix(action.Name, "-deployment")
			choices = append(choices, m.actionChoice(name, action.Menu, req, whyOff))
		}
	}
	choices = append(choices, keyed...)
	isOff := func(c choice) bool { return c.isOff }
	isOn := func(c choice) bool { return !c.isOff }
	ordered := slices.Concat(slices.DeleteFunc(slices.Clone(choices), isOff), slices.DeleteFunc(choices, isOn))
	return m.openPicker(actionMenuTitle(selection), ordered, 0)
}

func actionMenuTitle(s actions.Selection) string {
	const maxNameLength = 30
	row := s.Rows[0]
	switch {
	case len(s.Rows) > 1:
		return "Actions on " + human.Count(len(s.Rows), "row")
	case row.Name == "":
		return "Actions"
	}
	return "Actions on " + cluster.Clean(cluster.Qualify(human.Truncate(row.ShownName(), maxNameLength), row.Namespace))
}

func (m *model) actionChoice(name, description string, req actions.Request, whyOff string) choice {
	if whyOff == "" {
		return choice{name: name, note: description, onChoose: func() tea.Cmd { return m.openPlan(req) }}
	}
	sayWhy := func() tea.Cmd {
		m.showWarning(name + " is off: " + whyOff)
		return nil
	}
	return choice{name: name, note: "off: " + whyOff, isOff: true, onChoose: sayWhy}
}
