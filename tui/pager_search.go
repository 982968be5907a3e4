package tui

import (
	"fmt"
	"slices"

	tea "charm.land/bubbletea/v2"

	"drover/theme"
	"drover/views"
)

const scopeText scope = "In logs, JSON and timelines"

// A paged pane embeds a pager, and has its keys beside its own.
type paged interface {
	pane
	text() *pager
}

func (p *pager) text() *pager { return p }

func textKeys() []binding {
	do := func(act func(*pager, *model)) func(*model) tea.Cmd {
		return on(func(p paged, m *model) tea.Cmd { act(p.text(), m); return nil })
	}
	noSearch := on(func(p paged, _ *model) string {
		if p.text().found.on() {
			return ""
		}
		return "Press / to search first."
	})
	return []binding{
		{keys: keys("/"), label: "search", help: "Search the text", run: do((*pager).askSearch)},
		{keys: keys("n"), label: "next", help: "Go to the next match", disabled: noSearch, run: do(func(p *pager, _ *model) { p.jump(p.current+1, 1) })},
		{keys: keys("N"), label: "previous", help: "Go to the previous match", disabled: noSearch, run: do(func(p *pager, _ *model) { p.jump(p.current-1, -1) })},
		{keys: keys("f"), label: "filter", help: "Show only the lines that match", run: do((*pager).askFilter)},
		{keys: keys("w"), help: "Wrap long lines, or cut them", run: do(func(p *pager, _ *model) { p.wrap, p.left = !p.wrap, 0 })},
		{keys: keys("right"), help: "Scroll cut lines to the right", run: do(func(p *pager, _ *model) { p.slide(1) })},
		{keys: keys("left"), help: "Scroll cut lines to the left", run: do(func(p *pager, _ *model) { p.slide(-1) })},
	}
}

const textSyntax = "words  !not  this | that"

func (p *pager) askSearch(m *model) {
	top, following := p.top, p.following
	// What matters in a text that grows is near its end, so search upwards there.
	from, direction := top.line, 1
	if following {
		_, from = p.doc.bounds()
		direction = -1
	}
	find := func(text string) tea.Cmd {
		p.top, p.following, p.current, p.found = top, following, noLine, newSieve(text)
		p.extend(p.doc)
		p.jump(from, direction)
		return nil
	}
	m.ask(prompt{label: "/", hint: textSyntax, change: find, cancel: func() tea.Cmd { return find("") }}, "")
}

func (p *pager) askFilter(m *model) {
	before := p.filter.text
	set := func(text string) tea.Cmd { p.setFilter(text); return nil }
	m.ask(prompt{label: "filter: ", hint: textSyntax, change: set, cancel: func() tea.Cmd { return set(before) }}, before)
}

func (p *pager) setFilter(text string) {
	p.filter, p.found, p.current = newSieve(text), newSieve(p.found.text), noLine
	p.extend(p.doc)
}

// jump goes to the nearest match from a line in a direction, round the ends.
func (p *pager) jump(from, direction int) {
	line, ok := nearest(p.found.lines, from, direction)
	if !ok {
		line, ok = nearest(p.found.lines, -direction*toEnd, direction)
	}
	if !ok {
		return
	}
	p.current, p.following, p.left = line, false, 0
	rows := p.rows(line)
	row := max(slices.IndexFunc(rows, views.Line.Matched), 0)
	p.top = p.walk(place{line, row}, -p.frame.Height/3)
	body := p.doc.passage(p.frame, line).Body.String()
	if offsets := p.found.words.Highlight(body); !p.wrap && len(offsets) > 0 && !rows[0].Matched() {
		p.left = max(views.Width(body[:offsets[0]])-p.frame.Width/4, 0)
	}
}

func (p *pager) slide(direction int) {
	if !p.wrap {
		p.left = max(p.left+direction*p.frame.Width/3, 0)
	}
}

func (p *pager) undo(*model) bool {
	switch {
	case p.found.on():
		p.found, p.current = sieve{}, noLine
	case p.filter.on():
		p.setFilter("")
	default:
		return false
	}
	return true
}

// state is the part of a caption that says what is searched for and filtered.
func (p *pager) state(f views.Frame) views.Line {
	const room = 16
	var filter, found views.Line
	if p.filter.on() {
		first, end := p.doc.bounds()
		filter = views.Join(views.Text(theme.Dim, "filter "), f.Cut(views.Text(theme.Accent, p.filter.text), room)).
			Add(theme.Dim, fmt.Sprintf(" %d of %d", len(p.filter.lines), end-first))
	}
	if p.found.on() {
		found = f.Cut(views.Text(theme.Accent, "/"+p.found.text), room)
		switch i, at := slices.BinarySearch(p.found.lines, p.current); {
		case len(p.found.lines) == 0:
			found = found.Add(theme.Warning, " no match")
		case at:
			found = found.Add(theme.Dim, fmt.Sprintf(" %d of %d", i+1, len(p.found.lines)))
		default:
			found = found.Add(theme.Dim, fmt.Sprintf(" %d found", len(p.found.lines)))
		}
	}
	return f.Dotted(filter, found)
}
