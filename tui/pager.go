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
	matches(n int, words search.Words) bool
	passage(f views.Frame, n int) views.Passage
}

// passages is a document that is drawn already.
type passages []views.Passage

func (p passages) bounds() (first, end int) { return 0, len(p) }

func (p passages) matches(n int, words search.Words) bool {
	return words.Match(p[n].Lead.String(), p[n].Body.String())
}

func (p passages) passage(_ views.Frame, n int) views.Passage { return p[n] }

// A place is a row of the screen: a line, and one of the rows it wraps into.
type place struct{ line, row int }

func (a place) before(b place) bool { return a.line < b.line || a.line == b.line && a.row < b.row }

// A sieve keeps the numbers of the lines that match a query, and looks at each
// line of a growing document once.
type sieve struct {
	text    string
	words   search.Words
	lines   []int
	scanned int
}

func newSieve(text string) sieve { return sieve{text: text, words: search.ParseWords(text)} }

func (s *sieve) on() bool { return !s.words.Empty() }

// catchUp keeps the new lines that match both s and within.
func (s *sieve) catchUp(doc document, within search.Words) {
	if !s.on() {
		return
	}
	first, end := doc.bounds()
	dropped, _ := slices.BinarySearch(s.lines, first)
	s.lines = s.lines[dropped:]
	for n := max(s.scanned, first); n < end; n++ {
		if doc.matches(n, s.words) && doc.matches(n, within) {
			s.lines = append(s.lines, n)
		}
	}
	s.scanned = end
}

// A pager scrolls, wraps, searches and filters a document. It draws only the
// lines in view. Logs, JSON and timelines embed it.
type pager struct {
	doc   document
	frame views.Frame // as last drawn
	top   place
	// tails makes the pager follow the end whenever it is scrolled there.
	tails, following bool
	wrap             bool
	left             int

	filter, found sieve
	current       int // the line of the current match, or noLine
}

const noLine = -1

func newPager(m *model, tails bool) pager {
	return pager{doc: passages(nil), frame: m.frame(), tails: tails, following: tails, wrap: true, current: noLine}
}

// extend shows a later state of the same document.
func (p *pager) extend(doc document) {
	p.doc = doc
	p.filter.catchUp(doc, search.Words{})
	p.found.catchUp(doc, p.filter.words)
}

// replace shows a document whose lines may all have changed.
func (p *pager) replace(doc document) {
	p.filter, p.found = newSieve(p.filter.text), newSieve(p.found.text)
	p.extend(doc)
}

// step finds the nearest line that passes the filter, from n in a direction.
func (p *pager) step(n, direction int) (line int, ok bool) {
	if p.filter.on() {
		return nearest(p.filter.lines, n, direction)
	}
	first, end := p.doc.bounds()
	if direction > 0 {
		n = max(n, first)
	} else {
		n = min(n, end-1)
	}
	return n, first <= n && n < end
}

// nearest finds n among sorted lines, or else its neighbour in a direction.
func nearest(lines []int, n, direction int) (line int, ok bool) {
	i, exact := slices.BinarySearch(lines, n)
	if !exact && direction < 0 {
		i--
	}
	if i < 0 || i >= len(lines) {
		return 0, false
	}
	return lines[i], true
}

func (p *pager) rows(n int) []views.Line {
	layout := views.TextLayout{Wrap: p.wrap, Left: p.left, Marks: []search.Words{p.filter.words, p.found.words}}
	return p.frame.Rows(p.doc.passage(p.frame, n), layout, n == p.current)
}

// walk goes n rows from a place, as far as the document reaches.
func (p *pager) walk(from place, n int) place {
	at := place{from.line, from.row + n}
	for at.row < 0 {
		line, ok := p.step(at.line-1, -1)
		if !ok {
			return place{at.line, 0}
		}
		at = place{line, at.row + len(p.rows(line))}
	}
	for {
		height := len(p.rows(at.line))
		line, ok := p.step(at.line+1, 1)
		if at.row < height || !ok {
			return place{at.line, min(at.row, height-1)}
		}
		at = place{line, at.row - height}
	}
}

// settle puts the top on a line that exists, with no blank rows below the end.
// It returns the lowest place for the top, unless there is nothing to show.
func (p *pager) settle() (bottom place, ok bool) {
	last, ok := p.step(math.MaxInt, -1)
	if !ok {
		return place{}, false
	}
	bottom = p.walk(place{last, len(p.rows(last)) - 1}, 1-max(p.frame.Height, 1))
	if p.following || bottom.before(p.top) {
		p.top = bottom
	} else if line, _ := p.step(p.top.line, 1); line != p.top.line {
		p.top = place{line, 0}
	}
	p.top.row = min(p.top.row, len(p.rows(p.top.line))-1)
	return bottom, true
}

func (p *pager) move(_ *model, n int) {
	bottom, ok := p.settle()
	switch {
	case !ok:
		p.following = p.tails
		return
	case n >= toEnd:
		p.top = bottom
	case n <= -toEnd:
		p.top = place{}
	default:
		p.top = p.walk(p.top, n)
	}
	p.following = false
	p.settle()
	p.following = p.tails && p.top == bottom && (n > 0 || p.current == noLine)
	if p.following {
		p.current = noLine
	}
}

// draw shows the document under some fixed lines, or else why it is empty.
func (p *pager) draw(f views.Frame, head []views.Line, whyEmpty string) []views.Line {
	p.frame = f.Sized(f.Width, f.Height-len(head))
	if _, ok := p.settle(); !ok {
		if first, end := p.doc.bounds(); first < end {
			whyEmpty = "No line matches the filter. Press esc to clear it."
		}
		return slices.Concat(head, f.Empty(whyEmpty))
	}
	lines := slices.Concat(head, p.rows(p.top.line)[p.top.row:])
	for n, ok := p.step(p.top.line+1, 1); ok && len(lines) < f.Height; n, ok = p.step(n+1, 1) {
		lines = append(lines, p.rows(n)...)
	}
	return lines[:min(len(lines), f.Height)]
}
