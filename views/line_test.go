package views

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"drover/theme"
)

func plainFrame(width int) Frame { return Frame{Theme: theme.New(theme.Terminal{}), Width: width} }

func textOf(lines []Line) (texts []string) {
	for _, l := range lines {
		texts = append(texts, l.String())
	}
	return texts
}

func TestTruncatingKeepsWhatTellsNamesApart(t *testing.T) {
	f := plainFrame(0)
	for _, tc := range []struct {
		got  Line
		want string
	}{
		{f.Truncate(Plain("exactly"), 7), "exactly"},
		{f.Truncate(Plain("too long"), 7), "too lo…"},
		{f.Truncate(Plain("注文サービス"), 6), "注文…"},
		{f.TruncateMiddle(Plain("payments-reconciler.app[12]"), 16), "paymen…r.app[12]"},
		{f.TruncateMiddle(Plain("注文サービス.app[0]"), 13), "注文….app[0]"},
		{Plain("a\x1b[2Jb"), `a\x1b[2Jb`},
	} {
		if tc.got.String() != tc.want {
			t.Errorf("%q, want %q", tc.got, tc.want)
		}
	}
}

func TestWrapLosesNothingAndFits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		part := rapid.StringOf(rapid.SampledFrom([]rune("ab  注é")))
		line := Plain(part.Draw(t, "first")).Add(theme.Bold, part.Draw(t, "second"))
		f := plainFrame(rapid.IntRange(4, 30).Draw(t, "width"))
		lines := f.Wrap(line, rapid.IntRange(0, 20).Draw(t, "indent"))
		if slices.ContainsFunc(lines, func(l Line) bool { return l.Width() > f.Width }) {
			t.Fatalf("too wide: %q", textOf(lines))
		}
		if strings.ReplaceAll(Join(lines...).String(), " ", "") != strings.ReplaceAll(line.String(), " ", "") {
			t.Fatalf("text was lost: %q", textOf(lines))
		}
	})
}

func TestHighlightCrossesStyles(t *testing.T) {
	got := Plain("注b").Add(theme.Dim, "@cd").Highlight([]int{0, 5})
	want := Line{{"注", theme.Match}, {"b", theme.Plain}, {"@", theme.Dim}, {"c", theme.Dim | theme.Match}, {"d", theme.Dim}}
	if !slices.Equal(got, want) {
		t.Errorf("%#v", got)
	}
}

func TestBarIsEmptyOrFullOnlyAtTheEnds(t *testing.T) {
	for part, want := range map[int]string{-1: "░░░░", 0: "░░░░", 1: "█░░░", 50: "██░░", 99: "███░", 100: "████", 300: "████"} {
		if got := plainFrame(0).bar(theme.Plain, part, 100, 4).String(); got != want {
			t.Errorf("%d%%: %s, want %s", part, got, want)
		}
	}
}

func TestDetailDropsLinesInOrder(t *testing.T) {
	lines := func(words string) (out []Line) {
		for word := range strings.FieldsSeq(words) {
			out = append(out, Plain(word))
		}
		return out
	}
	d := Detail{Body: lines("status tasks"), MinBodyLines: 1, FromNode: lines("stderr"), Fix: lines("fix"), Extra: lines("id")}
	for height, want := range map[int]struct {
		text string
		left int
	}{
		9: {"status|tasks|stderr||fix||id", 0},
		6: {"status|tasks|stderr||fix|id", 0},
		4: {"status|tasks|stderr|fix", 1},
		3: {"status|stderr|fix", 2},
		0: {"", 5},
	} {
		if got, left := d.shortenTo(height); strings.Join(textOf(got), "|") != want.text || left != want.left {
			t.Errorf("in %d lines: %q and %d left out, want %+v", height, textOf(got), left, want)
		}
	}
}

func TestAWrappedCommandIsStillOneCommand(t *testing.T) {
	got := textOf(plainFrame(30).shellCommand("nomad node drain -enable -force 2f6c81d0"))
	if want := []string{`$ nomad node drain -enable \`, "  -force 2f6c81d0"}; !slices.Equal(got, want) {
		t.Errorf("%q, want %q", got, want)
	}
}
