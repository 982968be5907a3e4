package human

import (
	"errors"
	"strings"
	"time"
)

// ParseTime reads a time in the past: a length of time ago, a time of day, a date with
// or without one, or RFC 3339. A time of day is the latest such time up to now. A time
// without a zone is in now's.
func ParseTime(text string, now time.Time) (time.Time, error) {
	text = strings.ToUpper(strings.Join(strings.Fields(text), " "))
	if text == "NOW" {
		return now, nil
	}
	zone := now.Location()
	if rest, ok := strings.CutSuffix(text, "UTC"); ok {
		text = strings.TrimSpace(rest)
		zone = time.UTC
	}
	for _, layout := range []string{"15:04", "15:04:05", "3:04PM", "3:04 PM"} {
		if clock, err := time.Parse(layout, text); err == nil {
			return latestTimeOfDay(clock, now.In(zone)), nil
		}
	}
	dated := strings.Replace(text, " ", "T", 1)
	for _, layout := range []string{
		time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05 -0700", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly,
	} {
		if t, err := time.ParseInLocation(layout, dated, zone); err == nil {
			return t, nil
		}
	}
	if ago, err := ParseDuration(strings.TrimPrefix(strings.TrimSuffix(text, "AGO"), "-")); err == nil {
		return now.Add(-ago), nil
	}
	return time.Time{}, errors.New("write a time such as 15m (ago), 02:04, 2026-12-25 02:04 or 2026-12-25T02:04:00Z")
}

func latestTimeOfDay(clock, now time.Time) time.Time {
	year, month, day := now.Date()
	t := time.Date(year, month, day, clock.Hour(), clock.Minute(), clock.Second(), clock.Nanosecond(), now.Location())
	if t.After(now) {
		return t.AddDate(0, 0, -1)
	}
	return t
}
