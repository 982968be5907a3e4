package theme

import (
	"strings"
	"testing"

	"charm.land/lipgloss/v2"
	uv "github.com/charmbracelet/ultraviolet"
)

// mergedStyle returns the layers of s as one Lip Gloss style.
func mergedStyle(p *palette, s Style) lipgloss.Style {
	merged := lipgloss.NewStyle()
	for _, layer := range p.layers(s) {
		merged = merged.Inherit(*layer)
	}
	return merged
}

// firstCell returns the cell that a terminal shows for the start of styled text.
func firstCell(text string) *uv.Cell {
	screen := uv.NewScreenBuffer(1, 1)
	uv.NewStyledString(text).Draw(screen, screen.Bounds())
	return screen.CellAt(0, 0)
}

func TestPaintLooksLikeLipGlossAndIsNoLonger(t *testing.T) {
	for _, colours := range []ColourDepth{Colours256, Colours16, NoColour} {
		for _, isLight := range []bool{false, true} {
			term := Terminal{Colours: colours, HasLightBackground: isLight}
			theme := New(term)
			for i := range styleCount {
				s := Style(i)
				var out strings.Builder
				theme.Paint(&out, "x", s)
				painted := out.String()
				rendered := mergedStyle(paletteFor(term), s).Render("x")
				if !firstCell(painted).Equal(firstCell(rendered)) || len(painted) > len(rendered) {
					t.Errorf("%+v, style %d: painted %q, and Lip Gloss renders %q", term, s, painted, rendered)
				}
			}
		}
	}
}

// BenchmarkPaint styles the spans of a screen of 40 rows, in both ways.
func BenchmarkPaint(b *testing.B) {
	const rows = 40
	const text = "payments-reconciler"
	row := []Style{Plain, Dim, Plain, Accent | Match, Plain, Dim, Plain, Good, Plain, Warning | Bold, Plain, Border}
	run := func(name string, paint func(*strings.Builder, Style)) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			var out strings.Builder
			for b.Loop() {
				out.Reset()
				for range rows {
					for _, s := range row {
						paint(&out, s)
					}
				}
			}
			b.ReportMetric(float64(out.Len()), "output-bytes")
		})
	}

	theme := New(Terminal{})
	run("sequences", func(out *strings.Builder, s Style) { theme.Paint(out, text, s) })

	var styles [styleCount]lipgloss.Style
	for i := range styleCount {
		s := Style(i)
		styles[s] = mergedStyle(dark256Palette(), s)
	}
	run("lipgloss", func(out *strings.Builder, s Style) { out.WriteString(styles[s].Render(text)) })
}

// BenchmarkNew is what the theme adds to the time before the first screen.
func BenchmarkNew(b *testing.B) {
	for b.Loop() {
		New(Terminal{})
	}
}
