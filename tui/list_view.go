package tui

import (
	"fmt"
	"slices"
	"strconv"

	"drover/cluster"
	"drover/human"
	"drover/theme"
	"drover/views"
)

func (l *list[T]) view(m *model, f views.Frame) []views.Line {
	if l.builtFor.valid && l.builtFor.isPast != f.IsPast {
		return nil // rows of the past must never stand under the live header, nor the reverse
	}
	var below []views.Line
	if l.linesBelow != nil {
		below = l.linesBelow(m, f)
	}
	if len(l.rows) == 0 {
		return slices.Concat(l.emptyView(m, f), below)
	}
	columns := l.listing.TableColumns(f, l.order)
	split := l.split(m, f)
	f = split.List
	l.height = max(f.Height-l.headingHeight(), 1)
	l.scrollToCursor()

	rows := l.visibleRows(f)
	if l.layoutWidth != f.Width {
		l.layout = nil
		l.layoutWidth = f.Width
	}
	l.layout = f.SizeColumns(columns, rows, l.layout)
	lines := append(f.Table(columns, rows, l.layout), below...)
	if l.listing.IsByUsage(l.order) {
		lines = slices.Insert(lines, 0, l.usageSortLine(f))
	}
	return split.Draw(lines, l.detail(m, split.Detail))
}

// scrollToCursor scrolls as little as it can to show the cursor and fill the screen.
func (l *list[T]) scrollToCursor() {
	l.offset = min(l.offset, l.cursor, len(l.rows)-l.height)
	l.offset = max(l.offset, l.cursor-l.height+1, 0)
}

func (l *list[T]) visibleRows(f views.Frame) []views.Row {
	rows := make([]views.Row, min(l.height, len(l.rows)-l.offset))
	for i := range rows {
		row := l.rows[l.offset+i]
		rows[i] = views.Row{
			Cells:     l.listing.Cells(f, row, l.query),
			IsCurrent: l.offset+i == l.cursor,
			IsMarked:  len(l.marks) > 0 && l.markIndex(l.listing.Subject(row)) >= 0,
		}
	}
	return rows
}

func (l *list[T]) detail(m *model, f views.Frame) views.Detail {
	row, ok := l.selectedRow()
	if !ok {
		return views.Detail{}
	}
	detail := l.listing.Detail(f, row, m.diagnosis.result)
	for _, section := range m.detailSections {
		detail.FromNode = append(detail.FromNode, section.lines(f, l.subject())...)
	}
	return detail
}

func (l *list[T]) emptyView(m *model, f views.Frame) []views.Line {
	noun := l.listing.Noun
	var hidden string
	if n := l.hiddenCount; n > 0 {
		hidden = fmt.Sprintf(" Press a to show %d that %s %s.", n, human.Plural(n, "is", "are"), l.hiddenAs)
	}
	switch {
	case m.snap.Connection.State == cluster.Connecting:
		return f.EmptyListMessage("Connecting to " + m.snap.Connection.Address + f.Theme.Ellipsis)
	case !l.builtFor.isFor(m.snap) && l.rowsPending():
		return nil
	case l.builtFor.search != "":
		why := "No " + noun + " matches " + l.builtFor.search + "."
		if hint := l.query.SyntaxHint(); hint != "" {
			why += " There is " + hint + "."
		}
		return f.EmptyListMessage(why + hidden + " Press esc to clear the search.")
	case l.hiddenCount > 0 && l.hiddenAs == hiddenAsFinished:
		return f.EmptyListMessage("No " + noun + " is current." + hidden)
	}
	return l.whyEmpty(m, f)
}

func (l *list[T]) caption(m *model) views.Line {
	f := m.screenFrame()
	var query, marks, hidden, position views.Line
	if l.search != "" {
		query = f.Truncate(views.Text(theme.Accent, "/"+l.search), f.Width/4)
	}
	if len(l.marks) > 0 {
		marks = views.Text(theme.Accent|theme.Bold, strconv.Itoa(len(l.marks))+" marked")
	}
	if l.unlistedMarkCount > 0 {
		marks = marks.Add(theme.Warning|theme.Bold, fmt.Sprintf(", %d not listed", l.unlistedMarkCount))
	}
	switch {
	case l.showHidden && l.hiddenAs != "":
		hidden = views.StateAndKey(l.hiddenAs+" shown", "a")
	case l.hiddenCount > 0 && l.hiddenAs == hiddenAsFinished:
		hidden = views.StateAndKey(fmt.Sprintf("%d finished hidden", l.hiddenCount), "a")
	case l.hiddenCount > 0:
		hidden = views.StateAndKey(fmt.Sprintf("%d %s", l.hiddenCount, l.hiddenAs), "a")
	}
	if len(l.rows) > 0 {
		position = views.Text(theme.Dim, fmt.Sprintf("%d of %d", l.cursor+1, len(l.rows)))
	}
	caption := f.JoinWithDots(query, marks, hidden, position)
	if withHint := f.JoinWithDots(l.usageHint(f), caption); withHint.Width() <= f.Width*3/4 {
		return withHint
	}
	return caption
}
