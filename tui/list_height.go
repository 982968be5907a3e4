package tui

import "drover/views"

// headingHeight is the columns' titles, and the line that says what a sort by usage covers.
func (l *list[T]) headingHeight() int {
	if l.listing.IsByUsage(l.order) {
		return 2
	}
	return 1
}

// listHeight is the number of lines of the table and of what stands under it, or 0 without rows.
func (l *list[T]) listHeight(m *model, f views.Frame) int {
	if len(l.rows) == 0 {
		return 0
	}
	height := l.headingHeight() + len(l.rows)
	if l.linesBelow != nil {
		height += len(l.linesBelow(m, f))
	}
	return height
}

func (l *list[T]) split(m *model, f views.Frame) views.SplitLayout {
	return f.SplitTableAndDetail(l.listing.TableColumns(f, l.order), l.listHeight(m, f), l.detailPercent)
}

// wholeHeight is the least height at which every row shows, and the whole detail of each.
// It is the frame's own if that is not enough.
func (l *list[T]) wholeHeight(m *model, f views.Frame) int {
	listHeight := l.listHeight(m, f)
	if listHeight >= f.Height {
		return f.Height
	}
	detailFrame := l.split(m, f).Detail
	detailHeight := len(l.detail(m, detailFrame).AllLines())
	for _, row := range l.rows {
		detailHeight = max(detailHeight, len(l.listing.Detail(detailFrame, row, m.diagnosis.result).AllLines()))
	}
	for height := listHeight; height < f.Height; height++ {
		split := l.split(m, f.WithSize(f.Width, height))
		if split.List.Height >= listHeight && split.Detail.Height >= detailHeight {
			return height
		}
	}
	return f.Height
}
