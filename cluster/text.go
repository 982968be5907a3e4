package cluster

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Clean makes other people's text safe for one line of a terminal. Line breaks
// and tabs become spaces; control characters, invalid bytes and marks that
// reorder text are spelled out, so that an escape sequence stays text and two
// names that differ never look the same.
func Clean(s string) string {
	if !strings.ContainsFunc(s, unsafeRune) {
		return s
	}
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == '\n' || r == '\r' || r == '\t':
			out.WriteByte(' ')
		case size == 1 && unsafeRune(r):
			fmt.Fprintf(&out, `\x%02x`, s[0])
		case r != utf8.RuneError && unsafeRune(r):
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteString(s[:size])
		}
		s = s[size:]
	}
	return out.String()
}

func unsafeRune(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == 0x7f
	}
	return r == utf8.RuneError || unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// ShellQuote makes s one word of a shell command that is safe to show and to paste.
func ShellQuote(s string) string {
	special := func(r rune) bool {
		return r >= utf8.RuneSelf || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_@%+:,./-", r)
	}
	switch {
	case s != "" && !strings.ContainsFunc(s, special):
		return s
	case !strings.ContainsFunc(s, unsafeRune):
		return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
	}
	var out strings.Builder
	for _, c := range []byte(s) {
		if c < ' ' || c >= 0x7f || c == '\'' || c == '\\' {
			fmt.Fprintf(&out, `\x%02x`, c)
		} else {
			out.WriteByte(c)
		}
	}
	return "$'" + out.String() + "'"
}

// ShortID is the prefix of an ID that Nomad's own tools show.
func ShortID(id string) string { return id[:min(len(id), 8)] }

// Span writes a duration as an operator would say it, rounded down: 40s, 14m,
// 2h5m, 3d. A negative one is 0s.
func Span(d time.Duration) string {
	const day = 24 * time.Hour
	in := func(d, unit time.Duration, name string) string { return strconv.Itoa(int(d/unit)) + name }
	switch {
	case d < time.Minute:
		return in(max(d, 0), time.Second, "s")
	case d < 5*time.Minute && d%time.Minute >= time.Second:
		return in(d, time.Minute, "m") + in(d%time.Minute, time.Second, "s")
	case d < time.Hour:
		return in(d, time.Minute, "m")
	case d < 10*time.Hour && d%time.Hour >= time.Minute:
		return in(d, time.Hour, "h") + in(d%time.Hour, time.Minute, "m")
	case d < 2*day:
		return in(d, time.Hour, "h")
	}
	return in(d, day, "d")
}

// Count writes a number with its noun: "1 node", "3 nodes".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	if stem, ok := strings.CutSuffix(noun, "y"); ok && !strings.ContainsAny(stem[max(0, len(stem)-1):], "aeiou") {
		noun = stem + "ie"
	}
	return strconv.Itoa(n) + " " + noun + "s"
}

// CompareNames orders names as people count: c2 comes before c10.
func CompareNames(a, b string) int {
	digits := func(s string) int { return len(s) - len(strings.TrimLeft(s, "0123456789")) }
	for a != "" && b != "" {
		if c := a[0]; c == b[0] && (c < '0' || c > '9') {
			a, b = a[1:], b[1:]
			continue
		}
		n, m := digits(a), digits(b)
		if n == 0 || m == 0 {
			n, m = 1, 1
		}
		if c := cmp.Or(cmp.Compare(n, m), cmp.Compare(a[:n], b[:m])); c != 0 {
			return c
		}
		a, b = a[n:], b[m:]
	}
	return cmp.Compare(len(a), len(b))
}
