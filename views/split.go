package views

import (
	"slices"

	"drover/human"
)

const (
	// minSideBySideWidth is the least width at which the detail is beside the list.
	minSideBySideWidth = 150
	// The side pane's share of the width, in percent.
	sidePanePercent     = 40
	wideSidePanePercent = 46
	maxSidePaneWidth    = 100
	minSidePaneWidth    = 60
	// sidePaneTitleHeight is the title and an empty line.
	sidePaneTitleHeight = 2

	minListHeight   = 4
	separatorHeight = 1
	dividerMargins  = 4 // around the title on the separator
)

// SplitLayout is how a list and its detail share a frame.
type SplitLayout struct {
	List, Detail Frame
	isSideBySide bool
}

// SplitTableAndDetail shares the frame between a table of listHeight lines and its detail. The
// detail stays below, with at least detailPercent of the height, until there is room beside all
// of the columns. There it is wider if detailPercent is over half.
func (f Frame) SplitTableAndDetail(columns []Column, listHeight, detailPercent int) SplitLayout {
	roomBeside := f.Width - fullWidth(columns)
	if f.Width >= minSideBySideWidth && roomBeside >= minSidePaneWidth {
		return f.splitSideBySide(detailPercent, roomBeside)
	}
	maxListHeight := f.Height - separatorHeight - f.Height*detailPercent/100
	listHeight = min(max(listHeight, minListHeight), maxListHeight)
	detailPane := f.WithSize(f.Width, f.Height-listHeight-separatorHeight)
	return SplitLayout{
		List:   f.WithSize(f.Width, listHeight),
		Detail: detailPane.Inside(f.Theme.Boxes.Inset),
	}
}

func (f Frame) splitSideBySide(detailPercent, roomBeside int) SplitLayout {
	widthPercent := sidePanePercent
	if detailPercent > 50 {
		widthPercent = wideSidePanePercent
	}
	box := f.Theme.Boxes.SidePane
	paneWidth := min(f.Width*widthPercent/100, maxSidePaneWidth) + box.GetBorderLeftSize()
	paneWidth = min(paneWidth, roomBeside)
	return SplitLayout{
		List:         f.narrowed(paneWidth),
		Detail:       f.WithSize(paneWidth, f.Height-sidePaneTitleHeight).Inside(box),
		isSideBySide: true,
	}
}

// Draw draws a list and its detail together.
func (s SplitLayout) Draw(list []Line, d Detail) []Line {
	titleWidth := s.Detail.Width
	if !s.isSideBySide {
		titleWidth = s.List.Width - dividerMargins
	}
	detail, dropped := s.Detail.fitDetail(d, titleWidth)
	var moreHint Line
	if dropped > 0 {
		moreHint = KeyHint("d", human.Count(dropped, "more line"))
	}
	list = ExactHeight(list, s.List.Height)
	boxes := &s.List.Theme.Boxes
	if !s.isSideBySide {
		separator := s.List.HorizontalLine(d.Title, moreHint)
		return slices.Concat(list, []Line{separator}, Boxed(boxes.Inset, detail))
	}
	title := []Line{s.Detail.AlignLeftAndRight(d.Title, moreHint), nil}
	return s.List.addSidePane(list, append(title, detail...))
}

// addSidePane makes each line as wide as the frame, and puts the pane's border and
// lines to the right. It changes lines in place.
func (f Frame) addSidePane(lines, pane []Line) []Line {
	edge := leftEdge(f.Theme.Boxes.SidePane)
	for i, paneLine := range ExactHeight(pane, len(lines)) {
		left := f.Truncate(lines[i], f.Width)
		lines[i] = Join(left, Spaces(f.Width-left.Width()), edge, paneLine)
	}
	return lines
}
