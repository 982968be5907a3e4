package cluster

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Clean makes other people's text safe for one line of a terminal. Line breaks
// and tabs become spaces; control characters, invalid bytes and marks that
// reorder text are spelled out, so that an escape sequence stays text and two
// names that differ never look the same.
func Clean(s string) string {
	if !strings.ContainsFunc(s, isUnsafeRune) {
		return s
	}
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == '\n' || r == '\r' || r == '\t':
			out.WriteByte(' ')
		case size == 1 && isUnsafeRune(r):
			fmt.Fprintf(&out, `\x%02x`, s[0])
		case r != utf8.RuneError && isUnsafeRune(r):
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteString(s[:size])
		}
		s = s[size:]
	}
	return out.String()
}

func isUnsafeRune(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == unicode.MaxASCII
	}
	return r == utf8.RuneError || unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// ShellQuote makes s one word of a shell command that is safe to show and to paste.
func ShellQuote(s string) string {
	needsQuoting := func(r rune) bool {
		isPlain := unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("_@%+:,./-", r)
		return r >= utf8.RuneSelf || !isPlain
	}
	switch {
	case s != "" && !strings.ContainsFunc(s, needsQuoting):
		return s
	case !strings.ContainsFunc(s, isUnsafeRune):
		return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
	}
	var out strings.Builder
	for _, c := range []byte(s) {
		if c < ' ' || c >= unicode.MaxASCII || c == '\'' || c == '\\' {
			fmt.Fprintf(&out, `\x%02x`, c)
		} else {
			out.WriteByte(c)
		}
	}
	return "$'" + out.String() + "'"
}

// ShortID is the prefix of an ID that Nomad's own tools show.
func ShortID(id string) string { return id[:min(len(id), 8)] }

// MatchGlob matches as Nomad matches datacenters and namespaces: * stands for any
// text, and no other character is special.
func MatchGlob(pattern, text string) bool {
	prefix, pattern, hasStar := strings.Cut(pattern, "*")
	if !hasStar {
		return prefix == text
	}
	text, matched := strings.CutPrefix(text, prefix)
	for matched {
		var literal string
		literal, pattern, hasStar = strings.Cut(pattern, "*")
		if !hasStar {
			return strings.HasSuffix(text, literal)
		}
		_, text, matched = strings.Cut(text, literal)
	}
	return false
}
