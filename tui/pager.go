package tui

import (
	"math"
	"slices"

	"drover/search"
	"drover/views"
)

// A document is the text in a pager. Its lines keep their numbers while more
// are added at the end and dropped from the start.
type document interface {
	bounds() (first, end int)
	matches(n int, words search.TextQuery) bool
	passage(f views.Frame, n int) views.PagerLine
}

// drawnDocument is a document whose lines are drawn already.
type drawnDocument []views.PagerLine

func (d drawnDocument) bounds() (first, end int) { return 0, len(d) }

func (d drawnDocument) matches(n int, words search.TextQuery) bool {
	return words.Matches(d[n].Prefix.String(), d[n].Body.String())
}

func (d drawnDocument) passage(_ views.Frame, n int) views.PagerLine { return d[n] }

// A position is a row of the screen: a line, and one of the rows it wraps into.
type position struct{ line, row int }

func (a position) before(b position) bool {
	if a.line != b.line {
		return a.line < b.line
	}
	return a.row < b.row
}

// A direction through a document is added to a line number to go one line that way.
type direction int

const (
	forward  direction = 1
	backward direction = -1
)

// noLine is not the number of any line.
const noLine = -1

// A pager scrolls, wraps, searches and filters a document. It draws only the
// lines in view. Logs, JSON and timelines embed it.
type pager struct {
	doc   document
	frame views.Frame // as last drawn
	top   position
	// canFollow makes the pager follow the end whenever it is scrolled there.
	canFollow   bool
	isFollowing bool
	wrap        bool
	leftOffset  int // columns scrolled to the right, when lines are cut

	filter       lineMatcher
	search       lineMatcher
	currentMatch int // its line, or noLine
}

func newPager(m *model, canFollow bool) pager {
	return pager{
		doc:          drawnDocument(nil),
		frame:        m.paneFrame(),
		canFollow:    canFollow,
		isFollowing:  canFollow,
		wrap:         true,
		currentMatch: noLine,
	}
}

// extendDocument shows a later state of the same document.
func (p *pager) extendDocument(doc document) {
	p.doc = doc
	p.filter.scanNewLines(doc, search.TextQuery{})
	p.search.scanNewLines(doc, p.filter.words)
}

// replaceDocument shows a document whose lines may all have changed.
func (p *pager) replaceDocument(doc document) {
	p.filter = newLineMatcher(p.filter.text)
	p.search = newLineMatcher(p.search.text)
	p.extendDocument(doc)
}

// followEnd scrolls to the end, and stays there as the document grows.
func (p *pager) followEnd() {
	p.isFollowing = true
	p.currentMatch = noLine
}

// nearestLine finds the first line that passes the filter, from n in a direction.
func (p *pager) nearestLine(n int, dir direction) (line int, ok bool) {
	if p.filter.isSet() {
		return p.filter.nearest(n, dir)
	}
	first, end := p.doc.bounds()
	if dir == forward {
		n = max(n, first)
	} else {
		n = min(n, end-1)
	}
	return n, first <= n && n < end
}

// drawLine gives the rows that a line takes on the screen.
func (p *pager) drawLine(n int) []views.Line {
	layout := views.PagerOptions{ShouldWrap: p.wrap, HorizontalOffset: p.leftOffset, Highlights: []search.TextQuery{p.filter.words, p.search.words}}
	return p.frame.PagerRows(p.doc.passage(p.frame, n), layout, n == p.currentMatch)
}

// addRows goes n rows from a position, as far as the document reaches.
func (p *pager) addRows(from position, n int) position {
	at := position{line: from.line, row: from.row + n}
	for at.row < 0 {
		previous, ok := p.nearestLine(at.line-1, backward)
		if !ok {
			return position{line: at.line}
		}
		at = position{line: previous, row: at.row + len(p.drawLine(previous))}
	}
	for {
		height := len(p.drawLine(at.line))
		next, ok := p.nearestLine(at.line+1, forward)
		if at.row < height || !ok {
			return position{line: at.line, row: min(at.row, height-1)}
		}
		at = position{line: next, row: at.row - height}
	}
}

// clampTop puts the top on a line that exists, with no blank rows below the end.
// It returns the lowest position for the top, unless there is nothing to show.
func (p *pager) clampTop() (lowest position, ok bool) {
	lastLine, ok := p.nearestLine(math.MaxInt, backward)
	if !ok {
		return position{}, false
	}
	lastRow := position{line: lastLine, row: len(p.drawLine(lastLine)) - 1}
	lowest = p.addRows(lastRow, 1-max(p.frame.Height, 1))
	if p.isFollowing || lowest.before(p.top) {
		p.top = lowest
	} else if line, _ := p.nearestLine(p.top.line, forward); line != p.top.line {
		p.top = position{line: line}
	}
	p.top.row = min(p.top.row, len(p.drawLine(p.top.line))-1)
	return lowest, true
}

func (p *pager) move(_ *model, n int) {
	lowest, ok := p.clampTop()
	switch {
	case !ok:
		p.isFollowing = p.canFollow
		return
	case n >= toEnd:
		p.top = lowest
	case n <= -toEnd:
		p.top = position{}
	default:
		p.top = p.addRows(p.top, n)
	}
	p.isFollowing = false
	p.clampTop()
	if p.canFollow && p.top == lowest && (n > 0 || p.currentMatch == noLine) {
		p.followEnd()
	}
}

// draw shows the document under some fixed lines, or else why it is empty.
func (p *pager) draw(f views.Frame, head []views.Line, whyEmpty string) []views.Line {
	p.frame = f.WithSize(f.Width, f.Height-len(head))
	if _, ok := p.clampTop(); !ok {
		if first, end := p.doc.bounds(); first < end {
			whyEmpty = "No line matches the filter. Press esc to clear it."
		}
		return slices.Concat(head, f.EmptyListMessage(whyEmpty))
	}
	lines := slices.Concat(head, p.drawLine(p.top.line)[p.top.row:])
	n, ok := p.nearestLine(p.top.line+1, forward)
	for ok && len(lines) < f.Height {
		lines = append(lines, p.drawLine(n)...)
		n, ok = p.nearestLine(n+1, forward)
	}
	return lines[:min(len(lines), f.Height)]
}
