package views

import (
	"slices"
	"strings"

	"drover/theme"
)

// A panel is one framed part of the overview.
type panel struct {
	title   string
	caption []Line // at the right end of its top border, as many parts as fit
	// draw returns no more lines than its frame has room for, and fewer if it has less to show.
	draw func(Frame) []Line
}

// What a panel's border and padding take.
const (
	panelBorderWidth  = 4
	panelBorderHeight = 2
)

func (f Frame) insidePanel() Frame {
	return f.WithSize(f.Width-panelBorderWidth, f.Height-panelBorderHeight)
}

// drawPanel fills the frame exactly.
func (f Frame) drawPanel(p panel) []Line {
	inside := f.insidePanel()
	border := func(text string) Line { return Text(theme.Border, text) }
	between := f.narrowed(2) // the corners
	title := Text(theme.Bold, p.title)
	const captionMargins = 7
	var caption Line
	for _, part := range p.caption {
		longer := f.JoinWithDots(caption, part)
		if longer.Width() > between.Width-title.Width()-captionMargins {
			break
		}
		caption = longer
	}
	lines := []Line{Join(border(f.Theme.TopLeft), between.HorizontalLine(title, caption), border(f.Theme.TopRight))}
	for _, line := range ExactHeight(p.draw(inside), inside.Height) {
		lines = append(lines, Join(border(f.Theme.VerticalLine+" "), f.exactWidth(line, inside.Width), border(" "+f.Theme.VerticalLine)))
	}
	return append(lines, border(f.Theme.BottomLeft+strings.Repeat(f.Theme.HorizontalLine, between.Width)+f.Theme.BottomRight))
}

// A panelRow is panels side by side, of one height and of equal widths.
type panelRow struct {
	panels []panel
	// fitsFirst keeps it on screen where not all rows fit. The others go from the bottom.
	fitsFirst bool
}

// frames splits a frame's width between the panels.
func (r panelRow) frames(f Frame) []Frame {
	frames := make([]Frame, len(r.panels))
	for i := range frames {
		left := f.Width * i / len(frames)
		right := f.Width * (i + 1) / len(frames)
		frames[i] = f.WithSize(right-left, f.Height)
	}
	return frames
}

// wantedHeight is that of the panel with the most to show, in a frame of that size.
func (r panelRow) wantedHeight(f Frame) int {
	height := 1
	for i, frame := range r.frames(f) {
		height = max(height, len(r.panels[i].draw(frame.insidePanel())))
	}
	return height + panelBorderHeight
}

func (r panelRow) draw(f Frame) []Line {
	lines := make([]Line, f.Height)
	for i, frame := range r.frames(f) {
		for y, line := range frame.drawPanel(r.panels[i]) {
			lines[y] = Join(lines[y], line)
		}
	}
	return lines
}

// minPanelHeight is the least that is worth a border, for a panel with much to show.
const minPanelHeight = 5

// panelRowHeights gives each row that fits a few lines, and then shares out more evenly among
// those that want it. A row that does not fit gets 0, and the last that does gets the rest.
func (f Frame) panelRowHeights(rows []panelRow) []int {
	heights := make([]int, len(rows))
	wanted := make([]int, len(rows))
	free := f.Height
	for _, isFirstPass := range []bool{true, false} {
		for i, row := range rows {
			if row.fitsFirst != isFirstPass {
				continue
			}
			wanted[i] = row.wantedHeight(f)
			if least := min(wanted[i], minPanelHeight); least <= free {
				heights[i] = least
				free -= least
			}
		}
	}
	for hasGrown := true; hasGrown; {
		hasGrown = false
		for i := range rows {
			if free > 0 && heights[i] > 0 && heights[i] < wanted[i] {
				heights[i]++
				free--
				hasGrown = true
			}
		}
	}
	for i, height := range slices.Backward(heights) {
		if height > 0 {
			heights[i] += free
			break
		}
	}
	return heights
}

func (f Frame) drawPanelRows(rows []panelRow) []Line {
	if f.Height < minPanelHeight {
		return nil
	}
	var lines []Line
	for i, height := range f.panelRowHeights(rows) {
		if height > 0 {
			lines = append(lines, rows[i].draw(f.WithSize(f.Width, height))...)
		}
	}
	return lines
}

// fitLines puts the count of the lines that do not fit in the place of the last that would.
func (f Frame) fitLines(lines []Line, total int) []Line {
	if total <= f.Height {
		return lines
	}
	shown := max(f.Height-1, 0)
	return append(lines[:shown:shown], andMore(total-shown))
}

// gridGap is the room between two columns of a grid.
const gridGap = 3

// gridColumns is how many entries of one width fit side by side.
func (f Frame) gridColumns(entryWidth int) int { return max((f.Width+gridGap)/(entryWidth+gridGap), 1) }

// grid fills as few columns as will do, from the left, with the first of total entries.
func (f Frame) grid(entries []Line, total int) []Line {
	columns := min(f.gridColumns(widest(entries, f.Width)), divideRoundingUp(len(entries), f.Height))
	rows := min(divideRoundingUp(total, columns), f.Height)
	lines := make([]Line, rows)
	for i, entry := range f.WithSize(f.Width, rows*columns).fitLines(entries, total) {
		left := i / rows * ((f.Width + gridGap) / columns)
		lines[i%rows] = Join(PadRight(lines[i%rows], left), entry)
	}
	return lines
}

func divideRoundingUp(a, b int) int { return (a + b - 1) / b }

// sentence wraps text to the frame, and cuts what exceeds its height.
func (f Frame) sentence(text Line) []Line { return firstN(f.Wrap(text, 0), f.Height) }
