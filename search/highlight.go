package search

import (
	"slices"
	"strings"

	"github.com/sahilm/fuzzy"
)

// Highlight lists the characters of a cell that the query matches, as rising
// byte offsets. Call it for visible rows only, with the text as it is shown.
func (q Query) Highlight(field Field, text string) []int {
	var offsets []int
	for _, clause := range q.clauses {
		for _, t := range clause {
			if t.not {
				continue
			}
			for i := range t.values {
				offsets = append(offsets, t.values[i].offsets(t.field, field, text)...)
			}
		}
	}
	slices.Sort(offsets)
	return slices.Compact(offsets)
}

func (p *pattern) offsets(asked, shown Field, text string) []int {
	if asked == Job && shown == Name {
		shown = Job // a name starts with its job
	}
	switch {
	case asked != anywhere && asked != shown:
		return nil
	case shown == ID || shown == Status || shown == Namespace && asked == anywhere:
		return p.prefixOffsets(text, asked == anywhere, shown == ID)
	case asked != anywhere:
		at, _ := p.word(text)
		return at.offsets(text)
	}
	if at, score := bestSpan(p, text); score > 0 || shown == Text || !p.loose() {
		return at.offsets(text)
	}
	if shown == Node {
		text = host(text)
	}
	return p.scatteredOffsets(text)
}

func (p *pattern) prefixOffsets(text string, bare, shortened bool) []int {
	switch {
	case bare && len(p.text) < minPrefix:
		return nil
	case shortened && strings.HasPrefix(p.lower, text):
		return span{0, len(text)}.offsets(text)
	}
	return span{0, prefixLen(text, p.lower, true)}.offsets(text)
}

func (p *pattern) scatteredOffsets(text string) []int {
	var offsets, tail []int
	if p.index != "" {
		stem, index := cutIndex(text)
		if !strings.HasPrefix(index, p.index) {
			return nil
		}
		tail, text = span{len(stem), len(stem) + len(p.index)}.offsets(text), stem
	}
	if !p.scattered(text, func(offset int) { offsets = append(offsets, offset) }) {
		return nil
	}
	// The library prefers the starts of words, but knows nothing of case.
	if found := fuzzy.FindNoSort(p.stem, []string{text}); p.fold && len(found) > 0 {
		offsets = found[0].MatchedIndexes
	}
	return append(offsets, tail...)
}

func (s span) offsets(text string) []int {
	var offsets []int
	for i := range text[s.from:s.to] {
		offsets = append(offsets, s.from+i)
	}
	return offsets
}
