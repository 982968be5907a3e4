// Package human writes durations, counts and lists as a person would say them,
// and orders names as a person would.
package human

import (
	"cmp"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

// Duration writes a duration rounded down: 40s, 14m, 2h5m, 3d. A negative one is 0s.
func Duration(d time.Duration) string {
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

// Count writes a number with its noun: "1 node", "3 nodes", "2 copies".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	stem, endsInY := strings.CutSuffix(noun, "y")
	afterVowel := strings.TrimRight(stem, "aeiou") != stem
	if endsInY && !afterVowel {
		noun = stem + "ie"
	}
	return strconv.Itoa(n) + " " + noun + "s"
}

// Plural picks the form of a word that goes with a number, such as "is" or "are".
func Plural(n int, one, many string) string {
	if n == 1 {
		return one
	}
	return many
}

// List joins names as a sentence does: "a, b and c". Of a total of more than
// len(names), it counts the rest: "a, b and 4 more".
func List(names []string, total int) string { return join(names, total, " and ") }

// Alternatives is List with "or".
func Alternatives(names []string, total int) string { return join(names, total, " or ") }

func join(names []string, total int, conjunction string) string {
	if rest := total - len(names); rest > 0 {
		return strings.Join(names, ", ") + conjunction + strconv.Itoa(rest) + " more"
	}
	last := len(names) - 1
	if last < 1 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:last], ", ") + conjunction + names[last]
}

// Truncate trims text and shortens it to at most n characters.
func Truncate(text string, n int) string {
	text = strings.TrimSpace(text)
	if len(text) <= n {
		return text
	}
	runes := []rune(text)
	if len(runes) <= n {
		return text
	}
	return string(runes[:n-3]) + "..."
}

// CompareNames orders names as people count: c2 comes before c10.
func CompareNames(a, b string) int {
	for a != "" && b != "" {
		if a[0] == b[0] && !isDigit(a[0]) {
			a = a[1:]
			b = b[1:]
			continue
		}
		// Compare two numbers whole, and anything else byte by byte.
		lengthA := leadingDigits(a)
		lengthB := leadingDigits(b)
		if lengthA == 0 || lengthB == 0 {
			return cmp.Compare(a[0], b[0])
		}
		if c := cmp.Or(cmp.Compare(lengthA, lengthB), cmp.Compare(a[:lengthA], b[:lengthB])); c != 0 {
			return c
		}
		a = a[lengthA:]
		b = b[lengthB:]
	}
	return cmp.Compare(len(a), len(b))
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func leadingDigits(s string) int { return len(s) - len(strings.TrimLeft(s, "0123456789")) }
