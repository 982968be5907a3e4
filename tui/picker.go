package tui

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"drover/cluster"
	"drover/human"
	"drover/search"
	"drover/theme"
	"drover/views"
)

// A picker offers a few choices, which typing narrows down.
type picker struct {
	name     string
	choices  []choice
	matching []choice
	query    search.Query
	cursor   int
}

type choice struct {
	name     string
	note     string
	isOff    bool // it is dimmed, and its note says why
	onChoose func() tea.Cmd
}

// openPicker puts the cursor on one of the choices. Its prompt takes the keys.
func (m *model) openPicker(name string, choices []choice, cursor int) tea.Cmd {
	p := &picker{name: name, choices: choices, matching: choices, cursor: cursor}
	m.pushPane(p)
	m.openPrompt(prompt{
		label:    name + ": ",
		hint:     "type or use the arrows   enter choose   esc back",
		onChange: p.narrow,
		onEnter: func(string) tea.Cmd {
			m.popPane()
			if len(p.matching) == 0 {
				return nil
			}
			return p.matching[p.cursor].onChoose()
		},
		onCancel: m.goBack,
	}, "")
	return nil
}

func (p *picker) narrow(text string) tea.Cmd {
	p.query = search.Parse(text)
	p.matching = search.Find(p.query, p.choices, func(c choice) search.Row { return search.Row{Name: c.name} }).Rows
	// A name that is typed in full is meant, though others hold its letters.
	p.cursor = max(slices.IndexFunc(p.matching, func(c choice) bool { return strings.EqualFold(c.name, strings.TrimSpace(text)) }), 0)
	return nil
}

func (p *picker) keyScope() keyScope             { return scopeNone }
func (p *picker) title() string                  { return p.name }
func (p *picker) subject() cluster.Subject       { return cluster.Subject{} }
func (p *picker) update(*model, tea.Msg) tea.Cmd { return nil }
func (p *picker) move(_ *model, n int)           { p.cursor = clampIndex(p.cursor+n, len(p.matching)) }

func (p *picker) view(_ *model, f views.Frame) []views.Line {
	if len(p.matching) == 0 {
		return f.EmptyListMessage("Nothing matches.")
	}
	const maxNameWidth = 20
	nameWidth := 0
	for _, c := range p.choices {
		nameWidth = min(max(nameWidth, views.Plain(c.name).Width()), maxNameWidth)
	}
	// The note under the cursor is always whole, and the others are while rows are free.
	current := p.choiceLines(f, p.cursor, nameWidth, f.Height)
	first := max(p.cursor-max(f.Height-len(current), 0), 0)
	freeRows := f.Height - len(current) - (len(p.matching) - 1)
	var lines []views.Line
	for i := first; i < len(p.matching) && len(lines) < f.Height; i++ {
		if i == p.cursor {
			lines = append(lines, current...)
			continue
		}
		other := p.choiceLines(f, i, nameWidth, 1+freeRows)
		freeRows -= len(other) - 1
		lines = append(lines, other...)
	}
	return lines[:min(len(lines), f.Height)]
}

// choiceLines wraps a choice's note, or cuts it to one line if it would take more than maxLines.
func (p *picker) choiceLines(f views.Frame, i, nameWidth, maxLines int) []views.Line {
	const listMargin = 3
	const gap = "  "
	c := p.matching[i]
	name := views.Plain(c.name)
	if c.isOff {
		name = views.Text(theme.Dim, c.name)
	}
	name = name.Highlight(p.query.Highlight(search.Name, name.String()))
	line := views.PadRight(name, nameWidth).Add(theme.Dim, gap+c.note)
	lines := f.WithSize(f.Width-listMargin, f.Height).Wrap(line, nameWidth+len(gap))
	if len(lines) > maxLines {
		lines = []views.Line{f.Truncate(line, f.Width-listMargin)}
	}
	lines[0] = f.ListItem(lines[0], i == p.cursor, false)
	for n := 1; n < len(lines); n++ {
		lines[n] = f.ListItem(lines[n], false, false)
	}
	return lines
}

func (m *model) pickOrder() tea.Cmd {
	l := m.topList()
	sortBy := func(order views.SortOrder) func() tea.Cmd {
		return func() tea.Cmd {
			l.setSortOrder(order)
			return nil
		}
	}
	current := l.sortOrder()
	cursor := 0
	choices := []choice{{name: "default", note: "what matters most comes first", onChoose: sortBy(views.SortOrder{})}}
	for _, column := range l.sortChoices() {
		order := views.SortOrder{ColumnTitle: column.ColumnTitle}
		var note string
		if column.ColumnTitle == current.ColumnTitle {
			cursor = len(choices)
			note = "choose it again to reverse"
			order.IsReversed = !current.IsReversed
		}
		choices = append(choices, choice{name: column.Name, note: note, onChoose: sortBy(order)})
	}
	return m.openPicker("Sort by", choices, cursor)
}

func (m *model) pickNamespace() tea.Cmd {
	jobCounts := map[string]int{}
	for _, j := range m.snap.Jobs() {
		jobCounts[j.Namespace]++
	}
	namespaceChoice := func(name, namespace string, jobs int) choice {
		onChoose := func() tea.Cmd { return m.setNamespace(namespace) }
		return choice{name: name, note: human.Count(jobs, "job"), onChoose: onChoose}
	}
	names := m.snap.Access.Namespaces
	choices := []choice{namespaceChoice("all namespaces", "", len(m.snap.Jobs()))}
	for _, name := range names {
		choices = append(choices, namespaceChoice(name, name, jobCounts[name]))
	}
	return m.openPicker("Namespace", choices, slices.Index(names, m.snap.Scope)+1)
}

func (m *model) setNamespace(namespace string) tea.Cmd {
	// An action must not reach rows that were marked in another namespace.
	for _, p := range m.allPanes() {
		if l, ok := p.(listPane); ok {
			l.clearMarks()
		}
	}
	m.snap = m.snap.WithScope(namespace)
	m.live.snap = m.live.snap.WithScope(namespace)
	if !m.isReplay() {
		m.monitor.SetNamespace(namespace)
	}
	if !m.isLive() {
		return m.step(stay)
	}
	return nil
}
