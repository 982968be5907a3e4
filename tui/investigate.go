package tui

import (
	tea "charm.land/bubbletea/v2"

	"drover/cluster"
)

// investigateKeys work on whatever is selected.
func investigateKeys() []binding {
	return []binding{
		{keys: keys("l"), label: "logs", help: "Follow its logs, or those of the marked rows merged", run: (*model).openLogs, disabled: alreadyIn(scopeLogs)},
		{keys: keys("t"), label: "timeline", help: "Show its timeline", disabled: alreadyIn(scopeTimeline), run: func(m *model) tea.Cmd { return m.inspect(m.top().subject()) }},
		{keys: keys("v"), label: "JSON", help: "Show its JSON", run: (*model).openJSON, disabled: alreadyIn(scopeJSON)},
		{keys: keys("s"), label: "shell", help: "Open a shell in one of its tasks", run: (*model).openShell, disabled: (*model).whyNoShell, changes: true},
	}
}

func alreadyIn(s scope) func(*model) string {
	return func(m *model) string {
		if m.top().scope() == s {
			return "This is it. Press esc to go back."
		}
		return ""
	}
}

// owner is the allocation, node or job that a subject is or belongs to, or zero.
func (m *model) owner(s cluster.Subject) cluster.Subject {
	if s.Kind == cluster.KindAlloc || s.Kind == cluster.KindNode {
		return s
	}
	if job := jobOf(m.snap, s); job.ID != "" {
		return job.Subject()
	}
	return cluster.Subject{}
}

// A chained pane shows one allocation, and can turn to the one before or after it.
type chained interface {
	pane
	alloc(m *model) *cluster.Alloc // nil if it shows something else
	turnTo(m *model, a *cluster.Alloc) tea.Cmd
}

func chainKeys() []binding {
	link := func(key, which string, find func(*cluster.Snapshot, *cluster.Alloc) *cluster.Alloc) binding {
		return binding{
			keys: keys(key), help: "Turn to the " + which + " allocation in its chain of replacements",
			run: on(func(p chained, m *model) tea.Cmd { return p.turnTo(m, find(m.snap, p.alloc(m))) }),
			disabled: on(func(p chained, m *model) string {
				if a := p.alloc(m); a == nil || find(m.snap, a) == nil {
					return "Nomad knows no " + which + " allocation."
				}
				return ""
			}),
		}
	}
	return []binding{
		link("[", "previous", (*cluster.Snapshot).Predecessor),
		link("]", "next", (*cluster.Snapshot).Successor),
	}
}
