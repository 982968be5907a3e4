package tui

import (
	"fmt"
	"slices"
	"strconv"

	tea "charm.land/bubbletea/v2"

	"drover/cluster"
	"drover/theme"
	"drover/views"
)

func (l *list[T]) view(m *model, f views.Frame) []views.Line {
	var trailer []views.Line
	if l.trailer != nil {
		trailer = l.trailer(m, f)
	}
	if len(l.rows) == 0 {
		return slices.Concat(l.empty(m, f), []views.Line{nil}, trailer)
	}
	split := f.Split(1+len(l.rows)+len(trailer), l.detailShare)
	f = split.List
	height := max(f.Height-1, 1)
	l.height = height
	l.offset = max(min(l.offset, l.cursor, len(l.rows)-height), l.cursor-height+1, 0)

	rows := make([]views.Row, min(height, len(l.rows)-l.offset))
	for i := range rows {
		row := l.rows[l.offset+i]
		rows[i] = views.Row{
			Cells:   l.listing.Cells(f, row, l.parsed),
			Current: l.offset+i == l.cursor,
			Marked:  len(l.marks) > 0 && l.markOf(l.listing.Subject(row)) >= 0,
		}
	}
	if l.layoutWidth != f.Width {
		l.layout, l.layoutWidth = nil, f.Width
	}
	columns := l.listing.Columns(f, l.order)
	l.layout = f.Arrange(columns, rows, l.layout)
	return split.Compose(append(f.Table(columns, rows, l.layout), trailer...), l.detail(m, split.Detail))
}

func (l *list[T]) detail(m *model, f views.Frame) views.Detail {
	row, ok := l.current()
	if !ok {
		return views.Detail{}
	}
	d := l.listing.Detail(f, row, m.diagnosis.result)
	for _, e := range m.extras {
		d.Fetched = append(d.Fetched, e.lines(f, l.subject())...)
	}
	return d
}

func (l *list[T]) empty(m *model, f views.Frame) []views.Line {
	noun := l.listing.Noun
	var hidden string
	if l.hidden > 0 {
		hidden = fmt.Sprintf(" Press a to show %d that %s %s.", l.hidden, map[bool]string{true: "is", false: "are"}[l.hidden == 1], l.hiddenAs)
	}
	switch {
	case m.snap.Link.State == cluster.Connecting:
		return f.Empty("Connecting to " + m.snap.Link.Address + f.Theme.Ellipsis)
	case l.built.revision != m.snap.Revision+1 && l.pending():
		return nil
	case l.built.text != "":
		why := "No " + noun + " matches " + l.built.text + "."
		if hint := l.parsed.Hint(); hint != "" {
			why += " There is " + hint + "."
		}
		return f.Empty(why + hidden + " Press esc to clear the search.")
	case l.hidden > 0 && l.hiddenAs == finished:
		return f.Empty("No " + noun + " is current." + hidden)
	}
	return l.whyEmpty(m, f)
}

func (l *list[T]) caption(m *model) views.Line {
	f := m.whole()
	var query, marks, hidden, place views.Line
	if l.text != "" {
		query = f.Cut(views.Text(theme.Accent, "/"+l.text), f.Width/4)
	}
	if len(l.marks) > 0 {
		marks = views.Text(theme.Accent|theme.Bold, strconv.Itoa(len(l.marks))+" marked")
	}
	if l.unlisted > 0 {
		marks = marks.Add(theme.Warning|theme.Bold, fmt.Sprintf(", %d not listed", l.unlisted))
	}
	if l.showHidden && l.hiddenAs != "" {
		hidden = views.Hint("a", "hides the "+l.hiddenAs)
	} else if l.hidden > 0 {
		hidden = views.Hint("a", fmt.Sprintf("shows %d %s", l.hidden, l.hiddenAs))
	}
	if len(l.rows) > 0 {
		place = views.Text(theme.Dim, fmt.Sprintf("%d of %d", l.cursor+1, len(l.rows)))
	}
	return f.Dotted(query, marks, hidden, place)
}

const scopeReading scope = "reading"

// detailPane gives the whole screen to the detail of a list's selected row.
type detailPane struct {
	scroll
	of  table
	was cluster.Subject
}

func (d *detailPane) scope() scope                   { return scopeReading }
func (d *detailPane) title() string                  { return d.was.Name }
func (d *detailPane) update(*model, tea.Msg) tea.Cmd { return nil }

// subject is zero once the row has gone, and the list's cursor is on another.
func (d *detailPane) subject() cluster.Subject {
	if d.of.subject() != d.was {
		return cluster.Subject{}
	}
	return d.was
}

func (d *detailPane) refresh(m *model, _ bool) tea.Cmd { return d.of.refresh(m, false) }

func (d *detailPane) view(m *model, f views.Frame) []views.Line {
	if d.of.subject() != d.was {
		return f.Empty(d.was.Name + " has left the list. Press esc to go back.")
	}
	detail := d.of.detail(m, f.Sized(f.Width-2, f.Height))
	return d.window(views.Indent(1, append([]views.Line{detail.Title, nil}, detail.All()...)), f.Height)
}
