package tui

import (
	"cmp"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"drover/cluster"
	"drover/views"
)

// helpPane lists every key, starting with those of the pane that it covers.
type helpPane struct {
	scroll
	sections []views.HelpSection
}

func (m *model) toggleHelp() tea.Cmd {
	if _, open := m.topPane().(*helpPane); open {
		m.popPane()
		return nil
	}
	active := m.activeKeyScopes()
	sections := helpSections(m.keyTable)
	// The innermost scope gets the highest index, and one that does not apply gets -1.
	slices.Reverse(active)
	if m.past != nil {
		active = append(slices.DeleteFunc(active, func(s keyScope) bool { return s == scopeTime }), scopeTime)
	}
	slices.SortStableFunc(sections, func(a, b views.HelpSection) int {
		return slices.Index(active, keyScope(b.Heading)) - slices.Index(active, keyScope(a.Heading))
	})
	m.pushPane(&helpPane{sections: sections})
	return nil
}

func helpSections(table []keySection) []views.HelpSection {
	var sections []views.HelpSection
	for _, s := range table {
		help := views.HelpSection{Heading: string(s.keyScope)}
		for _, b := range s.bindings {
			input := cmp.Or(b.keysInHelp, strings.Join(b.keys, " "))
			help.Entries = append(help.Entries, views.HelpEntry{Input: input, Meaning: b.help})
		}
		sections = append(sections, help)
	}
	return append(sections, views.HelpSection{Heading: "What to type after /", Entries: []views.HelpEntry{
		{Input: "payrec", Meaning: "Letters in order: finds payments-reconciler. Node names and the start of an ID match too"},
		{Input: "web api", Meaning: "Both terms; write web | api for either"},
		{Input: "'web !api", Meaning: "Exactly these letters, and not those"},
		{Input: "node:c1", Meaning: "One field; also job: ns: status: id:"},
		{Input: "is:mismatch", Meaning: "Desired and actual status disagree; also is:unhealthy is:stopping is:draining is:finished is:all"},
		{Input: "since:15m", Meaning: "In Events, from that time on; also until:02:04"},
	}})
}

func (h *helpPane) keyScope() keyScope             { return scopeNone }
func (h *helpPane) title() string                  { return "Help" }
func (h *helpPane) subject() cluster.Subject       { return cluster.Subject{} }
func (h *helpPane) update(*model, tea.Msg) tea.Cmd { return nil }

func (h *helpPane) view(_ *model, f views.Frame) []views.Line {
	return h.visibleLines(f.Help(h.sections), f.Height)
}
