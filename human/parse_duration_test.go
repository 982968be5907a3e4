package human

import (
	"strings"
	"testing"
	"time"
)

func TestDurationsAsPeopleTypeThem(t *testing.T) {
	for typed, want := range map[string]time.Duration{
		"0": 0, "90s": 90 * time.Second, "1h30m": 90 * time.Minute, "2d": 48 * time.Hour, "1d12h": 36 * time.Hour,
		"0.5d": 12 * time.Hour, "10 min": 10 * time.Minute, "2H": 2 * time.Hour, "1 hour 5 secs": time.Hour + 5*time.Second,
	} {
		if got, err := ParseDuration(typed); got != want || err != nil {
			t.Errorf("%q: got %v, %v; want %v", typed, got, err, want)
		}
	}
	for typed, want := range map[string]string{
		"90": "needs a unit: 90s, 90m or 90h", "-5m": "negative", "": "such as", "soon": "such as", "1d-3h": "such as", "1:30": "such as", "9999999d": "such as",
	} {
		if _, err := ParseDuration(typed); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", typed, err, want)
		}
	}
}
