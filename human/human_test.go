package human_test

import (
	"slices"
	"testing"
	"time"

	"drover/human"
)

func TestDuration(t *testing.T) {
	for text, want := range map[string]string{
		"-5s": "0s", "59.9s": "59s", "60s": "1m", "90s": "1m30s", "14m30s": "14m", "2h5m": "2h5m", "30h10m": "30h", "80h": "3d",
	} {
		if d, _ := time.ParseDuration(text); human.Duration(d) != want {
			t.Errorf("%s: got %s, want %s", text, human.Duration(d), want)
		}
	}
}

func TestCountAndNameOrder(t *testing.T) {
	if got := human.Count(1, "copy") + ", " + human.Count(2, "copy") + ", " + human.Count(0, "day"); got != "1 copy, 2 copies, 0 days" {
		t.Error(got)
	}
	names := []string{"c10", "c2", "b", "c", "c2a", "c1"}
	if slices.SortFunc(names, human.CompareNames); !slices.Equal(names, []string{"b", "c", "c1", "c2", "c2a", "c10"}) {
		t.Error(names)
	}
}

func TestList(t *testing.T) {
	for want, got := range map[string]string{
		"":                human.List(nil, 0),
		"a":               human.List([]string{"a"}, 1),
		"a and b":         human.List([]string{"a", "b"}, 2),
		"a, b and c":      human.List([]string{"a", "b", "c"}, 3),
		"a, b and 4 more": human.List([]string{"a", "b"}, 6),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
