package views

import (
	"strings"

	"charm.land/lipgloss/v2"

	"drover/theme"
)

// A box is one of theme.Boxes: a Lip Gloss style with padding and a border. Boxes
// are drawn in every frame, so the functions here read the style's measurements
// and do not call Style.Render. BenchmarkSidePane compares the two ways.

// Inside returns the frame that is left inside a box.
func (f Frame) Inside(box lipgloss.Style) Frame {
	return f.WithSize(f.Width-box.GetHorizontalFrameSize(), f.Height-box.GetVerticalFrameSize())
}

// Boxed draws a box's top padding, left border and left padding around lines that
// were made for Inside(box). The padding on the right is left unwritten.
func Boxed(box lipgloss.Style, lines []Line) []Line {
	edge := leftEdge(box)
	top := box.GetPaddingTop()
	out := make([]Line, top+len(lines))
	for i, line := range lines {
		out[top+i] = Join(edge, line)
	}
	return out
}

// WrapInBox wraps a line to fit inside a box, and draws the box.
func (f Frame) WrapInBox(box lipgloss.Style, l Line) []Line {
	return Boxed(box, f.Inside(box).Wrap(l, 0))
}

// leftEdge returns what a box puts before each line.
func leftEdge(box lipgloss.Style) Line {
	if !box.GetBorderLeft() {
		return Spaces(box.GetPaddingLeft())
	}
	return Text(theme.Border, box.GetBorderStyle().Left+strings.Repeat(" ", box.GetPaddingLeft()))
}
