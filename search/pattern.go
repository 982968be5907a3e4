package search

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// pattern is one value to look for. Its methods allocate nothing.
type pattern struct {
	text, lower    string
	fold           bool // smart case: it has no capital
	exact          bool
	atStart, atEnd bool
	// In "web[3]" only the stem is matched loosely, so that web[13] is no match.
	stem, index string
	// A row lacking one of these cannot match anywhere, or by prefix.
	letters, opening letters
}

func newPattern(word string) pattern {
	var p pattern
	if word, p.exact = strings.CutPrefix(word, "'"); !p.exact {
		word, p.atStart = strings.CutPrefix(word, "^")
		word, p.atEnd = strings.CutSuffix(word, "$")
	}
	p.text, p.lower = word, strings.ToLower(word)
	p.fold = p.text == p.lower
	p.stem, p.index = cutIndex(word)
	p.letters, p.opening = lettersOf(p.text)&^foreign, openingOf(p.text)&^foreign
	return p
}

func (p *pattern) loose() bool { return !p.exact && !p.atStart && !p.atEnd }

// cutIndex splits "web[3]" into "web" and "[3]".
func cutIndex(s string) (stem, index string) {
	if i := strings.LastIndexByte(s, '['); i >= 0 {
		return s[:i], s[i:]
	}
	return s, ""
}

// span is a range, of bytes unless it says otherwise.
type span struct{ from, to int }

// next finds the first occurrence of the whole pattern at or after from.
func (p *pattern) next(s string, from int) (span, bool) {
	first := p.text[0]
	for i := from; i < len(s); i++ {
		if p.atStart && i > 0 {
			break
		}
		if c := s[i]; c != first && c|0x20 != first && c < utf8.RuneSelf {
			continue
		}
		if n := prefixLen(s[i:], p.text, p.fold); n > 0 && (!p.atEnd || i+n == len(s) || s[i+n] == '[') {
			return span{i, i + n}, true
		}
	}
	return span{}, false
}

// word finds the pattern as the value of a field: at the start of a word, so
// that ns:prod leaves out preprod, and with its number whole, so that node:c1
// leaves out c10. An exact one must be all of s.
func (p *pattern) word(s string) (span, bool) {
	for at, ok := p.next(s, 0); ok; at, ok = p.next(s, at.from+1) {
		if p.exact {
			return at, at == span{0, len(s)}
		}
		if startsWord(s, at.from) && (at.to == len(s) || !isDigit(s[at.to-1]) || !isDigit(s[at.to])) {
			return at, true
		}
	}
	return span{}, false
}

// prefixOf reports whether an ID or a status starts with the pattern, in any case.
func (p *pattern) prefixOf(s string) bool {
	n := prefixLen(s, p.lower, true)
	return n > 0 && (!p.atEnd || n == len(s))
}

// scattered reports whether the stem's letters occur in s in order. It calls
// found, if there is one, with the offset of each.
func (p *pattern) scattered(s string, found func(offset int)) bool {
	rest := p.stem
	want, size := utf8.DecodeRuneInString(rest)
	for i, r := range s {
		if rest == "" {
			break
		}
		if r == want || p.fold && lower(r) == want {
			if found != nil {
				found(i)
			}
			rest = rest[size:]
			want, size = utf8.DecodeRuneInString(rest)
		}
	}
	return rest == ""
}

// prefixLen is how many bytes at the start of s spell prefix, or 0.
func prefixLen(s, prefix string, fold bool) int {
	n := 0
	for n < len(s) && n < len(prefix) && s[n] == prefix[n] && s[n] < utf8.RuneSelf {
		n++
	}
	for _, want := range prefix[n:] {
		r, size := utf8.DecodeRuneInString(s[n:])
		if size == 0 || r != want && (!fold || lower(r) != want) {
			return 0
		}
		n += size
	}
	return n
}

func lower(r rune) rune {
	switch {
	case r >= utf8.RuneSelf:
		return unicode.ToLower(r)
	case 'A' <= r && r <= 'Z':
		return r | 0x20
	}
	return r
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func inWord(c byte) bool { return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z' || c >= utf8.RuneSelf }

func startsWord(s string, i int) bool { return i == 0 || !inWord(s[i-1]) || !inWord(s[i]) }
