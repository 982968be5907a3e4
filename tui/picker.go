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
	name   string
	all    []choice
	rows   []choice
	query  search.Query
	cursor int
}

type choice struct {
	name, note string
	take       func() tea.Cmd
}

// pick opens a picker on one of its choices. Its prompt takes the keys.
func (m *model) pick(name string, choices []choice, current int) tea.Cmd {
	p := &picker{name: name, all: choices, rows: choices, cursor: current}
	m.push(p)
	m.ask(prompt{
		label: name + ": ", hint: "type or use the arrows   enter choose   esc back",
		change: func(text string) tea.Cmd {
			p.query, p.cursor = search.Parse(text), 0
			p.rows = search.Find(p.query, p.all, func(c choice) search.Row { return search.Row{Name: c.name} }).Rows
			return nil
		},
		done: func(string) tea.Cmd {
			if m.pop(); len(p.rows) > 0 {
				return p.rows[p.cursor].take()
			}
			return nil
		},
		cancel: func() tea.Cmd { m.pop(); return nil },
	}, "")
	return nil
}

func (p *picker) scope() scope                   { return scopeReading }
func (p *picker) title() string                  { return p.name }
func (p *picker) subject() cluster.Subject       { return cluster.Subject{} }
func (p *picker) update(*model, tea.Msg) tea.Cmd { return nil }
func (p *picker) move(_ *model, n int)           { p.cursor = max(min(p.cursor+n, len(p.rows)-1), 0) }

func (p *picker) view(_ *model, f views.Frame) (lines []views.Line) {
	if len(p.rows) == 0 {
		return f.Empty("Nothing matches.")
	}
	for i := max(p.cursor-f.Height+1, 0); i < len(p.rows) && len(lines) < f.Height; i++ {
		name := views.Plain(p.rows[i].name)
		name = views.Pad(name.Highlight(p.query.Highlight(search.Name, name.String())), 20)
		lines = append(lines, f.Choice(name.Add(theme.Dim, "  "+p.rows[i].note), i == p.cursor, false))
	}
	return lines
}

func (m *model) pickOrder() tea.Cmd {
	t := m.table()
	titles, now := t.sortings()
	choices := []choice{{"default", "what matters most comes first", func() tea.Cmd { t.sortBy(views.Order{}); return nil }}}
	for _, title := range titles {
		c := choice{name: strings.ToLower(title)}
		order := views.Order{Title: title}
		if title == now.Title {
			c.note, order.Reversed = "choose it again to reverse", !now.Reversed
		}
		c.take = func() tea.Cmd { t.sortBy(order); return nil }
		choices = append(choices, c)
	}
	return m.pick("Sort by", choices, slices.Index(titles, now.Title)+1)
}

func (m *model) pickNamespace() tea.Cmd {
	jobs := map[string]int{}
	for _, j := range m.snap.Jobs() {
		jobs[j.Namespace]++
	}
	narrow := func(namespace string) func() tea.Cmd {
		return func() tea.Cmd {
			// An action must not reach rows that were marked in another namespace.
			for _, p := range slices.Concat(m.tabs, m.stack) {
				if t, ok := p.(table); ok {
					t.clearMarks()
				}
			}
			m.snap = scoped(m.snap, namespace)
			m.diagnosis.redo()
			return nil
		}
	}
	names := m.snap.Access.Namespaces
	choices := []choice{{"all namespaces", human.Count(len(m.snap.Jobs()), "job"), narrow("")}}
	for _, name := range names {
		choices = append(choices, choice{name, human.Count(jobs[name], "job"), narrow(name)})
	}
	return m.pick("Namespace", choices, slices.Index(names, m.snap.Scope)+1)
}
