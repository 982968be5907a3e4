package views

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"drover/theme"
)

func trimRight(lines []string) []string {
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " ")
	}
	return lines
}

func TestBoxesAreDrawnAsLipGlossRendersThem(t *testing.T) {
	const text = "one two three four five six seven eight nine ten"
	for _, term := range []theme.Terminal{{}, {IsASCIIOnly: true}} {
		f := Frame{Theme: theme.New(term), Width: 20}
		boxes := f.Theme.Boxes
		for _, box := range []lipgloss.Style{boxes.Inset, boxes.Message, boxes.SidePane, boxes.Quote, boxes.Column} {
			got := trimRight(textOf(f.WrapInBox(box, Plain(text))))
			want := trimRight(strings.Split(ansi.Strip(box.Width(f.Width).Render(text)), "\n"))
			if !slices.Equal(got, want) {
				t.Errorf("drew %q, and Lip Gloss renders %q", got, want)
			}
		}
	}
}

func TestColumnsKeepTheirStyles(t *testing.T) {
	f := plainFrame(8)
	left := []Line{Text(theme.Accent|theme.Bold, "注m").Add(theme.Dim, "[1m"), nil, Plain("c")}
	right := []Line{Text(theme.Critical|theme.Match, "d")}
	lines := f.joinColumns(f.Theme.Boxes.Column, [][]Line{left, right})
	want := []string{" 注m[1m  d      ", "                ", " c              "}
	if got := textOf(lines); !slices.Equal(got, want) {
		t.Errorf("%q, want %q", got, want)
	}
	styled := slices.DeleteFunc(lines[0], func(s span) bool { return s.style == theme.Plain })
	if want := Join(left[0], right[0]); !slices.Equal(styled, want) {
		t.Errorf("%#v, want %#v", styled, want)
	}
}

func TestWrapKeepsAHyphenatedNameWhole(t *testing.T) {
	got := textOf(plainFrame(22).Wrap(Plain("restart payments-reconciler"), 0))
	if want := []string{"restart", "payments-reconciler"}; !slices.Equal(got, want) {
		t.Errorf("%q, want %q", got, want)
	}
}

// BenchmarkSidePane puts a list and its detail side by side on a screen of 160x40,
// in both ways.
func BenchmarkSidePane(b *testing.B) {
	screen := plainFrame(0).WithSize(160, 40)
	layout := screen.SplitTableAndDetail(nil, screen.Height, 40)
	var list, detail []Line
	for i := range screen.Height {
		name := Plain(fmt.Sprintf("payments-reconciler.app[%d]", i))
		list = append(list, JoinNonEmpty(Spaces(columnGap), shortID("2f6c81d0"), name, Text(theme.Good, "running")))
		detail = append(detail, layout.Detail.property("Replaces", name)...)
	}
	run := func(name string, draw func() string) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				draw()
			}
		})
	}
	run("lines", func() string {
		return screen.Render(layout.List.addSidePane(slices.Clone(list), detail))
	})
	run("lipgloss", func() string {
		left := lipgloss.PlaceHorizontal(layout.List.Width, lipgloss.Left, layout.List.Render(list))
		right := screen.Theme.Boxes.SidePane.Render(screen.Render(detail))
		return lipgloss.JoinHorizontal(lipgloss.Top, left, right)
	})
}
