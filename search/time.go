package search

import (
	"strings"
	"time"

	"drover/human"
)

// ParseAt is Parse for rows that have a Time. It also takes since:TIME and until:TIME, and
// leaves the rows in their order, where Parse ranks them.
// A length of time counts back from now, and a time of day is the last one up to latest.
func ParseAt(text string, now, latest time.Time) Query {
	q := Query{text: text, now: now, latest: latest, keepsOrder: true}
	q.parseWords(fieldsByName)
	return q
}

var timeFieldsByName = map[string]Field{"since": sinceField, "until": untilField}

// parseTimeTerm returns false for a term that has no value yet. One whose value is no time
// matches nothing, so that the hint is seen.
func (q *Query) parseTimeTerm(t term, name, value string) (term, bool) {
	t.field = timeFieldsByName[strings.ToLower(name)]
	if value == "" {
		return t, false
	}
	if q.now.IsZero() {
		q.hint = "no " + name + ": in this view (it narrows Events)"
		return t, true
	}
	from := q.now
	if strings.Contains(value, ":") {
		from = q.latest
	}
	at, err := human.ParseTime(value, from)
	if err != nil {
		q.hint = "no time " + value + " (use 15m, 02:04 or 2026-12-25T02:04)"
		return t, true
	}
	t.time = at
	return t, true
}

// matchesTime compares whole seconds, as the screen shows them, and includes the one named.
func (t *term) matchesTime(rowTime time.Time) bool {
	if t.time.IsZero() {
		return false
	}
	isWithin := rowTime.Unix() <= t.time.Unix()
	if t.field == sinceField {
		isWithin = rowTime.Unix() >= t.time.Unix()
	}
	return isWithin != t.isNegated
}
