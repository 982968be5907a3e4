package search

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// pattern is one value to look for. Its methods allocate nothing.
type pattern struct {
	text        string
	lower       string // text in lower case
	ignoresCase bool   // it has no capital
	isExact     bool   // 'text
	isPrefix    bool   // ^text
	isSuffix    bool   // text$
	// In "web[3]" only the stem is matched fuzzily, so that web[13] is no match.
	stem, index string
	// The characters of text, and of its first minPrefixLen bytes, for the prefilter.
	chars, prefixChars charSet
	qualified          *qualifiedPattern // nil unless it has an @
}

func newPattern(word string) pattern {
	var isPrefix, isSuffix bool
	word, isExact := strings.CutPrefix(word, "'")
	if !isExact {
		word, isPrefix = strings.CutPrefix(word, "^")
		word, isSuffix = strings.CutSuffix(word, "$")
	}
	p := literalPattern(word)
	p.isExact = isExact
	p.isPrefix = isPrefix
	p.isSuffix = isSuffix
	p.qualified = splitAtNamespace(&p)
	return p
}

// literalPattern gives no character of word a special meaning.
func literalPattern(word string) pattern {
	p := pattern{text: word}
	p.lower = strings.ToLower(word)
	p.ignoresCase = p.text == p.lower
	p.stem, p.index = cutIndex(word)
	p.chars = charsOf(word) &^ nonASCII
	p.prefixChars = prefixCharsOf(word) &^ nonASCII
	return p
}

func (p *pattern) allowsFuzzy() bool { return !p.isExact && !p.isPrefix && !p.isSuffix }

// cutIndex splits "web[3]" into "web" and "[3]".
func cutIndex(s string) (stem, index string) {
	if i := strings.LastIndexByte(s, '['); i >= 0 {
		return s[:i], s[i:]
	}
	return s, ""
}

// byteRange is the part s[start:end] of a string.
type byteRange struct{ start, end int }

// lowerCaseBit turns an ASCII capital into its small letter.
const lowerCaseBit = 0x20

// findSubstring finds the first occurrence of the pattern at or after the offset from.
func (p *pattern) findSubstring(s string, from int) (byteRange, bool) {
	first := p.text[0]
	for start := from; start < len(s); start++ {
		if p.isPrefix && start > 0 {
			break
		}
		// Most positions are ruled out by one byte.
		if c := s[start]; c != first && c|lowerCaseBit != first && c < utf8.RuneSelf {
			continue
		}
		end := start + prefixLen(s[start:], p.text, p.ignoresCase)
		// A suffix may be followed by an index: web$ matches "web[3]".
		if end > start && (!p.isSuffix || end == len(s) || s[end] == '[') {
			return byteRange{start: start, end: end}, true
		}
	}
	return byteRange{}, false
}

func (p *pattern) isSubstringOf(s string) bool {
	_, ok := p.findSubstring(s, 0)
	return ok
}

// findFieldValue finds the pattern as the value of a field: at the start of a
// word, so that ns:prod leaves out preprod, and with its number whole, so that
// node:c1 leaves out c10. An exact pattern must be all of s.
func (p *pattern) findFieldValue(s string) (byteRange, bool) {
	if p.isExact {
		found, ok := p.findSubstring(s, 0)
		return found, ok && found.start == 0 && found.end == len(s)
	}
	return p.findWord(s)
}

// findWord finds the pattern at the start of a word, and with its number whole.
func (p *pattern) findWord(s string) (byteRange, bool) {
	for found, ok := p.findSubstring(s, 0); ok; found, ok = p.findSubstring(s, found.start+1) {
		splitsNumber := found.end < len(s) && isDigit(s[found.end-1]) && isDigit(s[found.end])
		if isWordStart(s, found.start) && !splitsNumber {
			return found, true
		}
	}
	return byteRange{}, false
}

// isPrefixOf reports whether an ID or a status starts with the pattern, in any case.
func (p *pattern) isPrefixOf(s string) bool {
	n := prefixLen(s, p.lower, true)
	return n > 0 && (!p.isSuffix || n == len(s))
}

// matchesFuzzily reports whether the stem's characters occur in s in order. It
// calls onMatch, unless that is nil, with the offset of each.
func (p *pattern) matchesFuzzily(s string, onMatch func(offset int)) bool {
	rest := p.stem
	want, size := utf8.DecodeRuneInString(rest)
	for i, r := range s {
		if rest == "" {
			break
		}
		if r == want || p.ignoresCase && toLower(r) == want {
			if onMatch != nil {
				onMatch(i)
			}
			rest = rest[size:]
			want, size = utf8.DecodeRuneInString(rest)
		}
	}
	return rest == ""
}

// prefixLen returns how many bytes at the start of s spell prefix, or 0 if s does
// not start with it. To ignore case, prefix must be in lower case.
func prefixLen(s, prefix string, ignoreCase bool) int {
	n := 0
	for n < len(s) && n < len(prefix) && s[n] == prefix[n] && s[n] < utf8.RuneSelf {
		n++
	}
	for _, want := range prefix[n:] {
		r, size := utf8.DecodeRuneInString(s[n:])
		if size == 0 || r != want && (!ignoreCase || toLower(r) != want) {
			return 0
		}
		n += size
	}
	return n
}

// toLower is unicode.ToLower with the ASCII case inlined.
func toLower(r rune) rune {
	switch {
	case r >= utf8.RuneSelf:
		return unicode.ToLower(r)
	case 'A' <= r && r <= 'Z':
		return r | lowerCaseBit
	}
	return r
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isWordByte(c byte) bool {
	lower := c | lowerCaseBit
	return isDigit(c) || 'a' <= lower && lower <= 'z' || c >= utf8.RuneSelf
}

func isWordStart(s string, i int) bool { return i == 0 || !isWordByte(s[i-1]) || !isWordByte(s[i]) }
