package search

import (
	"slices"
	"strings"

	"github.com/sahilm/fuzzy"

	"drover/human"
)

// Highlight lists the characters of a cell that the query matches, as rising
// byte offsets. Call it for visible rows only, with the text as it is shown.
func (q Query) Highlight(field Field, text string) []int {
	var offsets []int
	for _, clause := range q.clauses {
		for _, t := range clause {
			if t.isNegated {
				continue
			}
			for i := range t.patterns {
				offsets = append(offsets, t.patterns[i].matchOffsets(t.field, field, text)...)
			}
		}
	}
	slices.Sort(offsets)
	return slices.Compact(offsets)
}

// matchOffsets lists the characters that the pattern of a term for termField
// matches in a cell that shows cellField.
func (p *pattern) matchOffsets(termField, cellField Field, text string) []int {
	showsNamespace := cellField == Name && (termField == anyField || termField == Job)
	if p.qualified != nil && showsNamespace && !p.isSubstringOf(text) {
		return p.qualified.matchOffsets(termField, text)
	}
	if termField == Job && cellField == Name {
		cellField = Job // a name starts with its job
	}
	switch {
	case termField != anyField && termField != cellField:
		return nil
	case cellField == ID || cellField == Status || cellField == Namespace && termField == anyField:
		return p.prefixOffsets(termField, cellField, text)
	case cellField == Cell:
		found, _ := p.findWord(text)
		return found.charOffsets(text)
	case termField != anyField:
		found, _ := p.findFieldValue(text)
		return found.charOffsets(text)
	}
	found, foundScore := bestSubstring(p, text)
	if foundScore != noMatch || cellField == Text || !p.allowsFuzzy() {
		return found.charOffsets(text)
	}
	if cellField == Node {
		text = withoutDomain(text)
	}
	start, end := human.RunSuffix(text)
	offsets := p.fuzzyOffsets(withoutRunSuffix(text))
	for i := range offsets {
		if offsets[i] >= start {
			offsets[i] += end - start
		}
	}
	return offsets
}

func (p *pattern) prefixOffsets(termField, cellField Field, text string) []int {
	switch {
	case termField == anyField && len(p.text) < minPrefixLen:
		return nil
	case cellField == ID && strings.HasPrefix(p.lower, text):
		// The cell shows a short ID, and the pattern is longer.
		return byteRange{end: len(text)}.charOffsets(text)
	}
	return byteRange{end: prefixLen(text, p.lower, true)}.charOffsets(text)
}

func (p *pattern) fuzzyOffsets(text string) []int {
	var indexOffsets []int
	if p.index != "" {
		stem, index := cutIndex(text)
		if !strings.HasPrefix(index, p.index) {
			return nil
		}
		indexOffsets = byteRange{start: len(stem), end: len(stem) + len(p.index)}.charOffsets(text)
		text = stem
	}
	var offsets []int
	if !p.matchesFuzzily(text, func(offset int) { offsets = append(offsets, offset) }) {
		return nil
	}
	// The library's choice is better, as it prefers the starts of words, but it
	// always ignores case.
	if matches := fuzzy.FindNoSort(p.stem, []string{text}); p.ignoresCase && len(matches) > 0 {
		offsets = matches[0].MatchedIndexes
	}
	return append(offsets, indexOffsets...)
}

// charOffsets lists the offset in text of each character in the range.
func (r byteRange) charOffsets(text string) []int {
	var offsets []int
	for i := range text[r.start:r.end] {
		offsets = append(offsets, r.start+i)
	}
	return offsets
}
