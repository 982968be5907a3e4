// Package theme maps meanings to colours, glyphs, borders and padding, which it
// defines with Lip Gloss. Colour is never the only signal, so every theme is
// complete without it.
package theme

import (
	"image/color"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"
)

// Theme is how everything looks on one terminal.
type Theme struct {
	Terminal
	Glyphs
	Boxes Boxes
	// sequences holds the escape sequence that starts each Style.
	sequences [styleCount]string
}

// New makes the theme for a terminal.
func New(term Terminal) *Theme {
	border := lipgloss.NormalBorder()
	glyphs := unicodeGlyphs(border)
	if term.IsASCIIOnly {
		border = lipgloss.ASCIIBorder()
		glyphs = asciiGlyphs(border)
	}
	t := &Theme{Terminal: term, Glyphs: glyphs, Boxes: newBoxes(border)}
	palette := paletteFor(term)
	for s := range styleCount {
		t.sequences[s] = escapeSequence(palette.layers(Style(s)))
	}
	return t
}

// Paint appends text in a style.
//
// It runs for every span of every frame, so it writes a sequence that New derived
// from the Lip Gloss styles. BenchmarkPaint compares that with Style.Render.
func (t *Theme) Paint(out *strings.Builder, text string, s Style) {
	sequence := t.sequences[s]
	out.WriteString(sequence)
	out.WriteString(text)
	if sequence != "" {
		out.WriteString(ansi.ResetStyle)
	}
}

// escapeSequence returns one sequence that turns on the attributes of all the
// layers, or "" if they have none. It knows the attributes that palettes use.
func escapeSequence(layers []*lipgloss.Style) string {
	var attributes ansi.Style
	for _, layer := range layers {
		if layer.GetReverse() {
			attributes = attributes.Reverse(true)
		}
		if colour := layer.GetBackground(); isSet(colour) {
			attributes = attributes.BackgroundColor(colour)
		}
		if colour := layer.GetForeground(); isSet(colour) {
			attributes = attributes.ForegroundColor(colour)
		}
		if layer.GetFaint() {
			attributes = attributes.Faint()
		}
		if layer.GetBold() {
			attributes = attributes.Bold()
		}
		if layer.GetUnderline() {
			attributes = attributes.Underline(true)
		}
	}
	if len(attributes) == 0 {
		return ""
	}
	return attributes.String()
}

func isSet(colour color.Color) bool { return colour != lipgloss.NoColor{} }
