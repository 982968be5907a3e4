package tui

import (
	tea "charm.land/bubbletea/v2"

	"drover/cluster"
)

// investigateKeys work on whatever is selected.
func investigateKeys() []binding {
	return []binding{
		{
			keys: keys("l"), label: "logs", help: "Follow its logs, or those of the marked rows merged",
			run: (*model).openLogs, disabled: alreadyIn(scopeLogs),
		},
		{
			keys: keys("t"), label: "timeline", help: "Show its timeline",
			run: (*model).openTimeline, disabled: alreadyIn(scopeTimeline),
		},
		{
			keys: keys("v"), label: "JSON", help: "Show its JSON",
			run: (*model).openJSON, disabled: alreadyIn(scopeJSON),
		},
		{
			keys: keys("s"), label: "shell", help: "Open a shell in one of its tasks", changes: true,
			run: (*model).openShell, disabled: (*model).whyNoShell,
		},
	}
}

func alreadyIn(s scope) func(*model) string {
	return func(m *model) string {
		return unless(m.top().scope() != s, "This is it. Press esc to go back.")
	}
}

// allocNodeOrJob is the allocation, node or job that a subject is or belongs to, or zero.
func (m *model) allocNodeOrJob(s cluster.Subject) cluster.Subject {
	if s.Kind == cluster.KindAlloc || s.Kind == cluster.KindNode {
		return s
	}
	if job := jobOf(m.snap, s); job.ID != "" {
		return job.Subject()
	}
	return cluster.Subject{}
}

// An allocPane shows one allocation, and can switch to the one that it replaced
// or that replaces it.
type allocPane interface {
	pane
	alloc(m *model) *cluster.Alloc // nil if it shows something else
	switchToAlloc(m *model, a *cluster.Alloc) tea.Cmd
}

func replacementKeys() []binding {
	return []binding{
		replacementKey("[", "previous", (*cluster.Snapshot).Predecessor),
		replacementKey("]", "next", (*cluster.Snapshot).Successor),
	}
}

func replacementKey(key, which string, find func(*cluster.Snapshot, *cluster.Alloc) *cluster.Alloc) binding {
	return binding{
		keys: keys(key),
		help: "Turn to the " + which + " allocation in its chain of replacements",
		run: on(func(p allocPane, m *model) tea.Cmd {
			return p.switchToAlloc(m, find(m.snap, p.alloc(m)))
		}),
		disabled: on(func(p allocPane, m *model) string {
			a := p.alloc(m)
			return unless(a != nil && find(m.snap, a) != nil, "Nomad knows no "+which+" allocation.")
		}),
	}
}

// noLongerExists is the notice for a pane whose subject has gone.
func noLongerExists(s cluster.Subject) string {
	return "Nomad no longer has this " + string(s.Kind) + ": it was purged or garbage-collected."
}
