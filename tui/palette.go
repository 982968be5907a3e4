package tui

import (
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"drover/cluster"
	"drover/search"
	"drover/theme"
	"drover/views"
)

const paletteKeyName = ":"

// A palette finds any view, key, action, job, node or cluster by name. Its entries are
// made once, as it opens, so that they do not shift as the cluster changes.
type palette struct {
	entries  []*paletteEntry
	index    search.Index[*paletteEntry]
	matching []*paletteEntry
	query    search.Query
	cursor   int
	offset   int
}

type paletteEntry struct {
	views.PaletteEntry
	// words are others by which people may look for it.
	words   string
	subject cluster.Subject // of a job or a node
	// isOfOtherPane marks a key that means something only in another pane.
	isOfOtherPane bool
	onChoose      func() tea.Cmd
}

// selectionState is all that decides what a key acts on.
type selectionState struct {
	targets    []cluster.Subject
	row        cluster.Subject
	findingKey string
}

func (m *model) currentSelection() selectionState {
	s := selectionState{targets: m.targets(), row: m.topPane().subject()}
	if f := m.selectedFinding(); f != nil {
		s.findingKey = f.RowKey()
	}
	return s
}

func (s selectionState) equal(other selectionState) bool {
	return slices.Equal(s.targets, other.targets) && s.row == other.row && s.findingKey == other.findingKey
}

func paletteKey() binding {
	return binding{
		keys: keys(paletteKeyName), footerLabel: "find anything", isOnDivider: true,
		help: "Find any view, action, key, job, node or cluster by name",
		run:  (*model).openPalette, whyDisabled: (*model).whyNoPalette,
	}
}

// whyNoPalette keeps a question from being answered by anything but its own keys.
func (m *model) whyNoPalette() string {
	switch m.topPane().(type) {
	case *planPane, *quitPane:
		return "Answer this first, or press esc."
	}
	return ""
}

func (m *model) openPalette() tea.Cmd {
	p := &palette{entries: m.paletteEntries()}
	p.matching = p.entries
	p.index.Load(slices.Values(p.entries), (*paletteEntry).searchRow, func(e *paletteEntry) bool { return e.WhyOff == "" })
	m.pushPane(p)
	m.openPrompt(prompt{
		label:    paletteKeyName,
		hint:     "type or use the arrows   enter choose   esc back",
		onChange: func(text string) tea.Cmd { return p.narrow(m, text) },
		onEnter:  func(string) tea.Cmd { return p.choose(m) },
		onCancel: m.goBack,
	}, "")
	return nil
}

func (e *paletteEntry) searchRow() search.Row {
	row := search.Row{Name: e.Name, Status: e.Kind}
	if e.subject.Kind == cluster.KindNode {
		row.ID = e.subject.ID
	}
	if e.subject.Kind == "" {
		row.Prose[0] = e.words
		row.Prose[1] = e.Description
	}
	return row
}

func (p *palette) narrow(m *model, text string) tea.Cmd {
	// Names here have capitals that nobody means to match.
	text = strings.ToLower(strings.TrimLeft(text, paletteKeyName+" "))
	p.query = search.Parse(text)
	found, err := p.index.Find(m.ctx, p.query, (*paletteEntry).searchRow, nil)
	if err != nil {
		return nil
	}
	// What is typed in full is meant, though other entries hold its letters.
	typed := strings.Join(strings.Fields(text), " ")
	p.matching = found.Rows
	slices.SortStableFunc(p.matching, func(a, b *paletteEntry) int { return b.rank(typed) - a.rank(typed) })
	p.cursor = 0
	p.offset = 0
	return nil
}

// rank is highest if the text is the entry's name, and next if it is one of its words.
func (e *paletteEntry) rank(text string) int {
	const isName, isWord, isElsewhere = 2, 1, -1
	switch {
	case e.isOfOtherPane:
		return isElsewhere
	case strings.EqualFold(e.Name, text):
		return isName
	case e.words != "" && slices.Contains(strings.Split(e.words, ", "), text):
		return isWord
	}
	return 0
}

func (p *palette) choose(m *model) tea.Cmd {
	m.popPane()
	if len(p.matching) == 0 {
		return nil
	}
	entry := p.matching[p.cursor]
	if entry.WhyOff != "" {
		m.showWarning(entry.Name + " is off: " + entry.WhyOff)
		return nil
	}
	return entry.onChoose()
}

func (p *palette) keyScope() keyScope             { return scopeNone }
func (p *palette) title() string                  { return "Find" }
func (p *palette) subject() cluster.Subject       { return cluster.Subject{} }
func (p *palette) update(*model, tea.Msg) tea.Cmd { return nil }
func (p *palette) move(_ *model, n int)           { p.cursor = clampIndex(p.cursor+n, len(p.matching)) }

func (p *palette) caption(*model) views.Line {
	return views.Text(theme.Dim, fmt.Sprintf("%d of %d", min(p.cursor+1, len(p.matching)), len(p.matching)))
}

func (p *palette) view(_ *model, f views.Frame) []views.Line {
	if len(p.matching) == 0 {
		return f.EmptyListMessage("No view, action, job, node or cluster matches. To search the rows of a list, press esc and then /.")
	}
	height := max(f.Height-views.PaletteFooterHeight, 1)
	p.offset = max(min(p.offset, p.cursor), p.cursor-height+1)
	var entries []views.PaletteEntry
	for _, e := range p.matching[p.offset:min(p.offset+height, len(p.matching))] {
		entries = append(entries, e.PaletteEntry)
	}
	return f.Palette(entries, p.cursor-p.offset, p.query)
}
