package tui

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"drover/cluster"
	"drover/theme"
	"drover/views"
)

func pagerFrame(width, height int) views.Frame {
	return views.Frame{Theme: theme.New(theme.Terminal{})}.WithSize(width, height)
}

func logOf(dropped int, texts ...string) logDocument {
	text := logDocument{dropped: dropped}
	for _, t := range texts {
		text.lines = append(text.lines, cluster.LogLine{Source: &cluster.LogSource{}, Text: t})
	}
	return text
}

func rowsOf(lines []views.Line) (rows []string) {
	for _, l := range lines {
		rows = append(rows, strings.TrimSpace(l.String()))
	}
	return rows
}

func TestPager(t *testing.T) {
	f := pagerFrame(10, 3)
	p := pager{frame: f, canFollow: true, isFollowing: true, wrap: true, currentMatch: noLine}
	shows := func(why string, want ...string) {
		t.Helper()
		if got := rowsOf(p.draw(f, nil, "")); !slices.Equal(got, want) {
			t.Fatalf("%s: shows %q, want %q", why, got, want)
		}
	}
	lines := []string{"one", "two is too long for a row", "three", "four"}
	p.extendDocument(logOf(0, lines...))
	shows("it starts at the end", "for a row", "three", "four")
	p.move(nil, -1)
	p.extendDocument(logOf(0, append(lines, "five")...))
	shows("scrolling up pauses", "too long", "for a row", "three")
	p.move(nil, 2)
	p.extendDocument(logOf(1, append(lines[1:], "five", "six")...))
	shows("scrolling to the end follows", "four", "five", "six")
	p.setFilter("^t")
	shows("a filter", "too long", "for a row", "three")
	p.undo(nil)

	p.search, p.wrap = newLineMatcher("row | six"), false
	p.extendDocument(p.doc)
	p.jumpToMatch(0, forward)
	shows("a match beyond the edge slides into view", "▌… row", "…", "…")
	p.jumpToMatch(p.currentMatch-1, backward)
	shows("a search goes round the ends", "four", "five", "▌six")
}

// Whatever is done to it, a pager shows a window on the lines that pass its
// filter, as full as can be.
func TestPagerShowsAWindow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := pagerFrame(20, 5)
		p := pager{doc: drawnDocument(nil), frame: f, canFollow: true, isFollowing: true, wrap: true, currentMatch: noLine}
		var texts []string
		dropped := 0
		t.Repeat(map[string]func(*rapid.T){
			"write": func(t *rapid.T) {
				texts = append(texts, fmt.Sprint(dropped+len(texts), strings.Repeat(" 界x", rapid.IntRange(0, 20).Draw(t, "words"))))
				if len(texts) > 8 {
					texts, dropped = texts[1:], dropped+1
				}
				p.extendDocument(logOf(dropped, texts...))
			},
			"move":   func(t *rapid.T) { p.move(nil, rapid.SampledFrom([]int{-toEnd, -5, -1, 1, 5, toEnd}).Draw(t, "by")) },
			"filter": func(t *rapid.T) { p.setFilter(rapid.SampledFrom([]string{"", "1", "!x", "none"}).Draw(t, "by")) },
			"search": func(*rapid.T) {
				p.search = newLineMatcher("2")
				p.extendDocument(p.doc)
				p.jumpToMatch(p.currentMatch+1, forward)
			},
			"wrap": func(*rapid.T) { p.wrap = !p.wrap },
			"resize": func(t *rapid.T) {
				f = f.WithSize(rapid.IntRange(1, 40).Draw(t, "width"), rapid.IntRange(1, 9).Draw(t, "height"))
			},
			"": func(t *rapid.T) {
				got := rowsOf(p.draw(f, nil, ""))
				var all []string
				for i, text := range texts {
					if p.filter.words.Matches("", text) {
						all = append(all, rowsOf(p.drawLine(dropped+i))...)
					}
				}
				window, whole := strings.Join(got, "\n"), strings.Join(all, "\n")
				if len(all) > 0 && (len(got) != min(len(all), f.Height) || !strings.Contains(whole, window) || p.isFollowing && !strings.HasSuffix(whole, window)) {
					t.Fatalf("shows %q of %q", got, all)
				}
			},
		})
	})
}

func BenchmarkFilterAFullLog(b *testing.B) {
	line := strings.Repeat("GET /orders/1234 took 12 ms ", 6)
	p := pager{doc: logOf(0, slices.Repeat([]string{line}, 50_000)...), wrap: true}
	for b.Loop() {
		p.setFilter("error")
		p.draw(pagerFrame(160, 40), nil, "")
	}
}
