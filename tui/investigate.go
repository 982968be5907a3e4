package tui

import (
	tea "charm.land/bubbletea/v2"

	"drover/cluster"
)

// investigateKeys work on whatever is selected.
func investigateKeys() []binding {
	return []binding{
		{
			keys: keys("l"), footerLabel: "logs", help: "Follow its logs, or those of the marked rows merged",
			run: (*model).openLogs, whyDisabled: alreadyIn(scopeLogs),
		},
		{
			keys: keys("t"), footerLabel: "timeline", help: "Show its timeline",
			run: (*model).openTimeline, whyDisabled: alreadyIn(scopeTimeline),
		},
		{
			keys: keys("v"), footerLabel: "JSON", help: "Show its JSON",
			run: (*model).openJSON, whyDisabled: alreadyIn(scopeJSON),
		},
		{
			keys: keys("s"), footerLabel: "shell", help: "Open a shell in one of its tasks", changesCluster: true,
			run: (*model).openShell, whyDisabled: (*model).whyNoShell,
		},
		openVersionsKey(),
		openFilesKey(),
	}
}

func alreadyIn(s keyScope) func(*model) string {
	return func(m *model) string {
		return reasonUnless(m.topPane().keyScope() != s, "This is it. Press esc to go back.")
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
		run: onTopPane(func(p allocPane, m *model) tea.Cmd {
			return p.switchToAlloc(m, find(m.snap, p.alloc(m)))
		}),
		whyDisabled: onTopPane(func(p allocPane, m *model) string {
			a := p.alloc(m)
			return reasonUnless(a != nil && find(m.snap, a) != nil, "Nomad knows no "+which+" allocation.")
		}),
	}
}

// noLongerExists is the notice for a pane whose subject has gone.
func noLongerExists(s cluster.Subject) string {
	return "Nomad no longer has this " + string(s.Kind) + ": it was purged or garbage-collected."
}
