package tui

import (
	"fmt"
	"slices"

	tea "charm.land/bubbletea/v2"

	"drover/search"
	"drover/theme"
	"drover/views"
)

const scopeText keyScope = "In any text: logs, JSON, timelines, diffs and files"

const textSearchHint = "words  !not  this | that"

// A pagerPane embeds a pager, and has its keys beside its own.
type pagerPane interface {
	pane
	embeddedPager() *pager
}

func (p *pager) embeddedPager() *pager { return p }

// A lineMatcher keeps the numbers of the lines that match a query, and looks at
// each line of a growing document once.
type lineMatcher struct {
	text       string
	words      search.TextQuery
	lines      []int // in order
	scannedEnd int
}

func newLineMatcher(text string) lineMatcher {
	return lineMatcher{text: text, words: search.ParseTextQuery(text)}
}

func (lm *lineMatcher) isSet() bool { return !lm.words.IsEmpty() }

// scanNewLines keeps the new lines that match both the query and a filter.
func (lm *lineMatcher) scanNewLines(doc document, filter search.TextQuery) {
	if !lm.isSet() {
		return
	}
	first, end := doc.bounds()
	dropped, _ := slices.BinarySearch(lm.lines, first)
	lm.lines = lm.lines[dropped:]
	for n := max(lm.scannedEnd, first); n < end; n++ {
		if doc.matches(n, lm.words) && doc.matches(n, filter) {
			lm.lines = append(lm.lines, n)
		}
	}
	lm.scannedEnd = end
}

// nearest is n if that line matches, or else the next that does in a direction.
func (lm *lineMatcher) nearest(n int, dir direction) (line int, ok bool) {
	i, exact := slices.BinarySearch(lm.lines, n)
	if !exact && dir == backward {
		i--
	}
	if i < 0 || i >= len(lm.lines) {
		return 0, false
	}
	return lm.lines[i], true
}

func pagerKeys() []binding {
	onPager := func(handle func(*pager, *model)) func(*model) tea.Cmd {
		return onTopPane(func(p pagerPane, m *model) tea.Cmd {
			handle(p.embeddedPager(), m)
			return nil
		})
	}
	whyNoMatches := onTopPane(func(p pagerPane, _ *model) string {
		return reasonUnless(p.embeddedPager().search.isSet(), "Press / to search first.")
	})
	return []binding{
		{keys: keys("/"), footerLabel: "search", help: "Search the text", run: onPager((*pager).promptSearch)},
		{
			keys: keys("n"), footerLabel: "next", help: "Go to the next match",
			run: onPager((*pager).nextMatch), whyDisabled: whyNoMatches,
		},
		{
			keys: keys("N"), footerLabel: "previous", help: "Go to the previous match",
			run: onPager((*pager).previousMatch), whyDisabled: whyNoMatches,
		},
		{keys: keys("f"), footerLabel: "filter", help: "Show only the lines that match", run: onPager((*pager).promptFilter)},
		{keys: keys("w"), help: "Wrap long lines, or cut them", run: onPager((*pager).toggleWrap)},
		{keys: keys("right"), help: "Scroll cut lines to the right", run: onPager((*pager).scrollRight)},
		{keys: keys("left"), help: "Scroll cut lines to the left", run: onPager((*pager).scrollLeft)},
	}
}

func (p *pager) promptSearch(m *model) {
	top := p.top
	following := p.isFollowing
	from := top.line
	dir := forward
	if following {
		// What matters in a text that grows is near its end, so search upwards there.
		_, from = p.doc.bounds()
		dir = backward
	}
	find := func(text string) tea.Cmd {
		p.top = top
		p.isFollowing = following
		p.setSearch(text)
		p.jumpToMatch(from, dir)
		return nil
	}
	m.openPrompt(prompt{label: "/", hint: textSearchHint, onChange: find, onCancel: func() tea.Cmd { return find("") }}, "")
}

func (p *pager) setSearch(text string) {
	p.search = newLineMatcher(text)
	p.currentMatch = noLine
	p.extendDocument(p.doc)
}

func (p *pager) promptFilter(m *model) {
	before := p.filter.text
	set := func(text string) tea.Cmd {
		p.setFilter(text)
		return nil
	}
	restore := func() tea.Cmd { return set(before) }
	m.openPrompt(prompt{label: "filter: ", hint: textSearchHint, onChange: set, onCancel: restore}, before)
}

func (p *pager) setFilter(text string) {
	p.filter = newLineMatcher(text)
	p.setSearch(p.search.text)
}

func (p *pager) nextMatch(*model)     { p.jumpToMatch(p.currentMatch+1, forward) }
func (p *pager) previousMatch(*model) { p.jumpToMatch(p.currentMatch-1, backward) }

// jumpToMatch goes to the nearest match from a line in a direction, round the ends.
func (p *pager) jumpToMatch(from int, dir direction) {
	line, ok := p.search.nearest(from, dir)
	if !ok {
		otherEnd := -int(dir) * toEnd
		line, ok = p.search.nearest(otherEnd, dir)
	}
	if !ok {
		return
	}
	p.currentMatch = line
	p.isFollowing = false
	p.leftOffset = 0
	rows := p.drawLine(line)
	matchedRow := max(slices.IndexFunc(rows, views.Line.HasMatch), 0)
	p.top = p.addRows(position{line: line, row: matchedRow}, -p.frame.Height/3)

	body := p.doc.passage(p.frame, line).Body.String()
	offsets := p.search.words.Highlight(body)
	matchIsCutOff := !p.wrap && len(offsets) > 0 && !rows[0].HasMatch()
	if matchIsCutOff {
		p.leftOffset = max(views.Width(body[:offsets[0]])-p.frame.Width/4, 0)
	}
}

func (p *pager) toggleWrap(*model) {
	p.wrap = !p.wrap
	p.leftOffset = 0
}

func (p *pager) scrollRight(*model) {
	if !p.wrap {
		p.leftOffset += p.frame.Width / 3
	}
}

func (p *pager) scrollLeft(*model) { p.leftOffset = max(p.leftOffset-p.frame.Width/3, 0) }

func (p *pager) undo(*model) bool {
	switch {
	case p.search.isSet():
		p.setSearch("")
	case p.filter.isSet():
		p.setFilter("")
	default:
		return false
	}
	return true
}

// searchCaption says what is searched for and filtered.
func (p *pager) searchCaption(f views.Frame) views.Line {
	const maxQueryWidth = 16
	var filter, found views.Line
	if p.filter.isSet() {
		first, end := p.doc.bounds()
		filter = views.Join(
			views.Text(theme.Dim, "filter "),
			f.Truncate(views.Text(theme.Accent, p.filter.text), maxQueryWidth),
			views.Text(theme.Dim, fmt.Sprintf(" %d of %d", len(p.filter.lines), end-first)),
		)
	}
	if p.search.isSet() {
		found = f.Truncate(views.Text(theme.Accent, "/"+p.search.text), maxQueryWidth)
		matches := len(p.search.lines)
		i, onMatch := slices.BinarySearch(p.search.lines, p.currentMatch)
		switch {
		case matches == 0:
			found = found.Add(theme.Warning, " no match")
		case onMatch:
			found = found.Add(theme.Dim, fmt.Sprintf(" %d of %d", i+1, matches))
		default:
			found = found.Add(theme.Dim, fmt.Sprintf(" %d found", matches))
		}
	}
	return f.JoinWithDots(filter, found)
}
