package views

import (
	"time"

	"drover/history"
	"drover/rules"
	"drover/theme"
)

// A timeCell is what history knows of one cell's stretch of time. Of two, the greater is shown,
// so that a problem that stands for days does not hide those that open meanwhile.
type timeCell uint8

const (
	quietCell timeCell = iota
	gapCell
	warningCell
	criticalCell
	warningOpensCell
	criticalOpensCell
)

const (
	// zoomSpan is what the second bar covers. In it, a step of a minute is visible.
	zoomSpan      = time.Hour
	minZoomHeight = 30
	minKeyWidth   = 120
)

// timeBars draws all of history, and on a tall screen also the hour around the moment.
func (f Frame) timeBars(o *history.Overview) []Line {
	if o.IsEmpty() {
		return []Line{nil}
	}
	var key Line
	if f.Width >= minKeyWidth {
		key = f.timeBarKey()
	}
	whole := f.narrowed(key.Width()).timeBar(o, o.Span, f.timeLabelLayout(o.Span))
	if f.Height < minZoomHeight || o.To.Sub(o.From) < 2*zoomSpan {
		return []Line{Join(whole, key)}
	}
	from := f.Now.Add(-zoomSpan / 2)
	if from.Before(o.From) {
		from = o.From
	} else if last := o.To.Add(-zoomSpan); from.After(last) {
		from = last
	}
	hour := history.Span{From: from, To: from.Add(zoomSpan)}
	return []Line{Join(whole, key), f.narrowed(key.Width()).timeBar(o, hour, f.timeLabelLayout(o.Span))}
}

func (f Frame) timeLabelLayout(span history.Span) string {
	if f.isSameDay(span.From) && f.isSameDay(span.To) {
		return time.TimeOnly
	}
	return "Jan 02 15:04"
}

func (f Frame) timeBarKey() Line {
	return Spaces(1).
		Add(theme.Critical, f.Theme.Critical+f.Theme.TimeCritical).Add(theme.Dim, " critical  ").
		Add(theme.Warning, f.Theme.Warning+f.Theme.TimeWarning).Add(theme.Dim, " warning  ").
		Add(theme.Dim, f.Theme.TimeGap+" gap ")
}

// timeBar draws a span between its two times. The mark for the frame's time stands between
// two cells, so that it hides neither.
func (f Frame) timeBar(o *history.Overview, span history.Span, layout string) Line {
	left := dimmed(" " + f.formatTime(span.From, layout) + " ")
	right := dimmed(" " + f.formatTime(span.To, layout) + " ")
	cells := f.timeCells(o, span, max(f.Width-left.Width()-right.Width()-1, 1))
	mark := cellOf(f.Now, span, len(cells))
	if !f.Now.Before(span.To) {
		mark = len(cells)
	}
	cursor := Text(theme.Accent|theme.Bold, f.Theme.TimeCursor)
	return Join(left, f.drawTimeCells(cells[:mark]), cursor, f.drawTimeCells(cells[mark:]), right)
}

// timeCells gives even the shortest finding or gap a whole cell.
func (f Frame) timeCells(o *history.Overview, span history.Span, count int) []timeCell {
	cells := make([]timeCell, count)
	raise := func(part history.Span, to timeCell) {
		if part.To.Before(span.From) || part.From.After(span.To) {
			return
		}
		last := cellOf(part.To, span, count)
		for i := cellOf(part.From, span, count); i <= last; i++ {
			cells[i] = max(cells[i], to)
		}
	}
	for _, gap := range o.Gaps {
		raise(gap.Span, gapCell)
	}
	for i := range o.Findings {
		switch finding := &o.Findings[i]; {
		case !f.Snap.InScope(finding.Subject.Namespace):
		case finding.Severity == rules.Critical:
			raise(finding.Span, criticalCell)
			raise(history.Span{From: finding.From, To: finding.From}, criticalOpensCell)
		default:
			raise(finding.Span, warningCell)
			raise(history.Span{From: finding.From, To: finding.From}, warningOpensCell)
		}
	}
	return cells
}

// cellOf is the cell that holds a time, or the nearest one.
func cellOf(t time.Time, span history.Span, count int) int {
	share := float64(t.Sub(span.From)) / float64(max(span.To.Sub(span.From), 1))
	return min(int(min(max(share, 0), 1)*float64(count)), count-1)
}

func (f Frame) drawTimeCells(cells []timeCell) Line {
	glyphs := [...]string{f.Theme.TimeQuiet, f.Theme.TimeGap, f.Theme.TimeWarning, f.Theme.TimeCritical, f.Theme.Warning, f.Theme.Critical}
	tones := [...]theme.Style{theme.Good, theme.Dim, theme.Warning, theme.Critical, theme.Warning, theme.Critical}
	var run styledRun
	for _, cell := range cells {
		run.add(tones[cell], glyphs[cell])
	}
	return run.line()
}
