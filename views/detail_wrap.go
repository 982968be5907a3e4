package views

import (
	"slices"
	"strings"
)

// fitDetail returns at most the frame's height of a detail's lines, and how many it dropped.
// Lines that are too long are wrapped as far as there are free rows, and truncated
// after that. The title, for which there are titleWidth cells, counts as the last of them.
func (f Frame) fitDetail(d Detail, titleWidth int) (lines []Line, dropped int) {
	lines, dropped = d.shortenTo(f.Height)
	lines = f.wrapIntoFreeRows(lines, f.Height-len(lines))
	if free := f.Height - len(lines); free > 0 && d.Title.Width() > titleWidth {
		lines = slices.Concat(f.wrapIntoFreeRows([]Line{d.Title}, free-1), lines)
	}
	return lines, dropped
}

// WholeDetail returns a detail with its title, and nothing cut, for a pane that scrolls.
func (f Frame) WholeDetail(d Detail) []Line {
	var lines []Line
	for _, line := range append([]Line{d.Title, nil}, d.AllLines()...) {
		lines = append(lines, f.Wrap(line, hangingIndent(line))...)
	}
	return lines
}

func (f Frame) wrapIntoFreeRows(lines []Line, free int) []Line {
	fitted := make([]Line, 0, len(lines))
	for _, line := range lines {
		if free == 0 || line.Width() <= f.Width {
			fitted = append(fitted, f.Truncate(line, f.Width))
			continue
		}
		wrapped := f.Wrap(line, hangingIndent(line))
		if len(wrapped) > free+1 {
			wrapped = wrapped[:free+1]
			last, _ := wrapped[free].SplitAtWidth(f.Width - 1)
			wrapped[free] = Join(last, dimmed(f.Theme.Ellipsis))
		}
		free -= len(wrapped) - 1
		fitted = append(fitted, wrapped...)
	}
	return fitted
}

// hangingIndent keeps what is wrapped clear of a line's label or ID, if it has one.
func hangingIndent(line Line) int {
	const plainIndent = 2
	label, _ := line.SplitAtWidth(propertyLabelWidth)
	if strings.HasSuffix(label.String(), "  ") {
		return propertyLabelWidth
	}
	return plainIndent
}
