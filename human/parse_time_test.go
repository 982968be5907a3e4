package human

import (
	"testing"
	"time"
)

func TestTimesAsPeopleTypeThem(t *testing.T) {
	now := time.Date(2026, 12, 25, 3, 0, 0, 0, time.FixedZone("CET", 3600))
	for text, want := range map[string]string{
		"15m":                         "2026-12-25T01:45:00Z",
		" 15 minutes ago ":            "2026-12-25T01:45:00Z",
		"-2d":                         "2026-12-23T02:00:00Z",
		"now":                         "2026-12-25T02:00:00Z",
		"02:04":                       "2026-12-25T01:04:00Z",
		"2:04:30":                     "2026-12-25T01:04:30Z",
		"23:10":                       "2026-12-24T22:10:00Z",
		"2:04pm":                      "2026-12-24T13:04:00Z",
		"01:30 UTC":                   "2026-12-25T01:30:00Z",
		"2026-12-24":                  "2026-12-23T23:00:00Z",
		"2026-12-25\u00a002:04":       "2026-12-25T01:04:00Z",
		"2026-12-25t02:04:05z":        "2026-12-25T02:04:05Z",
		"2026-12-25 02:04:05.5-05:00": "2026-12-25T07:04:05.5Z",
		"":                            "",
		"15":                          "",
		"25:00":                       "",
		"2026-02-30":                  "",
		"yesterday-ish":               "",
	} {
		got, err := ParseTime(text, now)
		if (err != nil) != (want == "") || err == nil && got.UTC().Format(time.RFC3339Nano) != want {
			t.Errorf("%q: got %v, %v; want %q", text, got, err, want)
		}
	}
}
